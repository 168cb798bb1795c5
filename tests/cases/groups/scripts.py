"""TorchScript in full: typed arguments, methods, state, modes and failures."""

import enum
from typing import Any, NamedTuple, Optional, Union

import torch
from archives import rewrite
from casekit import UNDEFINED, call, like, raises
from torch import Tensor, nn

# ruff: noqa: UP007, UP045 - TorchScript resolves these annotations itself.


class Pair(NamedTuple):
    first: Tensor
    count: int


class Color(enum.Enum):
    RED = 1
    BLUE = 2


class Typed(nn.Module):
    def forward(self, x: Tensor, scale: float = 2.0, shift: Optional[Tensor] = None) -> Tensor:
        return x * scale if shift is None else x * scale + shift

    @torch.jit.export
    def features(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        result = {"z": torch.zeros(1), "a": torch.ones(1)}
        for name, value in batch.items():
            result[name] = value + 1
        return result

    @torch.jit.export
    def present(self, items: list[Optional[Tensor]]) -> list[bool]:
        return [item is not None for item in items]

    @torch.jit.export
    def swap(
        self, both: tuple[dict[int, str], dict[str, float]]
    ) -> tuple[dict[str, float], dict[int, str], None]:
        return both[1], both[0], None

    @torch.jit.export
    def bump(self, pair: Pair) -> Pair:
        return Pair(pair.first + 1, pair.count + 1)

    @torch.jit.export
    def constant(self) -> list[Pair]:
        return [Pair(torch.ones(2), 3)]

    @torch.jit.export
    def which(self, value: Union[Tensor, int, str]) -> str:
        if isinstance(value, int):
            return "int"
        return "str" if isinstance(value, str) else "tensor"

    @torch.jit.export
    def total(self, value: Any) -> int:
        if torch.jit.isinstance(value, list[int]):
            return sum(value)
        return -1

    @torch.jit.export
    def is_red(self, color: Color) -> bool:
        return color == Color.RED

    @torch.jit.export
    def greet(self, name: str, loud: bool = False) -> str:
        if name.startswith("!"):
            raise ValueError("no: " + name)
        return name + ("!" if loud else "")

    @torch.jit.export
    def same(self, x: Tensor) -> Tensor:
        return x

    @torch.jit.export
    def double_in_place(self, x: Tensor) -> Tensor:
        return x.mul_(2) + 1

    @torch.jit.export
    def flat(self, x: Tensor) -> Tensor:
        return x.view(-1)

    @torch.jit.export
    def forked(self, x: Tensor) -> Tensor:
        return torch.jit.wait(torch.jit.fork(self.flat, x)) + 1

    @torch.jit.export
    def allocate(self, count: int) -> Tensor:
        return torch.zeros(count)

    @torch.jit.export
    def sparse(self, x: Tensor) -> Tensor:
        return x.to_sparse()


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0
        self.register_buffer("total", torch.zeros(2))
        self.last = torch.zeros(2)

    def forward(self, x: Tensor) -> tuple[int, Tensor, Tensor]:
        self.calls += 1
        self.total.add_(x)
        previous = self.last
        self.last = x
        return self.calls, self.total, previous

    @torch.jit.export
    def count(self) -> int:
        return self.calls


class Weights(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Parameter(torch.arange(6.0).reshape(2, 3))

    def forward(self) -> tuple[Tensor, list[Tensor]]:
        return self.table, [self.table[1]]


@torch.jit.interface
class Layer(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


class Picked(nn.Module):
    """Cannot be frozen or wholly inlined."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(4, 2), nn.Linear(4, 3)])

    def forward(self, x: Tensor, index: int) -> Tensor:
        layer: Layer = self.layers[index]
        return layer.forward(x)


class Saves(nn.Module):
    def forward(self, x: Tensor, wanted: bool) -> Tensor:
        if wanted:
            torch.save(x, "saved-by-a-model.pt")
        return x


class AroundTraced(nn.Module):
    def __init__(self):
        super().__init__()
        self.traced = torch.jit.trace(nn.Dropout(0.5), torch.ones(2), check_trace=False)
        self.scripted = nn.Dropout(0.5)

    def forward(self, x: Tensor) -> Tensor:
        return self.scripted(self.traced(x)) + (1 if x.device == torch.device("cuda:7") else 2)


class Ranged(nn.Module):
    def forward(self, x):
        return x + torch.arange(x.size(-1), device=x.device)


def typed(group):
    module = Typed()
    extra = {"labels.txt": "cat\ndog\n", "empty": ""}
    file = group.script("typed", torch.jit.script(module), extra_files=extra)
    x = torch.randn(2, 3)

    def method(name, *calls):
        group.model(name, file, list(calls), method=name)

    method(
        "forward",
        like(module, x),
        like(module, x, 3),
        like(module, shift=torch.ones(3), x=x),
        like(module, x, shift=None, scale=0.5),
        call(torch.tensor([3.0, 4.0]), [1.5, 2]),
        call(raises("invalid_argument", "forward", "missing argument 'x'")),
        call(raises("invalid_argument", "got 4", "at most 3"), x, 1.0, x, x),
        call(raises("invalid_argument", "unknown argument 'y'", "x, scale, shift"), y=x),
        call(raises("invalid_argument", "'x'", "position and by name"), x, x=x),
        call(raises("wrong_type", "'scale' is str", "expected float"), x, "big"),
        call(raises("wrong_type", "'x' is None", "expected Tensor"), None),
        call(raises("model", "forward", "size of tensor a (3)"), x, 1.0, torch.ones(4)),
        like(module, x),
    )
    method(
        "features",
        like(module.features, {"y": x, "🙂\0b": x.long()}),
        like(module.features, {}),
        call(raises("wrong_type", "batch['y']", "is str"), {"y": "text"}),
    )
    method("present", like(module.present, [None, x, None]), like(module.present, []))
    method(
        "swap",
        like(module.swap, ({7: "seven", -1: ""}, {"half": 0.5})),
        like(module.swap, ({}, {})),
        call(raises("invalid_argument", "'both' has 1 items", "expected 2"), ({},)),
    )
    method("bump", like(module.bump, Pair(x, 1)), call(Pair(x + 1, 2), (x, 1)))
    method("constant", like(module.constant))
    method("which", like(module.which, 1), like(module.which, "a"), like(module.which, x))
    method("total", call(6, [1, 2, 3]), call(-1, "text"), call(-1, [1, "a"]))
    method(
        "is_red",
        call(True, 1),
        call(False, "BLUE"),
        call(raises("wrong_type", "'color'", "Color"), 3),
    )
    method(
        "greet",
        like(module.greet, "🙂 a\0b", loud=True),
        call(raises("model", "greet: no: !🙂"), "!🙂"),
        like(module.greet, ""),
    )
    dtypes = (torch.bool, torch.float16, torch.bfloat16, torch.complex64, torch.float8_e5m2)
    method(
        "same",
        call(UNDEFINED, UNDEFINED),
        like(module.same, torch.tensor(1.5)),
        like(module.same, torch.empty(0, 3)),
        *(like(module.same, x.to(dtype)) for dtype in dtypes),
    )
    method("forked", call(x.view(-1) + 1, x))
    method("allocate", call(raises("out_of_memory", "allocate"), 2**58), like(module.allocate, 2))
    method("sparse", call(raises("wrong_type", "sparse"), x))


def stateful(group):
    module = Counter()
    file = group.script("counter", torch.jit.script(module))
    group.model("counter", file, [like(module, torch.randn(2)) for _ in range(3)])
    module = Weights()
    group.model("weights", group.script("weights", torch.jit.script(module)), [like(module)])


def modes(group):
    def make():
        torch.manual_seed(1)
        return nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Linear(8, 2))

    x = torch.randn(5, 8)
    for name, save in {
        "scripted_training": torch.jit.script,
        "traced_training": lambda module: torch.jit.trace(module, x, check_trace=False),
        "frozen": lambda module: torch.jit.freeze(torch.jit.script(module.eval())),
    }.items():
        module = make()
        file = group.script(name, save(module))
        group.model(name, file, [like(module.eval(), x), like(module, x[:1])])


def quantized(group):
    quantization = torch.ao.quantization
    x = torch.randn(3, 16)
    layers = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)).eval()
    dynamic = quantization.quantize_dynamic(layers, {nn.Linear})
    file = group.script("quantized_dynamic", torch.jit.script(dynamic))
    group.model("quantized_dynamic", file, [like(dynamic, x)])

    image = torch.randn(2, 3, 8, 8)
    static = nn.Sequential(
        quantization.QuantStub(), nn.Conv2d(3, 4, 3), nn.ReLU(), quantization.DeQuantStub()
    ).eval()
    static.qconfig = quantization.get_default_qconfig()
    observed = quantization.prepare(static)
    observed(image)
    static = quantization.convert(observed)
    file = group.script("quantized_static", torch.jit.trace(static, image))
    group.model("quantized_static", file, [like(static, image)])


def make(group):
    typed(group)
    stateful(group)
    modes(group)
    quantized(group)

    module = Picked()
    x = torch.randn(2, 4)
    file = group.script("picked", torch.jit.script(module))
    group.model("picked", file, [like(module, x, 0), like(module, x, 1)])

    file = group.script("around_traced", torch.jit.script(AroundTraced()))
    group.model("around_traced", file, [call(x + 2, x)])

    # What saving on a GPU leaves in a file: tensors' locations, and devices in traced code.
    layers = nn.Sequential(nn.Linear(4, 3), Ranged())
    file = group.script("saved_on_gpu", torch.jit.trace(layers, x))
    on_gpu = {b"X\x03\x00\x00\x00cpu": b"X\x06\x00\x00\x00cuda:0", b'("cpu")': b'("cuda:0")'}
    rewrite(group.folder / file, group.folder / file, on_gpu)
    group.model("saved_on_gpu", file, [like(layers, x)])

    file = group.script("saves", torch.jit.script(Saves()))
    group.refusal("saves", file, raises("model", "aten::save", "touches files"))
    trusted = {"allow_native_code": True}
    group.model("saves_trusted", file, [call(x, x, False)], options=trusted)
