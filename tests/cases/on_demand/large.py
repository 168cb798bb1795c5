"""Model files over 2 GiB, with a small weight that lies beyond that offset."""

import torch
from casekit import like
from torch import nn


class Lookup(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding.from_pretrained(
            torch.arange(2.0**20 + 2**15)[:, None] + torch.rand(512)
        )
        self.head = nn.Linear(512, 2)

    def forward(self, ids):
        return self.head(self.table(ids))


def make(group):
    module = Lookup()
    ids = torch.tensor([0, 2**20, 2**20 + 2**15 - 1])
    for file in group.export("large", module, ids), group.script("large", torch.jit.script(module)):
        assert (group.folder / file).stat().st_size > 2**31
        group.model(file.replace(".", "_"), file, [like(module, ids)])
