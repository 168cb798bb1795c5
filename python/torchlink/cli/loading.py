"""The model and the inputs that the flags name."""

from argparse import Namespace
from typing import Any

import torchlink
from torchlink.cli import files, fitting, terminal

OPTIONS = "device", "threads", "precision", "optimize", "allow_native_code", "max_batch"


def options_of(given: Namespace) -> dict[str, Any]:
    """Also loads the libraries that the model needs."""
    for library in given.library:
        torchlink.load_library(library)
    return {name: value for name in OPTIONS if (value := vars(given).get(name)) is not None}


def load(given: Namespace, **changes: Any) -> torchlink.Module:  # noqa: ANN401
    with terminal.progress("Loading"):
        model = torchlink.Module.load(given.model, **(options_of(given) | changes))
    return model if given.method is None else model.method(given.method)


def inputs_of(given: Namespace, model: torchlink.Module) -> dict[str, Any]:
    sizes = vars(given).get("size")
    if sizes is not None and not given.inputs:
        return model.sample_inputs(dict(sizes))
    if sizes:
        raise ValueError("--size is for made-up inputs, but real ones are given")
    inputs = files.read_inputs(model, given.inputs)
    for slot in model.signature().inputs:
        if slot.name in inputs:
            inputs[slot.name] = fitting.fitted(inputs[slot.name], slot)
        elif slot.value is not None or slot.type == "None":
            inputs[slot.name] = slot.value
    # Trials could change a model's state, so they get a model of their own.
    return fitting.settle_dtypes(model.signature(), inputs, lambda: load(given))
