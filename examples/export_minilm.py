"""Writes a sentence encoder, minilm.pt2, with its tokenizer inside, into a folder."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.export import Dim
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(nn.Module):
    """Gives the mean of the real tokens' states, scaled to length 1."""

    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(NAME, add_pooling_layer=False)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states = self.model(input_ids, attention_mask).last_hidden_state
        return nn.functional.normalize((states * attention_mask[..., None]).sum(1))


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)

tokenizer = AutoTokenizer.from_pretrained(NAME).backend_tokenizer
tokenizer.enable_padding()
tokenizer.enable_truncation(256)

ids = torch.randint(1000, (2, 8))
sizes = {0: Dim("batch"), 1: Dim("seq", max=512)}
example = ids, torch.ones_like(ids)
program = torch.export.export(Encoder().eval(), example, dynamic_shapes=[sizes, sizes])
extra_files = {"tokenizer.json": tokenizer.to_str()}
torch.export.save(program, folder / "minilm.pt2", extra_files=extra_files)
