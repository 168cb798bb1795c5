"""Memory that crosses to and from NumPy and other buffers."""

import array
import ctypes
import gc
import io
import mmap
import weakref

import numpy as np
import pytest
import torchlink
from hypothesis import given
from support import address, arrays, same_bits


def read_only(values):
    values.flags.writeable = False
    return values


def misaligned():
    values = np.zeros(4 * 6 + 1, np.uint8)[1:].view(np.float32).reshape(2, 3)
    values[:] = [[0, 1, 2], [3, 4, 5]]
    return values


def packed_field():
    records = np.zeros(3, [("value", "f4"), ("flag", "u1")])
    records["value"] = [1, 2, 3]
    return records["value"]


@given(arrays())
def test_any_layout_is_shared_both_ways(source):
    for tensor in torchlink.asarray(source), torchlink.from_dlpack(source):
        assert (tensor.shape, tensor.dtype) == (source.shape, source.dtype.name)
        for back in np.asarray(tensor), np.from_dlpack(tensor):
            same_bits(back, source)
            if source.size:
                assert address(back) == address(source)
                assert back.flags.writeable == source.flags.writeable
                moving = [dim for dim, size in enumerate(source.shape) if size > 1]
                assert [back.strides[d] for d in moving] == [source.strides[d] for d in moving]


@given(arrays(irregular=True))
def test_any_array_is_copied_rightly(source):
    tensor = torchlink.tensor(source)
    same_bits(tensor, source)
    assert not tensor.is_read_only
    assert not np.shares_memory(np.asarray(tensor), source)
    same_bits(torchlink.loads(torchlink.dumps(source)), source)


@given(arrays(irregular=True))
def test_tolist_gives_logical_order(source):
    assert repr(torchlink.tensor(source).tolist()) == repr(source.tolist())


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (np.arange(6, dtype=np.float32).reshape(2, 3)[:, ::-1], "negative stride"),
        (np.arange(6, dtype=np.dtype("f4").newbyteorder()), "byte order"),
        (misaligned(), "misaligned"),
        (packed_field(), "misaligned"),
    ],
)
def test_what_cannot_be_shared_is_refused_by_asarray_and_copied_by_a_call(source, reason, typed):
    with pytest.raises(ValueError, match=f"{reason}.*torchlink.tensor"):
        torchlink.asarray(source)
    assert typed(source).tolist() == (source * 2).tolist()


def test_from_dlpack_refuses_a_negative_stride():
    with pytest.raises(ValueError, match="negative stride"):
        torchlink.from_dlpack(np.arange(3)[::-1])


def test_writes_show_on_both_sides():
    source = np.zeros((2, 3), np.int32)
    tensor = torchlink.asarray(source.T)
    tensor[2, 1] = 7
    source[0, 1] = 5
    assert source[1, 2] == 7
    assert tensor.tolist() == [[0, 0], [5, 0], [0, 7]]
    assert torchlink.asarray(tensor) is tensor


@pytest.mark.parametrize(
    ("source", "dtype", "values"),
    [
        (b"\x01\xff", "uint8", [1, 255]),
        (bytearray(b"\x02"), "uint8", [2]),
        (array.array("d", [1.5]), "float64", [1.5]),
        (array.array("q", [-3]), "int64", [-3]),
        ((ctypes.c_int16 * 2 * 2)((1, 2), (3, 4)), "int16", [[1, 2], [3, 4]]),
        (ctypes.c_float(2.5), "float32", 2.5),
        (memoryview(b"abcd")[::2], "uint8", [97, 99]),
        (np.float16(0.5), "float16", 0.5),
    ],
)
def test_other_buffers(source, dtype, values):
    for tensor in torchlink.asarray(source), torchlink.tensor(source):
        assert (tensor.dtype, tensor.tolist()) == (dtype, values)


def test_an_object_that_only_has_an_array_method():
    class Column:
        def __array__(self, dtype=None, copy=None):
            return np.array([1, 2], np.int16)

    assert torchlink.tensor(Column()).tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["uint16", "uint64", "longdouble", "O", "U3", "M8[s]", "i4,f4"])
def test_other_dtypes_are_refused_by_name(dtype):
    source = np.zeros(2, dtype)
    for convert in torchlink.asarray, torchlink.tensor, torchlink.dumps:
        with pytest.raises(TypeError) as caught:
            convert(source)
        assert str(source.dtype) in str(caught.value).split("got")[1]


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_numpy_is_told_of_a_dtype_that_it_lacks(dtype):
    tensor = torchlink.tensor([1.5, -2], dtype)
    for convert in np.asarray, np.array, np.sin, lambda item: np.array([item, item]):
        with pytest.raises(TypeError, match=f"{dtype}.*float32"):
            convert(tensor)
    assert tensor.tolist() == [1.5, -2]


def test_numpy_is_told_of_an_undefined_tensor():
    with pytest.raises(ValueError, match="undefined"):
        np.asarray(torchlink.Tensor.undefined())


def test_int64_is_numpys_own_int64():
    assert np.asarray(torchlink.arange(0, 2)).dtype.type is np.int64


@pytest.mark.parametrize("share", [torchlink.asarray, torchlink.from_dlpack])
def test_read_only_stays_so_through_every_view(share):
    source = read_only(np.arange(6.0).reshape(2, 3))
    view = share(source).transpose(0, 1)[1:]
    assert view.is_read_only
    assert memoryview(view).readonly
    assert not np.asarray(view).flags.writeable
    assert not np.from_dlpack(view).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 9
    with pytest.raises(ValueError, match="read-only"):
        view += 1
    with pytest.raises(ValueError, match="read-only"):
        view.copy_from(9)
    with pytest.raises(BufferError, match="read-only"):
        view.__dlpack__()
    with pytest.raises(TypeError):
        io.BytesIO(bytes(48)).readinto(share(source))
    assert source.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert not view.copy().is_read_only


def test_a_model_that_changes_its_input_never_writes_read_only_memory(typed, tmp_path):
    (tmp_path / "values").write_bytes(np.ones(4, np.float32).tobytes())
    with (tmp_path / "values").open("rb") as file:
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    for source in np.frombuffer(pages, np.float32), read_only(np.ones(4, np.float32)):
        assert typed.method("double_in_place")(source).tolist() == [3] * 4
        assert source.tolist() == [1] * 4


def test_a_consumer_of_plain_bytes_never_misreads_a_strided_tensor():
    tensor = torchlink.arange(0, 6, dtype="uint8").reshape(2, 3)
    sink = io.BytesIO()
    sink.write(tensor)
    assert sink.getvalue() == bytes(range(6))
    with pytest.raises(BufferError, match="contiguous"):
        sink.write(tensor.transpose(0, 1))
    assert bytes(tensor.transpose(0, 1)) == bytes([0, 3, 1, 4, 2, 5])


@pytest.mark.parametrize(("layout", "rank"), [("channels_last", 4), ("channels_last_3d", 5)])
def test_memory_formats(layout, rank):
    pixels = np.arange(np.prod(range(2, 2 + rank)), dtype=np.float32).reshape(range(2, 2 + rank))
    source = np.moveaxis(pixels, -1, 1)
    tensor = torchlink.asarray(source)
    assert tensor.memory_format == layout
    assert tensor.strides == tuple(step // 4 for step in source.strides)
    assert tensor.tolist() == source.tolist()
    assert torchlink.tensor(source).memory_format == layout
    assert tensor.contiguous().memory_format is torchlink.contiguous
    assert np.asarray(torchlink.zeros(source.shape, memory_format=layout)).strides == source.strides


@pytest.mark.parametrize("share", [torchlink.asarray, torchlink.from_dlpack])
@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, memoryview, lambda view: view])
def test_a_view_keeps_its_owner_alive_and_no_longer(share, export):
    source = np.arange(1000)
    owner = weakref.ref(source)
    view = export(share(source)[998:])
    del source
    gc.collect()
    assert owner() is not None
    assert view.tolist() == [998, 999]
    del view
    assert owner() is None


def test_a_shared_bytearray_cannot_move():
    source = bytearray(4)
    tensor = torchlink.asarray(source)
    with pytest.raises(BufferError):
        source.extend(bytes(1000))
    del tensor
    source.extend(bytes(1000))


def test_dlpack_before_version_1_and_capsules():
    class Old:
        def __init__(self, inner):
            self.inner = inner

        def __dlpack__(self, stream=None):
            return self.inner.__dlpack__()

    source = np.arange(3.0)
    assert address(torchlink.asarray(Old(source))) == address(source)
    assert np.from_dlpack(Old(torchlink.tensor(source))).tolist() == [0, 1, 2]
    capsule = source.__dlpack__()
    assert torchlink.from_dlpack(capsule).tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match="not been used"):
        torchlink.from_dlpack(capsule)


def test_dlpack_keywords():
    tensor = torchlink.ones(3)
    assert tensor.__dlpack_device__() == (1, 0)
    assert address(np.from_dlpack(tensor, copy=True)) != address(tensor)
    assert address(np.from_dlpack(tensor, device="cpu", copy=False)) == address(tensor)
    with pytest.raises(BufferError, match="CPU"):
        tensor.__dlpack__(dl_device=(2, 0))


def test_an_unused_capsule_frees_its_memory():
    source = np.ones(3)
    owner = weakref.ref(source)
    capsules = [torchlink.asarray(source).__dlpack__(max_version=v) for v in (None, (1, 0))]
    del source, capsules
    assert owner() is None
