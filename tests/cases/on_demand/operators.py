"""One program for each of a few samples of every operator in PyTorch's own test database."""

import logging

import torch
from casekit import encode, like, raises
from exportkit import module
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

SAMPLES = 3
# PyTorch's own operators in this namespace are written in Python, so libtorch lacks them.
IN_PYTHON = "torch_nn"


def is_tensor(leaf):
    return isinstance(leaf, torch.Tensor)


def record(group, name, op, sample):
    """Records a sample, and raises if PyTorch cannot export it or does not repeat its result."""
    leaves, tree = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))

    def forward(self, tensors):
        given = iter(tensors)
        first, args, kwargs = tree.unflatten([next(given) if is_tensor(x) else x for x in leaves])
        return op(first, *args, **kwargs)

    model = module(forward)
    tensors = [leaf.detach().clone() for leaf in leaves if is_tensor(leaf)]
    expected = like(model, tensors)
    program = torch.export.export(model, ([tensor.clone() for tensor in tensors],))
    if any(
        torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        for node in program.graph.nodes
    ):
        raise ValueError("random")
    if encode(like(program.module(), tensors)) != encode(expected):
        raise ValueError("not repeatable")
    torch.export.save(program, group.folder / f"{name}.pt2")
    if any(getattr(node.target, "namespace", "") == IN_PYTHON for node in program.graph.nodes):
        group.refusal(name, f"{name}.pt2", raises("model", f"{IN_PYTHON}::"))
    else:
        group.model(name, f"{name}.pt2", [expected])


def make(group):
    logging.disable(logging.CRITICAL)
    skipped = 0
    for op in op_db:
        dtypes = op.supported_dtypes("cpu")
        dtype = next((d for d in (torch.float32, torch.int64, torch.cfloat) if d in dtypes), None)
        if dtype is None or op.has_nondeterministic_output or "empty" in op.name:
            continue
        samples = list(op.sample_inputs("cpu", dtype))
        for number in sorted({len(samples) * i // SAMPLES for i in range(SAMPLES) if samples}):
            name = f"{op.formatted_name}_{number}"
            try:
                record(group, name, op, samples[number])
            except Exception:
                skipped += 1
    print(f"{len(group.names)} samples recorded, {skipped} left out")
    assert len(group.names) > 4 * skipped
