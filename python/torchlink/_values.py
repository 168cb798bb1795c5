"""The Python types of results, and how less usual objects become arguments.

The extension imports this module and calls into it.
"""

import enum
import functools
import operator
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex


class Error(RuntimeError):
    """A model cannot load or run. The first line names the cause; the model's traceback follows."""

    __module__ = "torchlink"


class QueueFull(Error):
    """A call was refused at once, because `max_queue` calls are already waiting."""

    __module__ = "torchlink"


class NamedTuple(tuple[Any, ...]):
    """A tuple whose items also have names: `result[0]`, `result.name` or `result["name"]`."""

    __module__ = "torchlink"
    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]] = ()

    def __getitem__(self, key: SupportsIndex | slice | str) -> Any:  # noqa: ANN401
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self._fields:
            raise KeyError(f"expected one of {', '.join(map(repr, self._fields))}, got {key!r}")
        return super().__getitem__(self._fields.index(key))

    def _asdict(self) -> dict[str, Any]:
        """Returns the items by name, in order."""
        return dict(zip(self._fields, self, strict=True))

    def __repr__(self) -> str:
        return f"({', '.join(f'{name}={item!r}' for name, item in self._asdict().items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return named_tuple, (self._fields, tuple(self))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...  # noqa: ANN401


@functools.lru_cache(maxsize=256)
def tuple_type(fields: tuple[str, ...]) -> type[NamedTuple]:
    # Properties, not __getattr__, so that a field wins over a tuple's `count` and `index`.
    members: dict[str, object] = {
        name: property(operator.itemgetter(position))
        for position, name in enumerate(fields)
        if not name.startswith("__") and name != "_asdict"
    }
    members.update(__module__="torchlink", __slots__=(), __match_args__=fields, _fields=fields)
    return type("NamedTuple", (NamedTuple,), members)


def named_tuple(fields: tuple[str, ...], items: tuple[object, ...]) -> NamedTuple:
    return tuple_type(fields)(items)


class Name(enum.StrEnum):
    """A member of a closed set, which equals its own name."""

    def __repr__(self) -> str:
        return f"torchlink.{self}"


def enum_of(name: str, members: list[str]) -> object:
    kind = Name(name, members, module="torchlink")  # type: ignore[call-arg]
    kind.__doc__ = f"One of {', '.join(members)}. Each equals its own name."
    return kind


def name_of(kind: object) -> str | None:
    """Returns the name of another library's dtype or memory format; None for other objects."""
    if type(kind).__module__ == "torch":
        return str(kind).removeprefix("torch.").removesuffix("_format")
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(kind, type) and issubclass(kind, numpy.generic):
        kind = numpy.dtype(kind)
    if numpy and isinstance(kind, numpy.dtype):
        return str(kind)
    builtin = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}
    return builtin.get(kind) if isinstance(kind, type) else None


def plain(value: Any) -> tuple[tuple[str, ...] | None, object] | None:  # noqa: ANN401
    """Returns an object's field names, if it has any, and its content in built-in types.

    Returns None for an object that is no scalar or container.
    """
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic):
        numeric = value.dtype.kind in "biufcV" and not isinstance(value, numpy.void)
        number = value.item() if numeric else None
        return (None, number) if isinstance(number, int | float | complex) else None
    if hasattr(type(value), "__dataclass_fields__"):
        import dataclasses  # Slow to import, and already imported by whoever has a dataclass.

        # A ModelOutput is a mapping too, of the fields that are set.
        names = tuple(field.name for field in dataclasses.fields(value))
        if isinstance(value, Mapping):
            return tuple(value), tuple(value.values())
        return names, tuple(getattr(value, name) for name in names)
    if isinstance(value, tuple):
        fields = getattr(value, "_fields", None) or getattr(value, "__match_args__", ())
        return (tuple(fields) if fields and len(fields) == len(value) else None), tuple(value)
    if isinstance(value, Mapping):
        return None, dict(value.items())
    if isinstance(value, range):
        return None, list(value)
    return None
