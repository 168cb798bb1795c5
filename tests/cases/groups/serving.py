"""Models for the suites' tests of batching, timeouts and cancellation."""

import torch
from casekit import call, like, raises
from torch import Tensor, nn
from torch.export import Dim

BATCHED = {"max_batch": 8}
PADDED = {"max_batch": 8, "padding": {"ids": 0, "mask": 0}}


class Spin(nn.Module):
    """Takes about a microsecond a round, and never ends if `rounds` is negative."""

    def forward(self, x: Tensor, rounds: int) -> Tensor:
        while rounds != 0:
            x = x * 1.0
            rounds -= 1
        return x + 1


@torch.jit.interface
class Spinning(nn.Module):
    def forward(self, x: Tensor, rounds: int) -> Tensor:
        pass


def added(x: Tensor, y: Tensor) -> Tensor:
    return x + y


class Forks(nn.Module):
    """Its futures go into a list, out of a method and into a branch."""

    def __init__(self):
        super().__init__()
        self.spin = Spin()

    def start(self, x: Tensor, rounds: int):
        return torch.jit.fork(self.spin, x, rounds)

    def nested(self, x: Tensor, rounds: int) -> Tensor:
        return torch.jit.wait(self.start(x, rounds))

    def forward(self, x: Tensor, rounds: int) -> Tensor:
        futures = [torch.jit.fork(self.nested, x * i, rounds) for i in range(2)]
        future = torch.jit.fork(added, x, x)
        if rounds > 0:
            x = torch.jit.wait(future)
        return x + torch.stack([torch.jit.wait(each) for each in futures]).sum(0)


class PicksSpin(nn.Module):
    """Calls through an interface, which cannot be inlined, and also calls that method directly."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([Spin(), Forks()])

    def forward(self, x: Tensor, index: int, rounds: int) -> Tensor:
        layer: Spinning = self.layers[index]
        return layer.forward(self.layers[0](x, 1), rounds)


class Tokens(nn.Module):
    """Ids from 0 to 49. It ignores masked positions, as a text encoder does."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(50, 16)
        self.mix = nn.Linear(16, 16)

    def forward(self, ids, mask):
        states = self.mix(self.table(ids))
        pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return {"states": states + pooled[:, None], "pooled": pooled, "by_feature": pooled.T}


class Centered(nn.Module):
    def forward(self, x):
        return x - x.mean(0)


class Sometimes(nn.Module):
    """Spins as Spin does, and mixes its rows only if it is asked to."""

    def forward(self, x: Tensor, rounds: int) -> Tensor:
        if rounds == 7:
            return x - x.mean(0)
        while rounds < 0:
            x = x * 1.0
        return x + 1


class Flagged(nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, bool]:
        return x, bool((x > 100).any())


class Unmasked(nn.Module):
    def forward(self, x):
        return x.mean(1)


class Total(nn.Module):
    def forward(self, x):
        return x.sum(0)


class InPlace(nn.Module):
    def forward(self, x):
        return x.relu_() + 1


class Counts(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        return x + self.calls.add_(1)


class Greedy(nn.Module):
    def forward(self, x):
        return torch.ones(x[0].item(), 4).sum(0)


def make(group):
    greedy, few = Greedy(), torch.tensor([3])
    calls = [call(raises("out_of_memory", "allocate"), torch.tensor([2**56])), like(greedy, few)]
    group.model("greedy", group.export("greedy", greedy, few), calls * 2)

    x = torch.randn(3, 4)
    spin = Spin()
    file = group.script("spin", torch.jit.script(spin))
    calls = [like(spin, x, 3), call(raises("timeout", "forward", "0.5 s"), x, -1), like(spin, x, 0)]
    group.model("spin_timeout", file, calls, options={"timeout": 0.5})
    group.model("spin_batched", file, [like(spin, x, 2)], options=BATCHED)

    forks = Forks()
    calls = [like(forks, x, 0), call(raises("timeout", "0.5 s"), x, -1), like(forks, x, 2)]
    file = group.script("forks", torch.jit.script(forks))
    group.model("forks_timeout", file, calls, options={"timeout": 0.5})

    picks = PicksSpin()
    calls = []
    for index in range(2):
        calls += [call(raises("timeout", "0.5 s"), x, index, -1), like(picks, x, index, 2)]
    file = group.script("picks_spin", torch.jit.script(picks))
    group.model("interface_timeout", file, calls, options={"timeout": 0.5})

    tokens = Tokens()
    ids, mask = torch.randint(50, (2, 5)), torch.ones(2, 5, dtype=torch.int64)
    sizes = {0: Dim("batch"), 1: Dim("seq")}
    file = group.export("tokens", tokens, ids, mask, dynamic_shapes=[sizes, sizes])
    group.model("tokens", file, [like(tokens, ids, mask=mask)], options=PADDED)
    for name, options, texts in [
        ("half_padded", {**BATCHED, "padding": {"ids": 0}}, ("'mask'", "'seq'")),
        ("misnamed_padding", {**BATCHED, "padding": {"idz": 0}}, ("'idz'",)),
        ("padding_alone", {"padding": {"ids": 0, "mask": 0}}, ("padding", "max_batch")),
        ("no_batch", {"max_batch": 0}, ("max_batch", "at least 1")),
        ("negative_timeout", {"timeout": -1}, ("timeout", "at least 0")),
    ]:
        group.refusal(name, file, raises("invalid_argument", *texts), options=options)

    rows = {"dynamic_shapes": [{0: Dim("batch")}]}
    for name, module, settings, options, reason in [
        ("centered", Centered(), rows, BATCHED, "rows affect each other"),
        ("total", Total(), rows, BATCHED, "one row for each row"),
        ("fixed", Unmasked(), {}, BATCHED, "dynamic first size"),
        ("in_place", InPlace(), rows, BATCHED, "changes its inputs"),
        ("counts", Counts(), rows, BATCHED, "own state"),
        (
            "unmasked",
            Unmasked(),
            {"dynamic_shapes": [sizes]},
            {**BATCHED, "padding": {"x": 0}},
            "the padding does",
        ),
    ]:
        file = group.export(name, module, x.clone(), **settings)
        error = raises("invalid_argument", "cannot be batched", reason)
        group.refusal(name, file, error, options=options)

    group.script("sometimes", torch.jit.script(Sometimes()))
    file = group.script("flagged", torch.jit.script(Flagged()))
    refused = call(raises("invalid_argument", "cannot be batched", "one row for each row"), x)
    group.model("flagged", file, [refused], options=BATCHED)

    # A trial of a call that is already large is over the limit, which is no reason to refuse.
    layer = nn.Linear(4, 2)
    file = group.export("limited", layer, x[:2], dynamic_shapes=[{0: Dim("batch", max=3)}])
    group.model("limited", file, [like(layer, x), like(layer, x[:1])], options=BATCHED)

    # In evaluation mode, batch normalization has no state.
    layers = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
    for name, saved in [
        ("scripted", torch.jit.script(layers)),
        ("traced", torch.jit.trace(layers, x)),
    ]:
        file = group.script(f"{name}_norm", saved)
        group.model(f"{name}_norm", file, [like(layers.eval(), x)], options=BATCHED)

    # TorchScript records no shapes, so the first call finds out.
    file = group.script("centered", torch.jit.script(Centered()))
    refused = call(raises("invalid_argument", "cannot be batched", "rows affect each other"), x)
    group.model("centered_script", file, [refused, refused], options=BATCHED)
