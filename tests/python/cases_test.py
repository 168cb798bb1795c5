"""Runs the shared cases (tests/cases/README.md) in a process that has not imported torch."""

import re
import sys

import numpy as np
import pytest
import torchlink
from support import CASES

ERRORS = {
    "invalid_argument": ValueError,
    "wrong_type": TypeError,
    "out_of_range": IndexError,
    "missing_key": KeyError,
    "invalid_state": ValueError,
    "file_not_found": FileNotFoundError,
    "io": OSError,
    "model": torchlink.Error,
    "timeout": TimeoutError,
    "out_of_memory": MemoryError,
}


def each_case(*kinds):
    files = sorted(file for kind in kinds for file in CASES.glob(f"*/*.{kind}"))
    assert files, f"no {kinds} cases in {CASES}"
    return pytest.mark.parametrize(
        "file", files, ids=lambda file: f"{file.parent.name}/{file.name}"
    )


@pytest.fixture(autouse=True)
def without_torch():
    yield
    assert "torch" not in sys.modules


def numbers_of(tensor):
    if tensor.dtype.startswith("complex"):
        return np.asarray(tensor).astype(np.complex128).reshape(-1).view(np.float64)
    return np.asarray(tensor.to(torchlink.float64))


def assert_close(actual, expected, tolerance):
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    limit = tolerance * np.abs(expected[finite]).max(initial=0)
    assert np.abs(actual[finite] - expected[finite]).max(initial=0) <= limit


def assert_matches(actual, expected, tolerance):
    if isinstance(expected, torchlink.NamedTuple):
        assert actual._fields == expected._fields
    else:
        assert type(actual) is type(expected)
    match expected:
        case torchlink.Tensor(is_defined=False):
            assert not actual.is_defined
        case torchlink.Tensor():
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            if "float" in expected.dtype or "complex" in expected.dtype:
                assert_close(numbers_of(actual), numbers_of(expected), tolerance)
            else:
                np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected))
        case dict():
            assert list(actual) == list(expected)
            assert_matches(list(actual.values()), list(expected.values()), tolerance)
        case list() | tuple():
            for one, other in zip(actual, expected, strict=True):
                assert_matches(one, other, tolerance)
        case float():
            assert_close(np.array([actual]), np.array([expected]), tolerance)
        case _:
            assert actual == expected


def check(outcome, tolerance, function, /, *args, **kwargs):
    if "error" not in outcome:
        assert_matches(function(*args, **kwargs), outcome["expect"], tolerance)
        return
    with pytest.raises(ERRORS[outcome["error"]]) as caught:
        function(*args, **kwargs)
    assert caught.type is ERRORS[outcome["error"]]
    first_line = caught.value.args[-1].splitlines()[0]
    for text in outcome["contains"]:
        assert text in first_line


@pytest.mark.parametrize("optimize", [True, False], ids=["optimized", "plain"])
@each_case("model")
def test_model(file, optimize):
    case = torchlink.loads(file.read_bytes())
    options = {**case["options"], "optimize": optimize}
    model = torchlink.Module.load(file.parent / case["file"], **options)
    if case["method"] is not None:
        model = model.method(case["method"])
    for call in case["calls"]:
        check(call, case["tolerance"], model, *call["args"], **call["kwargs"])


@each_case("refusal")
def test_refusal(file):
    case = torchlink.loads(file.read_bytes())
    check(case, 0, torchlink.Module.load, file.parent / case["file"], **case["options"])


@each_case("operation")
def test_operation(file):
    case = torchlink.loads(file.read_bytes())
    name = re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), case["op"])
    check(case, case["tolerance"], getattr(torchlink.Tensor, name), *case["args"])


def test_encoding_each_case_again_gives_the_bytes_of_the_independent_writer():
    files = [
        file for kind in ("model", "refusal", "operation") for file in CASES.glob(f"*/*.{kind}")
    ]
    assert files
    for file in files:
        data = file.read_bytes()
        assert torchlink.dumps(torchlink.loads(data)) == data, file
