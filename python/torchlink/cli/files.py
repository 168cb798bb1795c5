"""A call's inputs from the command line, and its result in a file."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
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


def suffix_of(file: Path) -> str:
    if file.suffix.lower() not in SUFFIXES:
        raise ValueError(f"'{file}' does not end in .npy, .safetensors or .json")
    return file.suffix.lower()


def _read(file: Path) -> Any:  # noqa: ANN401
    if suffix_of(file) == ".json":
        return _parse(file.read_bytes(), f"'{file}'")
    return (
        torchlink.load_npy(file) if suffix_of(file) == ".npy" else torchlink.load_safetensors(file)
    )


def _read_named(name: str, source: str) -> object:
    file = Path(os.path.expanduser(source))  # noqa: PTH111
    if file.suffix.lower() not in SUFFIXES:
        return _parse(source, f"input {name!r}, which names no .npy, .safetensors or .json file,")
    value = _read(file)
    if suffix_of(file) != ".safetensors":
        return value[name] if isinstance(value, dict) and name in value else value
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
    if suffix_of(file) == ".json":
        # Renamed into place, as the other two are, so that a failure leaves the old file whole.
        try:
            with tempfile.TemporaryDirectory(dir=file.resolve().parent) as folder:
                draft = Path(folder, file.name)
                draft.write_text(terminal.as_json(result) + "\n")
                if file.exists():
                    shutil.copymode(file, draft)
                draft.replace(file.resolve())
        except OSError as error:
            raise OSError(f"cannot write '{file}': {error.strerror}") from None
        return
    found = _unique([(name, item) for name, item in leaves(result) if item is not None])
    if any(isinstance(item, str) for item in found.values()):
        raise ValueError("the result holds text, which only .json can save")
    # A Python number is 64 bits wide.
    tensors = {
        name: item if isinstance(item, torchlink.Tensor) else torchlink.tensor(item, type(item))
        for name, item in found.items()
    }
    if suffix_of(file) == ".safetensors":
        torchlink.save_safetensors(file, tensors)
    elif len(tensors) == 1:
        torchlink.save_npy(file, *tensors.values())
    else:
        raise ValueError(f"a .npy file holds one tensor, not {len(tensors)}; use .safetensors")
