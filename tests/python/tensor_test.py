"""Tensor as a Python object."""

import copy
import pickle

import numpy as np
import pytest
import torchlink
from hypothesis import given
from support import arrays, same_bits
from torchlink import Tensor


def test_descriptions_are_properties():
    tensor = torchlink.zeros((2, 3), np.int16).transpose(0, 1)
    assert (tensor.shape, tensor.strides, tensor.ndim) == ((3, 2), (1, 3), 2)
    assert (tensor.device, tensor.is_defined, tensor.is_read_only) == ("cpu", True, False)
    assert tensor.dtype is torchlink.int16
    assert tensor.memory_format is torchlink.strided
    assert repr(tensor.dtype) == "torchlink.int16"
    assert pickle.loads(pickle.dumps(tensor.dtype)) is torchlink.int16
    assert np.zeros(1, tensor.dtype).dtype == np.int16
    with pytest.raises(AttributeError):
        tensor.shape = (6,)


@pytest.mark.parametrize("dtype", ["float64", np.float64, np.dtype("f8"), float, torchlink.float64])
def test_ways_to_name_a_dtype(dtype):
    assert torchlink.tensor([1], dtype=dtype).dtype is torchlink.float64


@pytest.mark.parametrize(
    ("data", "dtype", "values"),
    [
        (True, "bool", True),
        ([True, 2], "int64", [1, 2]),
        ([[1.5, 2], (3, 4)], "float32", [[1.5, 2], [3, 4]]),
        ([], "float32", []),
        (range(3), "int64", [0, 1, 2]),
        ([np.int8(1), np.bool_(True)], "int64", [1, 1]),
        ([np.ones(2, np.float32), torchlink.zeros(2)], "float32", [[1, 1], [0, 0]]),
        ([1j, 2], "complex128", [1j, 2]),
    ],
)
def test_nested_lists(data, dtype, values):
    tensor = torchlink.tensor(data)
    assert (tensor.dtype, tensor.tolist()) == (dtype, values)


def test_lists_keep_every_digit_of_the_dtype_asked_for():
    assert torchlink.tensor([0.1], "float64").item() == 0.1
    assert torchlink.tensor([2**62 + 1]).item() == 2**62 + 1


def test_keywords_and_spread_sizes():
    tensor = torchlink.arange(start=0, stop=24).reshape(2, 3, 4)
    assert tensor.flatten(end_dim=1).shape == (6, 4)
    assert tensor.sum(keepdim=True, dim=np.int64(1)).shape == (2, 1, 4)
    assert tensor.permute(2, 0, 1).shape == tensor.permute(dims=[2, 0, 1]).shape == (4, 2, 3)
    assert tensor.reshape(-1).shape == tensor.reshape(np.array([24])).shape == (24,)
    assert torchlink.where([True, False], if_true=1, if_false=2).tolist() == [1, 2]
    assert torchlink.cat([np.ones(1, np.float32), torchlink.zeros(1)]).tolist() == [1, 0]


def test_length_and_iteration():
    tensor = torchlink.arange(0, 6).reshape(3, 2)
    assert len(tensor) == 3
    assert [row.tolist() for row in tensor] == [[0, 1], [2, 3], [4, 5]]
    assert [int(item) for item in reversed(tensor[0])] == [1, 0]
    assert 3 in tensor[1]
    assert list(torchlink.zeros((0, 2))) == []
    for use in len, iter:
        with pytest.raises(TypeError, match="rank 0"):
            use(torchlink.tensor(1))


def test_numbers():
    assert bool(torchlink.tensor([[0.5]])) is True
    assert bool(torchlink.tensor(0)) is False
    assert int(torchlink.tensor([-2.7])) == -2
    assert float(torchlink.tensor(3)) == 3.0
    assert complex(torchlink.tensor(1j)) == 1j
    assert "abc"[torchlink.tensor(1)] == "b"
    assert f"{torchlink.tensor(0.25):.1%}" == "25.0%"
    for use in bool, int, float, Tensor.item:
        with pytest.raises(ValueError, match=r"one element.*2"):
            use(torchlink.ones(2))
    with pytest.raises(TypeError, match="float32"):
        "abc"[torchlink.tensor(1.0)]


def test_assignment():
    tensor = torchlink.zeros((2, 3), "float64")
    tensor[0] = [0.1, 2, 3]
    tensor[1, ::2] = np.array([4, 6])
    tensor[tensor == 0] = -5
    tensor[np.array([0]), np.int32(1)] += 10
    assert tensor.tolist() == [[0.1, 12, 3], [4, -5, 6]]
    assert tensor[[]].shape == (0, 3)


def test_operators_in_place_write_shared_memory():
    source = np.array([2.0, 4.0], np.float32)
    tensor = original = torchlink.asarray(source)
    tensor += 1
    tensor *= np.array([2.0, 1.0])
    tensor -= 2
    tensor **= 2
    tensor /= 2
    assert tensor is original
    assert source.tolist() == [8, 4.5]
    with pytest.raises(ValueError, match="2, 2"):
        tensor += torchlink.ones((2, 2))
    counts = torchlink.arange(0, 2)
    with pytest.raises(TypeError, match=r"int64.*float32"):
        counts /= 2


def test_numpy_computes_on_tensors():
    tensor = torchlink.tensor([1.0, 4.0])
    total = original = np.ones(2, np.float32)
    total += tensor
    assert total is original
    assert total.tolist() == [2, 5]
    assert np.sqrt(tensor).tolist() == [1, 2]
    assert np.add.reduce(tensor) == np.sum(tensor, axis=0) == 5
    assert np.concatenate([tensor, tensor]).tolist() == [1, 4, 1, 4]
    np.negative(total, out=tensor)
    assert tensor.tolist() == [-2, -5]


def test_an_unrelated_operand_gets_its_turn():
    class Unit:
        def __rmul__(self, other):
            return "mine"

    tensor = torchlink.ones(2)
    assert tensor * Unit() == "mine"
    assert (tensor == None) is False  # noqa: E711
    assert tensor != "text"
    assert {tensor: 1}[tensor] == 1
    with pytest.raises(TypeError, match="unsupported operand"):
        tensor + "text"


@given(arrays())
def test_pickles_and_copies(source):
    tensor = torchlink.asarray(source)
    twins = [copy.copy(tensor), copy.deepcopy(tensor), pickle.loads(pickle.dumps(tensor))]
    for twin in [*twins, Tensor.from_byte_array(tensor.to_byte_array())]:
        same_bits(twin, source)
        assert not np.shares_memory(np.asarray(twin), source)


def test_repr():
    text = repr(torchlink.tensor([[1.5, 2]], "float16"))
    assert "1.5" in text
    assert "float16" in text
    assert f"{torchlink.ones(2)}" == str(torchlink.ones(2)) == repr(torchlink.ones(2))
    assert len(repr(torchlink.zeros((500, 500)))) < 2000


def test_an_undefined_tensor_travels_and_prints():
    tensor = Tensor.undefined()
    assert "undefined" in repr(tensor)
    for twin in tensor, copy.deepcopy(tensor), pickle.loads(pickle.dumps(tensor)):
        assert twin.is_defined is False


@pytest.mark.parametrize(
    "use",
    [
        *(len, iter, bool, int, abs, memoryview, torchlink.tensor, np.from_dlpack),
        *(Tensor.tolist, Tensor.item, Tensor.sum, Tensor.shape.__get__, Tensor.dtype.__get__),
        lambda tensor: tensor[0],
        lambda tensor: tensor + 1,
        lambda tensor: torchlink.ones(1) @ tensor,
        lambda tensor: torchlink.ones(1)[tensor],
    ],
)
def test_every_other_use_of_an_undefined_tensor_raises(use):
    with pytest.raises(ValueError, match="undefined"):
        use(Tensor.undefined())


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("torchlink.tensor([[1], [2, 3]])", ValueError, "1.*2|2.*1"),
        ("torchlink.tensor(['a'])", TypeError, "str"),
        ("torchlink.tensor(None)", TypeError, "None"),
        ("torchlink.tensor(object())", TypeError, "got object"),
        ("torchlink.tensor(2**64)", ValueError, "64 bits"),
        ("torchlink.tensor([300], 'uint8')", ValueError, "300"),
        ("torchlink.tensor([1], 'float128')", TypeError, "'dtype'.*float128"),
        ("torchlink.tensor([1], np.uint16)", TypeError, "uint16"),
        ("torchlink.zeros(2, 3)", TypeError, "zeros: argument 'dtype': expected a dtype, got int"),
        ("torchlink.zeros([2.0])", TypeError, "'shape': expected an integer, got float"),
        ("torchlink.zeros(None)", TypeError, "'shape'.*got None"),
        ("torchlink.zeros(2, memory_format=1)", TypeError, "'memory_format'"),
        ("torchlink.zeros(2**58)", MemoryError, "."),
        ("torchlink.from_dlpack([1])", TypeError, "__dlpack__, got list"),
        ("torchlink.cat(x)", TypeError, "'tensors': expected a list"),
        ("torchlink.cat([x, None])", TypeError, "got None"),
        ("x.matmul(None)", TypeError, "matmul: argument 'other'.*got None"),
        ("x.sum(2**40)", IndexError, "'dim'"),
        ("x.sum(keepdim='no')", TypeError, "'keepdim'"),
        ("x.to_device('cuda:99')", torchlink.Error, "cuda"),
        ("x.expand(2**59, 2).tolist()", MemoryError, ""),
        ("x[2]", IndexError, "2"),
        ("x[2**70]", IndexError, "."),
        ("x[0, 0]", IndexError, "."),
        ("x[0.5]", TypeError, "got float"),
        ("x['a']", TypeError, "got str"),
        ("x[::-1]", ValueError, "step"),
        ("x[0.5:]", TypeError, "float"),
        ("x[0] = None", TypeError, "None"),
        ("del x[0]", TypeError, "deleted"),
        ("x + torchlink.ones(3)", ValueError, "2.*3"),
        ("torchlink.Tensor()", TypeError, "cannot create"),
        ("torchlink.Module.__new__(torchlink.Module)", TypeError, "."),
        ("torchlink.Tensor.sum(None)", TypeError, "None"),
        ("class Mine(torchlink.Tensor): pass", TypeError, "base type"),
    ],
)
def test_bad_input(statement, error, message):
    with pytest.raises(error, match=message or None):
        exec(statement, {"torchlink": torchlink, "np": np, "x": torchlink.ones(2)})
