"""All that the command prints goes through here, since much of it comes from a model's file."""

import json
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torchlink


def escaped(text: str) -> str:
    """Spells out control characters, line ends included."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def show(text: str = "", indent: str = "") -> None:
    """Prints text whose line ends are our own."""
    for line in text.split("\n"):
        print(indent + escaped(line))


def warn(message: str) -> None:
    """Prints a message's first line. A model's traceback may follow it."""
    print("torchlink:", escaped(message.split("\n")[0]), file=sys.stderr)


@contextmanager
def progress(text: str) -> Iterator[None]:
    """Shows what is going on for as long as it lasts, if someone is watching."""
    if sys.stderr.isatty():
        print(f"{escaped(text)}...", end="", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _plain(value: object) -> object:
    match value:
        case torchlink.Tensor():
            return _plain(value.tolist()) if value.is_defined else None
        case torchlink.NamedTuple():
            return _plain(value._asdict())
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case complex():
            return _plain([value.real, value.imag])
        case float() if not math.isfinite(value):
            return json.dumps(value)  # JSON has no such number, so it becomes a string.
    return value


def as_json(value: object) -> str:
    return json.dumps(_plain(value))
