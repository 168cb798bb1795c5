"""Runs PyTorch models, on NumPy, PyTorch or any other arrays, without importing torch."""

import atexit as _atexit

from torchlink import _loader

_loader.load_extension()

from torchlink import _native  # noqa: E402
from torchlink._native import (  # noqa: E402
    Comparison,
    DType,
    MemoryFormat,
    Module,
    Profile,
    Signature,
    Slot,
    Stats,
    Tensor,
    asarray,
    dumps,
    from_dlpack,
    loads,
    tensor,
)
from torchlink._values import Error, NamedTuple, QueueFull  # noqa: E402

_atexit.register(_native._before_exit)

__version__ = _native.Torchlink.version()
torch_version = _native.Torchlink.torch_version
devices = _native.Torchlink.devices
environment = _native.Torchlink.environment
load_library = _native.Torchlink.load_library

zeros = Tensor.zeros
ones = Tensor.ones
full = Tensor.full
arange = Tensor.arange
randn = Tensor.randn
cat = Tensor.cat
stack = Tensor.stack
where = Tensor.where

load_npy = _native.TensorFiles.load_npy
save_npy = _native.TensorFiles.save_npy
load_safetensors = _native.TensorFiles.load_safetensors
load_safetensors_metadata = _native.TensorFiles.load_safetensors_metadata
save_safetensors = _native.TensorFiles.save_safetensors

bool = DType.bool
uint8 = DType.uint8
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64
complex64 = DType.complex64
complex128 = DType.complex128
float8_e4m3fn = DType.float8_e4m3fn
float8_e5m2 = DType.float8_e5m2

contiguous = MemoryFormat.contiguous
channels_last = MemoryFormat.channels_last
channels_last_3d = MemoryFormat.channels_last_3d
strided = MemoryFormat.strided

# `bool` is left out, so that `from torchlink import *` does not hide Python's.
__all__ = [
    "Comparison", "DType", "Error", "MemoryFormat", "Module", "NamedTuple", "Profile", "QueueFull",
    "Signature", "Slot", "Stats", "Tensor",
    "arange", "asarray", "bfloat16", "cat", "channels_last", "channels_last_3d", "complex64",
    "complex128", "contiguous", "devices", "dumps", "environment",
    "float8_e4m3fn", "float8_e5m2", "float16",
    "float32", "float64", "from_dlpack", "full", "int8", "int16", "int32", "int64", "load_library",
    "load_npy", "load_safetensors", "load_safetensors_metadata", "loads", "ones", "randn",
    "save_npy", "save_safetensors", "stack", "strided", "tensor", "torch_version", "uint8", "where",
    "zeros",
]  # fmt: skip
