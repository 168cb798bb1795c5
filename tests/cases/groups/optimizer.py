"""The optimizer's patterns as PyTorch writes them: traced, scripted, exported, decomposed."""

import torch
from casekit import like
from torch import nn
from torch.export import Dim
from torch.nn import functional


class Encoder(nn.Module):
    """A transformer layer with fused attention, one with it written out, and a first-token head."""

    def __init__(self):
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(72, 72) for _ in range(4))
        self.together = nn.Linear(72, 216)
        self.norm = nn.LayerNorm(72)
        self.mlp = nn.Sequential(nn.Linear(72, 1000), nn.GELU(), nn.Dropout(), nn.Linear(1000, 72))
        self.head = nn.Sequential(nn.Linear(72, 30), nn.SiLU(), nn.Linear(30, 3))

    def heads(self, x):
        return x.view(x.size(0), x.size(1), 3, 24).transpose(1, 2)

    def forward(self, x, keep):
        keep = keep[:, None, None, :]
        query = self.heads(self.projections[0](x))
        key = self.heads(self.projections[1](x))
        value = self.heads(self.projections[2](x))
        mixed = functional.scaled_dot_product_attention(query, key, value, keep)
        x = self.norm(x + self.projections[3](mixed.transpose(1, 2).flatten(2)))

        query, key, value = self.together(x).chunk(3, -1)
        scores = self.heads(query) @ self.heads(key).transpose(-1, -2) / 5 + (~keep).float() * -1e9
        x = x + (scores.softmax(-1) @ self.heads(value)).transpose(1, 2).flatten(2)
        x = x + self.mlp(self.norm(x))
        return self.head(x[:, 0])


def normalized(*convolution, **settings):
    norm = nn.BatchNorm2d(convolution[1])
    for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        nn.init.uniform_(tensor, 0.5, 1.5)
    return [nn.Conv2d(*convolution, **settings), norm]


class Images(nn.Module):
    """A stem, a residual block with in-place operators, and a depthwise layer."""

    def __init__(self):
        super().__init__()
        stem = normalized(3, 40, 7, stride=2, padding=3)
        self.stem = nn.Sequential(*stem, nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(*normalized(40, 40, 3, padding=1, bias=False))
        self.depthwise = nn.Sequential(*normalized(40, 40, 5, padding=2, groups=40), nn.Hardswish())
        self.head = nn.Linear(160, 2000)

    def forward(self, x):
        x = self.stem(x)
        y = self.block(x)
        y += x
        features = self.depthwise(y.relu_())
        pooled = functional.adaptive_avg_pool2d(features, 2)
        return self.head(pooled.view(x.size(0), -1)), features


def record(group, name, model, example, sizes, inputs):
    calls = [like(model, *arguments) for arguments in inputs]
    files = {
        "traced": group.script(f"{name}_traced", torch.jit.trace(model, example)),
        "scripted": group.script(f"{name}_scripted", torch.jit.script(model)),
        "exported": group.export(name, model, *example, dynamic_shapes=sizes),
        "decomposed": group.export(
            f"{name}_decomposed", model, *example, dynamic_shapes=sizes, decompose=True
        ),
    }
    for form, file in files.items():
        group.model(f"{name}_{form}", file, calls)


def make(group):
    def tokens(batch, length):
        keep = torch.rand(batch, length) > 0.3
        keep[1:2] = False
        return torch.randn(batch, length, 72), keep

    sizes = {0: Dim("batch"), 1: Dim("length")}
    inputs = [tokens(1, 1), tokens(3, 17), tokens(2, 150)]
    record(group, "encoder", Encoder().eval(), tokens(2, 5), [sizes, sizes], inputs)

    example = (torch.randn(2, 3, 96, 112),)
    spoiled = torch.randn(1, 3, 96, 112)
    spoiled[0, 1, 5, 5] = torch.nan
    inputs = [example, (torch.randn(5, 3, 96, 112),), (spoiled,)]
    record(group, "images", Images().eval(), example, [{0: Dim("batch")}], inputs)
