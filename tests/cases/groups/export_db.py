"""Every example of PyTorch's own export database that PyTorch can export."""

import copy
import logging

import torch
from casekit import like
from torch._export.db.case import SupportLevel
from torch._export.db.examples import all_examples
from torch.utils import _pytree as pytree


def other_values(leaf):
    is_real = isinstance(leaf, torch.Tensor) and leaf.is_floating_point()
    return torch.randn_like(leaf) if is_real else leaf


def make(group):
    # PyTorch logs at length on the examples that it knows it cannot export.
    logging.disable(logging.ERROR)
    for name, example in sorted(all_examples().items()):
        args, kwargs, model = example.example_args, example.example_kwargs, example.model
        settings = {"kwargs": copy.deepcopy(kwargs), "dynamic_shapes": example.dynamic_shapes}
        try:
            file = group.export(name, model, *copy.deepcopy(args), strict=True, **settings)
        except Exception:
            if example.support_level == SupportLevel.SUPPORTED:
                raise
            print(f"PyTorch cannot export its example {name}")
            continue
        inputs = [(args, kwargs), pytree.tree_map(other_values, (args, kwargs))]
        if example.extra_args is not None:
            inputs.append((example.extra_args, kwargs))
        group.model(name, file, [like(model, *args, **kwargs) for args, kwargs in inputs])
