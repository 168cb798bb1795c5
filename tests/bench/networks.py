"""The benchmark's models. Each takes tensors and gives one float32 tensor."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim


@dataclass
class Network:
    model: nn.Module
    example: dict[str, Tensor]
    cases: dict[str, dict[str, Tensor]]
    dynamic_shapes: Any = None


class SentenceEncoder(nn.Module):
    """What sentence-transformers computes: the mean over the real tokens, of length 1."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        mask = attention_mask.unsqueeze(-1).to(states.dtype)
        return nn.functional.normalize((states * mask).sum(1) / mask.sum(1), dim=-1)


class Logits(nn.Module):
    def __init__(self, classifier: nn.Module) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classifier(pixel_values=pixels).logits


def mlp() -> Network:
    layers = [nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 1)]
    cases = {"mlp": {"input": torch.randn(1, 64)}}
    return Network(nn.Sequential(*layers), {"input": torch.randn(2, 64)}, cases, [{0: Dim("rows")}])


def minilm() -> Network:
    from transformers import AutoModel

    def tokens(batch: int, length: int) -> dict[str, Tensor]:
        ids = torch.randint(1000, 30000, (batch, length))
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}

    encoder = AutoModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False
    )
    example = tokens(2, 24)
    # A trace of an unpadded batch would drop the mask.
    example["attention_mask"][1, 20:] = 0
    sizes = {0: Dim("batch"), 1: Dim("length", max=512)}
    cases = {f"minilm-{length}": tokens(1, length) for length in (16, 128)}
    return Network(SentenceEncoder(encoder), example, cases, [sizes, sizes])


def resnet50() -> Network:
    import timm

    image = {"pixels": torch.randn(1, 3, 224, 224)}
    model = timm.create_model("hf_hub:timm/resnet50.a1_in1k", pretrained=True)
    return Network(model, image, {"resnet50": image})


def vit() -> Network:
    from transformers import AutoModelForImageClassification

    image = {"pixels": torch.randn(1, 3, 224, 224)}
    classifier = AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return Network(Logits(classifier), image, {"vit": image})


NETWORKS = {make.__name__: make for make in (mlp, minilm, resnet50, vit)}
