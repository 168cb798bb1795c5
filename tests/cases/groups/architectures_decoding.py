"""Tiny random-weight decoders that keep a cache between calls, or route tokens to experts."""

import torch
from casekit import raises
from exportkit import check, make_all, tiny
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

SMALL = {
    "vocab_size": 99,
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "intermediate_size": 48,
    "initializer_range": 0.2,
}


def build(kind, **settings):
    return tiny(AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SMALL, **settings)))


def case_experts(group):
    inputs = [{"input_ids": torch.randint(99, size)} for size in [(2, 7), (3, 12), (1, 5)]]
    settings = {"num_local_experts": 3, "use_cache": False}
    model = build("mixtral", experts_implementation="batched_mm", **settings)
    check(group, "mixtral", model, *inputs)

    # By default the experts run in an operator that is written in Python.
    file = group.export("mixtral_by_default", build("mixtral", **settings), kwargs=inputs[0])
    group.refusal("mixtral_by_default", file, raises("model", "transformers::grouped_mm_fallback"))


def case_cache(group):
    """A prompt and then more tokens, with the keys and values kept in the model's buffers."""
    model = build("llama")
    model.generation_config.cache_implementation = "static"
    model = TorchExportableModuleWithStaticCache(model, batch_size=1, max_cache_len=16)
    steps = [torch.arange(start, stop) for start, stop in [(0, 4), (4, 5), (5, 6), (6, 9)]]
    inputs = [
        {"input_ids": torch.randint(99, (1, len(step))), "cache_position": step} for step in steps
    ]
    check(group, "llama_cached", model, *inputs, strict=True)


def make(group):
    make_all(group, globals())
