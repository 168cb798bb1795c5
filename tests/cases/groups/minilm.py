"""The pretrained all-MiniLM-L6-v2, exported and traced, on real sentences."""

import torch
from casekit import call, like, raises
from torch.export import Dim
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "A cat sleeps on the warm windowsill.",
    "The quarterly report was late again, and nobody in the finance department could say why.",
    "Rain.",
    "She tuned the old piano by ear, one string at a time. " * 9,
]


class Encoder(torch.nn.Module):
    """Gives the model the two arguments that callers pass, by position or by name."""

    def __init__(self, model, return_dict):
        super().__init__()
        self.model = model
        self.return_dict = return_dict

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids, attention_mask, return_dict=self.return_dict)


def make(group):
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = AutoModel.from_pretrained(NAME).eval()

    def tokens(sentences):
        batch = tokenizer(sentences, padding=True, return_tensors="pt")
        return batch["input_ids"], batch["attention_mask"]

    def calls(encoder):
        batches = [SENTENCES[:1], SENTENCES[2:3], SENTENCES[:3], SENTENCES[3:]]
        by_name = like(encoder, attention_mask=mask, input_ids=ids)
        return [*(like(encoder, *tokens(batch)) for batch in batches), by_name]

    ids, mask = tokens(SENTENCES[:2])
    encoder = Encoder(model, return_dict=True).eval()
    sizes = {0: Dim("batch"), 1: Dim("seq", max=512)}
    exported = group.export("minilm", encoder, ids, mask, dynamic_shapes=[sizes, sizes])
    long = torch.ones(1, 513, dtype=torch.int64)
    refused = [
        call(raises("invalid_argument", "'attention_mask'", "'input_ids'"), ids, mask[:, :5]),
        call(raises("invalid_argument", "'input_ids'", "513", "512"), long, long),
        call(raises("wrong_type", "'input_ids'", "int32", "int64"), ids.int(), mask),
        call(raises("model", "index"), ids + 40000, mask),
    ]
    group.model("minilm_exported", exported, [*refused, *calls(encoder)])

    encoder = Encoder(model, return_dict=False).eval()
    with torch.no_grad():
        traced = group.script("minilm", torch.jit.trace(encoder, (ids, mask)))
    group.model("minilm_traced", traced, calls(encoder))
