"""Writes a language model, distilgpt2.pt2, with its tokenizer inside, into a folder."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.export import Dim
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"


class NextToken(nn.Module):
    """Gives the scores of the token after the last."""

    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModelForCausalLM.from_pretrained(NAME, use_cache=False)

    def forward(self, input_ids: Tensor) -> Tensor:
        return self.model(input_ids, logits_to_keep=1).logits[:, 0]


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)

example = (torch.randint(1000, (1, 8)),)
program = torch.export.export(NextToken().eval(), example, dynamic_shapes=[{1: Dim.DYNAMIC}])
extra_files = {"tokenizer.json": AutoTokenizer.from_pretrained(NAME).backend_tokenizer.to_str()}
torch.export.save(program, folder / "distilgpt2.pt2", extra_files=extra_files)
