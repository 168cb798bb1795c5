"""Loads the extension on the libraries of the installed torch package, which is never imported.

The libraries are the very files that `import torch` opens, so either may come first.
"""

import ctypes
import importlib
import importlib.util
import os
import sys
from pathlib import Path


def load_extension() -> None:
    """Imports torchlink._native, or raises one ImportError that says why it cannot."""
    # libtorch's C++ interface changes with each minor version.
    wanted = _minor((Path(__file__).parent / "libtorch-version.txt").read_text("utf-8"))

    def failure(problem: str) -> ImportError:
        return ImportError(
            f"torchlink needs the libraries of torch {wanted}, but {problem}\n"
            f"Install them with: {sys.executable} -m pip install 'torch=={wanted}.*'",
            name="torchlink",
        )

    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise failure("no torch package is installed")
    folder = Path(spec.origin).parent
    try:
        found = _version_of(folder)
        if _minor(found) != wanted:
            raise failure(f"{folder} is torch {found}")
        _open_libtorch(folder / "lib")
    except OSError as error:
        raise failure(f"those in {folder} did not load: {error}") from None
    try:
        importlib.import_module("torchlink._native")
    except ImportError as error:
        raise failure(f"its extension did not load on those in {folder}: {error}") from None


def _minor(version: str) -> str:
    return ".".join(version.strip().split(".")[:2])


def _version_of(folder: Path) -> str:
    for line in (folder / "version.py").read_text("utf-8").splitlines():
        name, _, value = line.partition("=")
        if name.strip() == "__version__":
            return value.strip(" '\"")
    return "of an unknown version"


def _open_libtorch(folder: Path) -> None:
    # torch_cpu finds its own dependencies. Ours then match them by name, as already loaded.
    if sys.platform == "win32":
        os.add_dll_directory(str(folder))
        name = "torch_cpu.dll"
    elif sys.platform == "darwin":
        name = "libtorch_cpu.dylib"
    else:
        name = "libtorch_cpu.so"
    try:
        ctypes.CDLL(str(folder / name))
    except OSError as error:
        # glibc reports such a library as missing.
        if (folder / name).exists() and str(error).startswith(f"{folder / name}: cannot open"):
            raise OSError(f"{folder / name} is for another processor, or cannot be read") from None
        raise
