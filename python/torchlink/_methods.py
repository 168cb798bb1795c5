"""The methods that are written in Python. The extension adds them to its types as it loads."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import torchlink
from torchlink import _modules

if TYPE_CHECKING:
    from torchlink._native import Tensor

_REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "power": "__rpow__",
    "matmul": "__rmatmul__",
    "less": "__gt__",
    "less_equal": "__ge__",
    "greater": "__lt__",
    "greater_equal": "__le__",
    "equal": "__eq__",
    "not_equal": "__ne__",
}


def array(self: Tensor, dtype: object = None, copy: bool | None = None) -> object:
    """Returns a NumPy array, or raises the reason why not, which NumPy drops with a buffer's."""
    try:
        view = memoryview(self)
    except BufferError as error:
        raise TypeError(str(error)) from None
    result = sys.modules["numpy"].asarray(view, dtype=dtype)
    if copy is False and dtype is not None and result.dtype != str(self.dtype):
        raise ValueError(f"cannot give a tensor of {self.dtype} as {result.dtype} with no copy")
    return result.copy() if copy else result


def array_ufunc(self: Tensor, ufunc: Any, method: str, *inputs: object, **settings: Any) -> object:  # noqa: ANN401
    """Makes `array + tensor` a tensor. NumPy computes all else, `array += tensor` too, on views."""
    reflected = _REFLECTED.get(ufunc.__name__)
    if reflected and method == "__call__" and not settings and inputs[0] is not self:
        return getattr(self, reflected)(inputs[0])
    settings = {name: _viewed(item) for name, item in settings.items()}
    return getattr(ufunc, method)(*map(_viewed, inputs), **settings)


def array_function(
    self: Tensor, function: object, types: object, args: object, kwargs: dict[str, object]
) -> object:
    """Has NumPy compute on views, where numpy.sum would call Tensor.sum with NumPy's keywords."""
    kwargs = {name: _viewed(item) for name, item in kwargs.items()}
    return sys.modules["numpy"].empty(0).__array_function__(function, (), _viewed(args), kwargs)


def _viewed(item: object) -> object:
    if type(item) is tuple:
        return tuple(map(_viewed, item))
    return array(item) if isinstance(item, torchlink.Tensor) else item


def copy(self: Tensor, memo: object = None) -> Tensor:
    """Returns a tensor with its own memory."""
    return self.copy() if self.is_defined else self


def reduce(self: Tensor) -> tuple[object, ...]:
    """Pickles this tensor in the byte format."""
    return torchlink.loads, (torchlink.dumps(self),)


def as_complex(self: Tensor) -> complex:
    """Returns the only element."""
    return complex(self.item())


def formatted(self: Tensor, spec: str) -> str:
    """Formats the only element, if a format is given."""
    return format(self.item(), spec) if spec else repr(self)


def methods_of(type_name: str) -> dict[str, object]:
    methods: dict[str, dict[str, object]] = {
        "Module": {
            "load": staticmethod(_modules.load),
            "method": _modules.method,
            "call_async": _modules.call_async,
            "profile": _modules.profile,
            "compare": _modules.compare,
            "inspect": staticmethod(_modules.inspect),
            "__reduce__": _modules.reduce,
        },
        "Tensor": {
            "__array__": array,
            "__array_function__": array_function,
            "__array_ufunc__": array_ufunc,
            "__complex__": as_complex,
            "__copy__": copy,
            "__deepcopy__": copy,
            "__format__": formatted,
            "__reduce__": reduce,
        },
    }
    return methods.get(type_name, {})
