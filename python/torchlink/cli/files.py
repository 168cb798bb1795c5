"""A call's inputs from the command line, and its result in a file."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torchlink
from torchlink.cli import terminal

SUFFIXES = ".npy", ".safetensors", ".json"


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    items: dict[str, Any] = {}
    for name, item in pairs:
        if name in items:
            raise ValueError(f"{name!r} is given twice")
        items[name] = item
    return items


def _parse(text: str | bytes, source: str) -> Any:  # noqa: ANN401
    try:
        return json.loads(text, object_pairs_hook=_unique)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read {source} as JSON: {error}") from None


def _suffix(file: Path) -> str:
    if file.suffix.lower() not in SUFFIXES:
        raise ValueError(f"'{file}' does not end in .npy, .safetensors or .json")
    return file.suffix.lower()


def _read(file: Path) -> Any:  # noqa: ANN401
    if _suffix(file) == ".json":
        return _parse(file.read_bytes(), f"'{file}'")
    return torchlink.load_npy(file) if _suffix(file) == ".npy" else torchlink.load_safetensors(file)


def _read_named(name: str, source: str) -> object:
    file = Path(source).expanduser()
    if file.suffix.lower() not in SUFFIXES:
        return _parse(source, f"input {name!r}, which names no .npy, .safetensors or .json file,")
    value = _read(file)
    if _suffix(file) != ".safetensors":
        return value
    if name not in value and len(value) != 1:
        raise ValueError(f"'{file}' has no tensor {name!r}, only {', '.join(map(repr, value))}")
    return value[name] if name in value else next(iter(value.values()))


def read_inputs(model: torchlink.Module, words: list[str]) -> dict[str, Any]:
    names = [slot.name for slot in model.signature().inputs]
    pairs: list[tuple[str, Any]] = []
    for word in words:
        name, equals, source = word.partition("=")
        # A path may hold an equals sign too, as a partition's folder does.
        if equals and (name in names or not os.path.exists(word)):  # noqa: PTH110
            pairs.append((name, _read_named(name, source)))
        elif isinstance(value := _read(Path(word)), dict):
            pairs += value.items()
        elif len(names) == 1 or Path(word).stem in names:
            pairs.append((names[0] if len(names) == 1 else Path(word).stem, value))
        else:
            raise ValueError(f"which of {', '.join(names)} is '{word}'? Write NAME={word}")
    return _unique(pairs)


def settle_dtypes(
    signature: torchlink.Signature, inputs: dict[str, Any], load: Callable[[], torchlink.Module]
) -> dict[str, Any]:
    """Makes floats of JSON's whole numbers, if TorchScript, which records no dtypes, needs that."""
    untyped = {
        slot.name: inputs[slot.name]
        for slot in signature.inputs
        if slot.type == "Tensor" and slot.dtype is None and type(inputs.get(slot.name)) is list
    }
    whole = [name for name, items in untyped.items() if torchlink.tensor(items).dtype == "int64"]
    if not whole:
        return inputs
    floats = inputs | {name: torchlink.tensor(inputs[name], "float32") for name in whole}
    model = load()
    for attempt in inputs, floats:
        try:
            model(**attempt)
        except torchlink.Error as error:
            cause = str(error).split("\n")[0]
        else:
            return attempt
    raise ValueError(
        f"{cause} (TorchScript records no dtypes, so {', '.join(whole)} was tried as int64 "
        "and as float32; write 1.0 for a float, or give a .npy file)"
    )


def leaves(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    """Gives each tensor and scalar of a result, under a name such as "logits" or "states.0"."""
    if isinstance(value, torchlink.NamedTuple):
        value = value._asdict()
    if not isinstance(value, dict | list | tuple):
        yield name or "output", value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(item, f"{name}.{key}" if name else str(key))


def save(file: Path, result: object) -> None:
    if _suffix(file) == ".json":
        # Renamed into place, as the other two are, so that a failure leaves the old file whole.
        with tempfile.TemporaryDirectory(dir=file.resolve().parent) as folder:
            draft = Path(folder, file.name)
            draft.write_text(terminal.as_json(result) + "\n")
            draft.replace(file.resolve())
        return
    found = _unique([(name, item) for name, item in leaves(result) if item is not None])
    if any(isinstance(item, str) for item in found.values()):
        raise ValueError("the result holds text, which only .json can save")
    # A Python number is 64 bits wide.
    tensors = {
        name: item if isinstance(item, torchlink.Tensor) else torchlink.tensor(item, type(item))
        for name, item in found.items()
    }
    if _suffix(file) == ".safetensors":
        torchlink.save_safetensors(file, tensors)
    elif len(tensors) == 1:
        torchlink.save_npy(file, *tensors.values())
    else:
        raise ValueError(f"a .npy file holds one tensor, not {len(tensors)}; use .safetensors")
