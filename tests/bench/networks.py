"""The benchmark's models. Each takes tensors and gives one float32 tensor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim

BATCHES = 1, 8, 32


@dataclass
class Network:
    model: nn.Module
    example: dict[str, Tensor]
    cases: dict[str, dict[str, Tensor]]
    dynamic_shapes: Any = None
    # Whether to save it as TorchScript too, for DJL.
    traced: bool = True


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


def tokens(batch: int, length: int = 32) -> dict[str, Tensor]:
    ids = torch.randint(1000, 30000, (batch, length))
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


def mlp() -> Network:
    layers = [nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 1)]
    cases = {"mlp": {"input": torch.randn(1, 64)}}
    return Network(nn.Sequential(*layers), {"input": torch.randn(2, 64)}, cases, [{0: Dim("rows")}])


def minilm() -> Network:
    from transformers import AutoModel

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


class Head(nn.Module):
    """Gives what a function makes of a model and one input."""

    def __init__(self, model: nn.Module, function: Callable[[nn.Module, Tensor], Tensor]) -> None:
        super().__init__()
        self.model = model
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(self.model, x)


class NextToken(nn.Module):
    def __init__(self, decoder: nn.Module) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.decoder(input_ids, attention_mask=attention_mask, logits_to_keep=1).logits


class Recommender(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bags = nn.ModuleList(nn.EmbeddingBag(20_000, 32, mode="sum") for _ in range(8))
        self.bottom = nn.Sequential(nn.Linear(13, 128), nn.ReLU(), nn.Linear(128, 32), nn.ReLU())
        self.top = nn.Sequential(nn.Linear(288, 256), nn.ReLU(), nn.Linear(256, 1), nn.Sigmoid())

    def forward(self, dense: Tensor, sparse: Tensor) -> Tensor:
        bags = [bag(sparse[:, i]) for i, bag in enumerate(self.bags)]
        return self.top(torch.cat([self.bottom(dense), *bags], 1))


def batched(name: str, model: nn.Module, inputs: Callable[[int], dict[str, Tensor]]) -> Network:
    """Has a case <name>-x<batch> for each batch size. Text has a dynamic length too."""
    example = inputs(2)
    sizes = {0: Dim.DYNAMIC, 1: Dim.DYNAMIC} if "input_ids" in example else {0: Dim.DYNAMIC}
    cases = {f"{name}-x{batch}": inputs(batch) for batch in BATCHES}
    return Network(model, example, cases, [sizes] * len(example), traced=False)


def normal(*shape: int) -> Callable[[int], dict[str, Tensor]]:
    return lambda batch: {"x": torch.randn(batch, *shape)}


def pretrained(name: str, kind: str = "AutoModel", **settings: object) -> nn.Module:
    import transformers

    return getattr(transformers, kind).from_pretrained(name, **settings)


def bert() -> Network:
    encoder = pretrained("google-bert/bert-base-uncased", add_pooling_layer=False)
    network = batched("bert", SentenceEncoder(encoder), tokens)
    network.cases["bert-128"] = tokens(1, 128)
    return network


def distilbert() -> Network:
    encoder = pretrained("distilbert/distilbert-base-uncased")
    return batched("distilbert", SentenceEncoder(encoder), tokens)


def mpnet() -> Network:
    encoder = pretrained("sentence-transformers/all-mpnet-base-v2", add_pooling_layer=False)
    return batched("mpnet", SentenceEncoder(encoder), tokens)


def distilgpt2() -> Network:
    decoder = pretrained("distilbert/distilgpt2", "AutoModelForCausalLM", use_cache=False)
    return batched("distilgpt2", NextToken(decoder), tokens)


def whisper() -> Network:
    encoder = pretrained("openai/whisper-tiny").encoder
    model = Head(encoder, lambda encoder, x: encoder(x).last_hidden_state.mean(1))
    return batched("whisper", model, normal(80, 3000))


def dinov2() -> Network:
    model = Head(pretrained("facebook/dinov2-small"), lambda model, x: model(x).pooler_output)
    return batched("dinov2", model, normal(3, 224, 224))


def from_timm(name: str, architecture: str) -> Network:
    import timm

    model = timm.create_model(architecture, pretrained=architecture.startswith("hf_hub:"))
    if not architecture.startswith("hf_hub:"):
        # Without true statistics, random weights shrink the activations until they are subnormal.
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 1
        with torch.no_grad():
            model.train()(torch.randn(4, 3, 224, 224))
    return batched(name, model, normal(3, 224, 224))


def resnet18() -> Network:
    return from_timm("resnet18", "hf_hub:timm/resnet18.a1_in1k")


def mobilenet() -> Network:
    return from_timm("mobilenet", "mobilenetv3_large_100")


def efficientnet() -> Network:
    return from_timm("efficientnet", "efficientnet_b0")


def convnext() -> Network:
    return from_timm("convnext", "convnext_tiny")


def lstm() -> Network:
    model = Head(nn.LSTM(128, 256, 2, batch_first=True), lambda lstm, x: lstm(x)[0][:, -1])
    return batched("lstm", model, normal(32, 128))


def recommender() -> Network:
    def inputs(batch: int) -> dict[str, Tensor]:
        return {"dense": torch.randn(batch, 13), "sparse": torch.randint(20_000, (batch, 8, 20))}

    return batched("recommender", Recommender(), inputs)


NETWORKS = {
    make.__name__: make
    for make in (
        *(mlp, minilm, resnet50, vit, bert, distilbert, mpnet, distilgpt2, whisper, dinov2),
        *(resnet18, mobilenet, efficientnet, convnext, lstm, recommender),
    )
}


def build(name: str) -> Network:
    """Gives the same weights and inputs each time."""
    torch.manual_seed(0)
    network = NETWORKS[name]()
    network.model.eval().requires_grad_(False)
    return network
