"""What the groups that test torch.export files share."""

import collections
import copy
import dataclasses

import torch
from casekit import call, like, raises
from torch.export import Dim
from torch.utils import _pytree as pytree

# Saving pickles the example inputs, so their classes must be in a module that can be imported.
Point = collections.namedtuple("Point", ["x", "y"])
pytree._register_namedtuple(Point, serialized_type_name="cases.Point")


@dataclasses.dataclass
class Record:
    scores: torch.Tensor
    labels: torch.Tensor
    extra: torch.Tensor | None = None


torch.export.register_dataclass(Record, serialized_type_name="cases.Record")


def module(forward, **members):
    """Returns a module with this `forward`. A plain tensor among the members is a buffer."""
    model = type("Model", (torch.nn.Module,), {"forward": forward})()
    for name, member in members.items():
        if type(member) is torch.Tensor:
            model.register_buffer(name, member)
        else:
            setattr(model, name, member)
    return model.eval()


def varying(*leaves):
    """Makes dynamic whatever differs between calls."""
    first = leaves[0]
    if isinstance(first, torch.Tensor):
        dims = range(first.ndim)
        return {d: Dim.DYNAMIC for d in dims if any(x.shape[d] != first.shape[d] for x in leaves)}
    return Dim.DYNAMIC if type(first) is int and len(set(leaves)) > 1 else None


def check(group, name, model, *inputs, decompose=False, first=(), tolerance=1e-4, **settings):
    """Exports `model` on the first of `inputs`, and records eager PyTorch's result for each.

    An input is one tensor, a tuple of arguments or a dict of keywords. The calls in `first` come
    before these, which so show that a refused call leaves the model usable. `decompose` adds the
    same case for the decomposed program.
    """
    inputs = [each if type(each) in (tuple, dict) else (each,) for each in inputs]
    if "dynamic_shapes" not in settings:
        settings["dynamic_shapes"] = pytree.tree_map(varying, *inputs)
    inputs = [((), each) if type(each) is dict else (each, {}) for each in inputs]
    program = torch.export.export(model, *copy.deepcopy(inputs[0]), **settings)
    programs = {name: program}
    if decompose:
        programs[f"{name}_decomposed"] = program.run_decompositions()
    for title, each in programs.items():
        torch.export.save(each, group.folder / f"{title}.pt2")
    calls = [*first, *(like(model, *args, **kwargs) for args, kwargs in inputs)]
    for title in programs:
        group.model(title, f"{title}.pt2", calls, tolerance=tolerance)


def invalid(texts, *args, **kwargs):
    """A call with a wrong shape, size or value."""
    return call(raises("invalid_argument", *texts), *args, **kwargs)


def mistyped(texts, *args, **kwargs):
    """A call with a wrong dtype or kind of value."""
    return call(raises("wrong_type", *texts), *args, **kwargs)


def make_all(group, names):
    """Runs each function of a script whose name starts with "case_"."""
    for name, function in list(names.items()):
        if name.startswith("case_"):
            torch.manual_seed(0)
            function(group)


def tiny(model):
    """Readies a model of random weights, so that a wrong bias or statistic would show.

    Libraries start biases and layer scales at 0 and norms at 1, which hides whole branches.
    """
    with torch.no_grad():
        for tensor in model.parameters():
            if tensor.unique().numel() == 1:
                tensor.add_(torch.rand_like(tensor) * 0.4 - 0.1)
        for name, tensor in model.named_buffers():
            if name.endswith(("running_mean", "running_var")):
                tensor.add_(torch.rand_like(tensor) * 0.2)
    return model.eval()
