"""The methods of Module that are written in Python: those with free arguments, and pickling."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torchlink

if TYPE_CHECKING:
    from torchlink._futures import Future
    from torchlink._native import Comparison, Module, Profile, _ModelSource, _Path


class File:
    """The file that a model came from. It is hashed only if the model is pickled."""

    def __init__(self, path: str | os.PathLike[Any]) -> None:
        self.path = Path(os.fsdecode(path)).absolute()
        self.stamp = self.current_stamp()
        self.digest: str | None = None

    def current_stamp(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except (OSError, ValueError):
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def hash(self) -> str:
        """Returns the hash of the content that the file had when this object was made."""
        import hashlib

        if self.digest is None:
            with self.path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            if self.current_stamp() != self.stamp:
                raise torchlink.Error(f"'{self.path}' has changed since the model was loaded")
            self.digest = digest
        return self.digest


def load(source: _ModelSource, /, **options: object) -> Module:
    """Loads a torch.export file, a TorchScript file or an AOTInductor package.

    The source is a path, the file's bytes, or a binary stream, which is read to its end and left
    open. A model that came from bytes or a stream keeps them, to be pickled.

    device="cpu"             or a GPU such as "cuda:0"
    threads=0                the most for one call; 0 for all cores
    optimize=True            rewrite the graph for speed
    precision="float32"      or "int8" or "bfloat16", for the large layers
    allow_native_code=False  trust a compiled package
    max_batch=1              join concurrent calls, up to this many rows
    padding=None             a pad value for each input's name, to batch unequal lengths
    max_queue=1024           the most calls that may wait
    timeout=0                the seconds that a call may take; 0 for no limit
    """
    kept: File | bytes
    if isinstance(source, str | os.PathLike):
        kept = File(source)
        model = torchlink.Module._load_path(source, options)
    else:
        kept = _content_of(source)
        model = torchlink.Module._load_bytes(kept, options)
    vars(model)["_origin"] = kept, torchlink.dumps(options), None
    return model


def _content_of(source: Any) -> bytes:  # noqa: ANN401
    if isinstance(source, bytes):
        return source
    try:
        return memoryview(source).tobytes()
    except TypeError:
        if not hasattr(source, "read"):
            raise TypeError(
                f"load: expected a path, bytes or a binary stream, got {type(source).__name__}"
            ) from None
    content = io.BytesIO()
    while isinstance(chunk := source.read(1 << 20), bytes | bytearray | memoryview):
        if not content.write(chunk):
            return content.getvalue()
    raise TypeError(
        f"load: expected a binary stream, whose read() gives bytes, got {type(chunk).__name__}"
    )


def method(self: Module, name: str) -> Module:
    """Returns another method or program of the same file, on the same weights and state."""
    other = self._method(name)
    vars(other)["_origin"] = *vars(self)["_origin"][:2], name
    return other


def reduce(self: Module) -> tuple[object, ...]:
    """Pickles this model as its source, its options and its method."""
    source, options, name = vars(self)["_origin"]
    if isinstance(source, File):
        return restore, (str(source.path), source.hash(), options, name)
    return restore, (source, None, options, name)


def restore(source: str | bytes, digest: str | None, options: bytes, name: str | None) -> Module:
    file = File(source) if isinstance(source, str) else None
    if file and file.hash() != digest:
        raise torchlink.Error(f"'{file.path}' is not the file that the pickled model came from")
    model = load(source, **torchlink.loads(options))
    if file:
        if file.current_stamp() != file.stamp:
            raise torchlink.Error(f"'{file.path}' changed while the pickled model was loaded")
        vars(model)["_origin"] = file, options, None
    return model if name is None else method(model, name)


def call_async(self: Module, /, *args: object, **kwargs: object) -> Future:
    """Starts a call and returns its future at once. A wrong input and a full queue raise here."""
    from torchlink import _futures

    return _futures.start(self, args, kwargs)


def profile(self: Module, /, *args: object, **kwargs: object) -> Profile:
    """Runs the model once, outside any batch, and times each operator."""
    return self._profile(args, kwargs)


def compare(self: Module, reference: Module, /, *args: object, **kwargs: object) -> Comparison:
    """Runs this model and a reference on copies of the arguments, and measures the difference."""
    if not isinstance(reference, torchlink.Module):
        raise TypeError(f"compare: expected a Module first, got {type(reference).__name__}")
    return self._compare(reference, args, kwargs)


def inspect(path: _Path, /, **options: object) -> dict[str, Any]:
    """Describes a model file, and what `load` would make of it with these options.

    The keys are format, bytes, parameters, precision, extra_files and methods. Each method has
    signature, inputs, output, ranges, and the counts of its operators as saved (operators) and as
    they would run (optimized). It never loads a compiled package's code.
    """
    return torchlink.Module._inspect(path, options)
