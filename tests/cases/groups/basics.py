"""Small models in both formats. The suites' own tests load these files too."""

import torch
from casekit import UNDEFINED, call, like, raises
from torch import nn
from torch.export import Dim


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 1)
        )

    def forward(self, x):
        return self.layers(x)


class Masked(nn.Module):
    def forward(self, values, mask):
        kept = values * mask
        return {"kept": kept, "total": kept.sum(1)}


def make(group):
    mlp = Mlp().eval()
    example = torch.randn(4, 64)
    calls = [like(mlp, torch.randn(rows, 64)) for rows in (1, 4, 37, 0)]
    calls.append(like(mlp, torch.randn(64, 3).T))
    exported = group.export(
        "mlp", mlp, example, dynamic_shapes=[{0: Dim("batch")}], extra_files={"note.txt": "an MLP"}
    )
    refused = [
        call(raises("invalid_argument", "'x'", "[4, 63]", "[batch, 64]"), torch.randn(4, 63)),
        call(raises("invalid_argument", "'x'", "[64]", "[batch, 64]"), torch.randn(64)),
        call(raises("wrong_type", "'x'", "float64", "float32"), example.double()),
        call(raises("wrong_type", "'x'", "str"), "text"),
        call(raises("invalid_argument", "'x'", "undefined"), UNDEFINED),
        call(raises("invalid_argument", "missing", "'x'")),
        call(raises("invalid_argument", "1 argument", "2"), example, example),
        call(raises("invalid_argument", "'y'"), example, y=example),
    ]
    group.model("mlp_exported", exported, [*calls, *refused, like(mlp, x=example)])
    traced = group.script("mlp", torch.jit.trace(mlp, example), {"note.txt": "an MLP"})
    refused = call(raises("model"), torch.randn(4, 63))
    group.model("mlp_traced", traced, [*calls, refused, like(mlp, x=example)])

    masked = Masked()
    values, mask = torch.randn(2, 16), torch.randint(2, (2, 16))
    sizes = {0: Dim("batch"), 1: Dim("seq", max=512)}
    exported = group.export("masked", masked, values, mask, dynamic_shapes=[sizes, sizes])
    message = "input 'mask' has shape [2, 12], expected [batch, seq] with seq = 16 as in 'values'"
    calls = [
        like(masked, values, mask),
        call(raises("invalid_argument", message), values, mask[:, :12]),
        like(masked, mask=mask[:1, :3], values=values[:1, :3]),
    ]
    group.model("masked", exported, calls)
