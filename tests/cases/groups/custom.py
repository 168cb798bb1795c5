"""Models with operators from outside libtorch, which load only after their library has.

The suites load such libraries in child processes, so these refusals hold in any order of tests.
"""

from pathlib import Path

import torch
import torchvision
from casekit import encode, raises
from torch import nn


class Shifted(nn.Module):
    def forward(self, x):
        return torch.ops.torchlink_test.shift(x, 3) * 2


class Suppressed(nn.Module):
    def forward(self, boxes, scores):
        return torch.ops.torchvision.nms(boxes, scores, 0.5)


def make(group):
    # The same operator as in tests/cpp/operators/shift.cpp.
    torch.library.define("torchlink_test::shift", "(Tensor x, int amount) -> Tensor")
    torch.library.impl("torchlink_test::shift", "default", lambda x, amount: x + amount)

    corners = torch.rand(12, 2) * 4
    boxes = torch.cat([corners, corners + 5], dim=1)
    for name, module, args in [
        ("shift", Shifted(), (torch.randn(4),)),
        ("nms", Suppressed(), (boxes, torch.rand(12))),
    ]:
        files = group.export(name, module, *args), group.script(name, torch.jit.script(module))
        for file in files:
            group.refusal(file.replace(".", "_"), file, raises("model", name, "loadLibrary"))
        (group.folder / f"{name}.call").write_bytes(encode([list(args), module(*args)]))
    library = next(Path(torchvision.__file__).parent.glob("_C*"))
    (group.folder / "torchvision-library").write_text(str(library))
