"""Fills in what JSON cannot say about inputs, from the signature or by trial."""

import itertools
from collections.abc import Callable
from typing import Any

import torchlink
from torchlink.cli import files

MOST_TRIED = 5


def fitted(value: Any, slot: torchlink.Slot) -> object:  # noqa: ANN401
    """Restores integer keys, and the numbers that `--json` prints as strings."""
    items = {item.name: item for item in slot.items}
    if isinstance(value, dict) and value.keys() == items.keys():
        keys = {name: name if item.key is None else item.key for name, item in items.items()}
        return {keys[name]: fitted(each, items[name]) for name, each in value.items()}
    if isinstance(value, dict) and slot.type.startswith("Dict[int"):
        return {int(key): each for key, each in value.items()}
    if isinstance(value, list) and len(value) == len(slot.items):
        return list(map(fitted, value, slot.items))
    if slot.type == "Tensor":
        return _mapped(value, lambda x: float(x) if x in {"NaN", "Infinity", "-Infinity"} else x)
    return value


def _mapped(value: object, convert: Callable[[Any], object]) -> object:
    if isinstance(value, dict):
        return {key: _mapped(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, convert) for item in value]
    return value if isinstance(value, torchlink.Tensor) else convert(value)


def _is_ambiguous(value: object, slot: torchlink.Slot) -> bool:
    if slot.dtype is not None or "Tensor" not in slot.type:
        return False
    kinds = {type(item) for _, item in files.leaves(value)}
    return int in kinds and (slot.type != "Tensor" or float not in kinds)


def _agree(first: object, second: object) -> bool:
    def same(a: object, b: object) -> bool:
        if isinstance(a, torchlink.Tensor) and isinstance(b, torchlink.Tensor):
            return a.shape == b.shape and a.to("complex128").allclose(b.to("complex128"), atol=1e-6)
        return a == b

    ours, theirs = dict(files.leaves(first)), dict(files.leaves(second))
    return ours.keys() == theirs.keys() and all(same(ours[name], theirs[name]) for name in ours)


def settle_dtypes(
    signature: torchlink.Signature, inputs: dict[str, Any], load: Callable[[], torchlink.Module]
) -> dict[str, Any]:
    """Finds out which of JSON's whole numbers are floats, for TorchScript, which has no dtypes."""
    names = [slot.name for slot in signature.inputs if _is_ambiguous(inputs.get(slot.name), slot)]
    if not names:
        return inputs
    advice = (
        f"TorchScript records no dtypes, and {', '.join(names)} could be int64 or float32; "
        "write 1.0 for a float, or give a .npy file"
    )
    if len(names) > MOST_TRIED:
        raise ValueError(advice)
    model, working, causes = load(), [], []
    choices = [
        [_mapped(inputs[name], lambda x: float(x) if type(x) is int else x), inputs[name]]
        for name in names
    ]
    for choice in itertools.product(*choices):
        attempt = inputs | dict(zip(names, choice, strict=True))
        try:
            working.append((attempt, model(**attempt)))
        except (torchlink.Error, TypeError) as error:
            causes.append(str(error).split("\n")[0])
    if not working:
        raise ValueError(f"{' / '.join(dict.fromkeys(causes))} ({advice})")
    if not all(_agree(working[0][1], result) for _, result in working[1:]):
        raise ValueError(f"the result depends on a dtype: {advice}")
    return working[0][0]
