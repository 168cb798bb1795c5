"""AOTInductor packages. Each takes seconds to compile, so they are few and do much."""

import torch
from archives import rewrite
from casekit import call, like, raises
from torch import nn

TRUSTED = {"allow_native_code": True}


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 3)

    def forward(self, x, image, *, mask):
        scores = self.layer(x).relu() * mask[1:] + image.sum((1, 2, 3)).unsqueeze(1)
        return {"scores": scores, "weight": self.layer.weight.t()}


class Accumulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(2))

    def forward(self, x):
        self.total.add_(x.mul_(2))
        return self.total + 1


def package(group, name, module, *args, **settings):
    program = torch.export.export(module, args, **settings)
    torch._inductor.aoti_compile_and_package(program, package_path=str(group.folder / name))
    return name


def inputs(batch):
    return torch.randn(batch, 4), torch.randn(batch, 3, 2, 2)


def make(group):
    module = Masked()
    batch = torch.export.Dim("batch", max=4096)
    x, image = inputs(3)
    mask = torch.randn(4, 1)
    file = package(
        group,
        "masked.pt2",
        module,
        x,
        image.contiguous(memory_format=torch.channels_last),
        kwargs={"mask": mask},
        dynamic_shapes={"x": {0: batch}, "image": {0: batch}, "mask": {0: batch + 1}},
    )
    calls = [
        *(like(module, *inputs(size), mask=torch.randn(size + 1, 1)) for size in (3, 1, 100)),
        call(raises("invalid_argument", "[3, 5]"), torch.ones(3, 5), image, mask=mask),
        call(raises("invalid_argument", "[3, 4, 1]"), x[..., None], image, mask=mask),
        call(raises("invalid_argument", "[2, 3, 2, 2]"), x, image[:2], mask=mask),
        call(raises("invalid_argument", "'mask'", "[3, 1]"), x, image, mask=mask[:3]),
        call(raises("invalid_argument", "4096"), *inputs(4097), mask=torch.ones(4098, 1)),
        call(raises("wrong_type", "float64", "float32"), x.double(), image, mask=mask),
        call(raises("invalid_argument", "mask"), x, image),
        like(module, x, image, mask=mask),
    ]
    group.model("masked", file, calls, options=TRUSTED)
    group.refusal("untrusted", file, raises("model", "native code", "allowNativeCode(true)"))

    for name, edit, text in [
        ("other_cpu", {b'"AOTI_CPU_ISA": "': b'"AOTI_CPU_ISA": "ZVECTOR '}, "zvector"),
        ("other_system", {b'"AOTI_PLATFORM": "': b'"AOTI_PLATFORM": "sun'}, "compiled for sun"),
        ("for_gpu", {b'"AOTI_DEVICE_KEY": "cpu"': b'"AOTI_DEVICE_KEY": "cuda"'}, "for cuda"),
    ]:
        rewrite(group.folder / file, group.folder / f"{name}.pt2", edit)
        group.refusal(name, f"{name}.pt2", raises("model", text), options=TRUSTED)

    file = package(group, "accumulator.pt2", Accumulator(), torch.ones(2))
    module = Accumulator()
    calls = [like(module, torch.randn(2)) for _ in range(3)]
    group.model("accumulator", file, calls, options=TRUSTED)
