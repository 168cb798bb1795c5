"""Plain Python objects as values, and the byte format."""

import collections
import contextlib
import copy
import dataclasses
import enum
import pickle
import types

import numpy as np
import pytest
import torchlink
from hypothesis import given, strategies

Pair = collections.namedtuple("Pair", ["first", "count"])


@dataclasses.dataclass
class Record:
    first: object
    count: object


class Level(enum.IntEnum):
    HIGH = 2


def round_trip(value):
    return torchlink.loads(torchlink.dumps(value))


integers = strategies.integers(-(2**63), 2**63 - 1)
values = strategies.recursive(
    strategies.none() | strategies.booleans() | integers | strategies.floats() | strategies.text(),
    lambda items: (
        strategies.lists(items)
        | strategies.lists(items).map(tuple)
        | strategies.dictionaries(strategies.text() | integers, items)
    ),
    max_leaves=12,
)


@given(values)
def test_types_and_order_survive(value):
    assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (None, "00"),
        (True, "05 01"),
        (1, "04 00 00 00 00 00 00 00 01"),
        (1.5, "03 3f f8 00 00 00 00 00 00"),
        ("hi", "02 00 00 00 02 68 69"),
        (np.float32([[1, -2]]), "01 06 02 00 00 00 01 00 00 00 02 3f 80 00 00 c0 00 00 00"),
        (np.array(7), "01 04 00 00 00 00 00 00 00 00 07"),
        (np.uint8([1, 2, 3]), "01 00 01 00 00 00 03 01 02 03"),
    ],
)
def test_bytes_are_those_of_executorch(value, data):
    assert torchlink.dumps(value) == bytes.fromhex(data)


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        (np.float32(1.5), 1.5),
        (np.float64(0.1), 0.1),
        (np.uint16(7), 7),
        (np.bool_(True), True),
        (np.str_("a"), "a"),
        (Level.HIGH, 2),
        (range(2), [0, 1]),
        ({np.int64(1): None}, {1: None}),
        (types.MappingProxyType({"a": 1}), {"a": 1}),
    ],
)
def test_less_usual_objects_become_plain(value, plain):
    assert repr(round_trip(value)) == repr(plain)


def test_a_reordered_dict_keeps_its_order():
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    assert list(round_trip(ordered)) == ["b", "a"]


@pytest.mark.parametrize("kind", [Pair, Record])
def test_fields_by_name_and_by_position(kind, typed):
    result = typed.method("bump")(kind(np.zeros(1, np.float32), 4))
    for twin in result, pickle.loads(pickle.dumps(result)), copy.deepcopy(result):
        assert isinstance(twin, tuple)
        assert isinstance(twin, torchlink.NamedTuple)
        first, count = twin
        assert first is twin.first is twin["first"] is twin[0] is twin[-2]
        assert (first.tolist(), count, twin.count, twin[1:]) == ([1], 5, 5, (5,))
        assert list(twin._asdict()) == list(twin._fields) == ["first", "count"]
    assert typed.method("bump")(result).count == 6
    with pytest.raises(KeyError, match="'first', 'count', got 'other'"):
        result["other"]
    with pytest.raises(AttributeError, match="other"):
        _ = result.other


def test_a_named_tuple_prints_and_compares():
    result = round_trip(Pair("a", None))
    assert repr(result) == "(first='a', count=None)"
    assert result == ("a", None)


def test_emoji_and_nul_are_unchanged_in_values_keys_and_errors(typed):
    text = "🙂\0é"
    assert round_trip({text: text}) == {text: text}
    assert typed.method("greet")(text) == text
    with pytest.raises(torchlink.Error) as caught:
        typed.method("greet")("!" + text)
    first_line, *traceback = str(caught.value).splitlines()
    assert first_line.endswith("!" + text)
    assert any("raise ValueError" in line for line in traceback)


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ({1, 2}, TypeError, "got set"),
        ([object()], TypeError, "got object"),
        (Record, TypeError, "got type"),
        (np.ndarray, TypeError, "got type"),
        ({1.5: 1}, TypeError, "float"),
        ({(1,): 1}, TypeError, "tuple"),
        (-(2**63) - 1, ValueError, "64 bits"),
        (np.uint64(2**63), ValueError, "64 bits"),
        (np.datetime64(1, "ns"), TypeError, "datetime64"),
        (np.timedelta64(1, "ns"), TypeError, "timedelta64"),
        ("\ud800", UnicodeEncodeError, "surrogate"),
    ],
    ids=lambda item: type(item).__name__,
)
def test_other_objects_are_refused(value, error, message):
    with pytest.raises(error, match=message):
        torchlink.dumps(value)


def test_nesting_has_a_limit():
    nested = 1
    for _ in range(100):
        nested = [nested]
    assert round_trip(nested) == nested
    loop = Record(None, 0)
    loop.first = {"again": [loop]}
    for value in [nested], loop:
        with pytest.raises(ValueError, match="100"):
            torchlink.dumps(value)
    with pytest.raises(ValueError, match="100"):
        torchlink.loads(bytes.fromhex("41 00 00 00 01") * 100_000 + b"\0")


def test_a_list_may_shrink_while_it_is_read():
    class Clearing:
        def __dlpack__(self, **settings):
            items.clear()
            return np.ones(1).__dlpack__(**settings)

    items = [Clearing(), [1], [2]]
    assert len(round_trip(items)) == 1


SAMPLE = torchlink.dumps({"a": Pair(np.ones((2, 2), np.float16), "text"), 2: [None, 1.5]})


def test_truncated_and_oversized_data_is_refused():
    huge = bytes.fromhex("01 06 02 7f ff ff ff 7f ff ff ff")
    for data in [*(SAMPLE[:size] for size in range(len(SAMPLE))), SAMPLE + b"\0", huge]:
        with pytest.raises(ValueError, match=r"\w"):
            torchlink.loads(data)


@given(strategies.integers(0, len(SAMPLE) - 1), strategies.integers(0, 255))
def test_damaged_data_raises_or_reads_as_a_value_of_that_size(position, byte):
    data = bytearray(SAMPLE)
    data[position] = byte
    with contextlib.suppress(ValueError, TypeError):
        assert len(torchlink.dumps(torchlink.loads(data))) == len(data)


def test_loads_takes_any_bytes_and_keeps_none():
    data = bytearray(torchlink.dumps(np.uint8([1, 2])))
    tensor = torchlink.loads(memoryview(data))
    data.clear()
    assert tensor.tolist() == [1, 2]
    with pytest.raises(TypeError, match="bytes-like object, got str"):
        torchlink.loads("00")
