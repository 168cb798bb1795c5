"""Loading and calling models."""

import concurrent.futures
import errno
import gzip
import io
import os
import shutil
import sys
import threading

import numpy as np
import pytest
import torchlink
from support import CASES, run_child
from torchlink import Module

MLP = CASES / "basics/mlp.pt2"
X = np.random.default_rng(0).standard_normal((5, 64), np.float32)


class Trickle:
    """Gives fewer bytes than it is asked for, and cannot seek."""

    def __init__(self, data):
        self.stream = io.BytesIO(data)

    def read(self, size):
        return self.stream.read(min(size, 999))


@pytest.mark.parametrize(
    "source",
    [
        str,
        lambda path: path.read_bytes(),
        lambda path: bytearray(path.read_bytes()),
        lambda path: np.fromfile(path, np.uint8),
        lambda path: io.BytesIO(path.read_bytes()),
        lambda path: gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(path.read_bytes(), 1))),
        lambda path: Trickle(path.read_bytes()),
    ],
)
@pytest.mark.parametrize("name", ["mlp.pt2", "mlp.pt"])
def test_every_source(source, name, mlp):
    model = Module.load(source(MLP.with_name(name)), threads=np.int64(1))
    np.testing.assert_allclose(model(X), mlp(X), atol=1e-6)


def test_a_stream_is_left_open():
    with MLP.open("rb") as stream:
        Module.load(stream)
        assert stream.read() == b""


def test_the_source_is_not_needed_after_loading(tmp_path, mlp):
    path = shutil.copy(MLP, tmp_path / "🙂 é.pt2")
    data = bytearray(MLP.read_bytes())
    models = [Module.load(path), Module.load(data)]
    path.write_bytes(bytes(len(data)))
    path.unlink()
    data[:] = bytes(len(data))
    data.clear()
    for model in models:
        assert model(X).tolist() == mlp(X).tolist()


def test_a_streams_own_exception_passes_through():
    failure = ConnectionResetError("gone")

    class Broken:
        def read(self, size):
            raise failure

    with pytest.raises(ConnectionResetError) as caught:
        Module.load(Broken())
    assert caught.value is failure


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        (None, {}, TypeError, "path, bytes or a binary stream, got NoneType"),
        (io.StringIO("text"), {}, TypeError, "binary stream.*got str"),
        ("a\0b", {}, ValueError, "null"),
        (b"", {}, torchlink.Error, "empty"),
        (MLP, {"thread": 1}, TypeError, "thread"),
        (MLP, {"threads": "two"}, TypeError, "threads"),
        (MLP, {"threads": -1}, ValueError, "threads"),
        (MLP, {"device": "cuda:99"}, torchlink.Error, "cuda"),
    ],
)
def test_bad_loads(source, options, error, message):
    with pytest.raises(error, match=message):
        Module.load(source, **options)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="🙂") as caught:
        Module.load(tmp_path / "🙂.pt2")
    assert caught.value.errno == errno.ENOENT


def test_the_signature(masked):
    signature = masked.signature()
    values, mask = signature.inputs
    assert (values.name, values.type, values.shape) == ("values", "Tensor", (-1, -1))
    assert (values.dtype, mask.dtype) == (torchlink.float32, torchlink.int64)
    assert mask.size_names == ["batch", "seq"]
    assert [item.name for item in signature.output.items] == ["kept", "total"]
    assert (signature.output.dtype, signature.output.shape) == (None, None)
    assert (signature.ranges["batch"][1], signature.ranges["seq"][1]) == (None, 512)
    for described in masked, signature, mask:
        assert "[batch, seq]" in repr(described)


def test_methods_and_extra_files(typed):
    assert {"forward", "greet"} <= set(typed.method_names())
    assert sorted(typed.extra_file_names()) == ["empty", "labels.txt"]
    assert typed.extra_file("labels.txt") == b"cat\ndog\n"
    assert typed.extra_file(name="empty") == b""
    for look_up in typed.method, typed.extra_file:
        with pytest.raises(KeyError, match="absent"):
            look_up("absent")


def test_the_process_is_described():
    assert torchlink.devices()[0] == "cpu"
    assert torchlink.torch_version().startswith("2.")


def test_a_list_takes_the_inputs_dtype_and_a_float64_array_is_refused(masked):
    assert masked([[1.5, 2]], [[1, 1]])["total"].tolist() == [3.5]
    with pytest.raises(TypeError, match=r"'values'.*float64.*float32"):
        masked(np.ones((1, 2)), [[1, 1]])


def test_an_argument_that_cannot_be_converted_is_named(masked):
    with pytest.raises(TypeError, match=r"argument 1: .*got set"):
        masked(X, {1})
    with pytest.raises(TypeError, match=r"argument 'mask': .*uint32"):
        masked(X, mask=np.ones(1, np.uint32))


@pytest.mark.parametrize(
    ("file", "method", "shapes"),
    [
        ("basics/mlp.pt2", None, {"x": (5, 64)}),
        ("basics/mlp.pt", None, {"x": (5, 64)}),
        ("scripts/typed.pt", "flat", {"x": (2, 3, 4, 5)}),
        ("compiled/masked.pt2", None, {"arg0": (3, 4), "arg1": (3, 3, 2, 2), "mask": (4, 1)}),
    ],
)
@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
        lambda x: np.broadcast_to(x[:1], x.shape),
        lambda x: np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1),
    ],
    ids=["fortran", "sliced", "expanded", "channels_last"],
)
def test_a_strided_input_gives_the_numbers_of_its_contiguous_copy(file, method, shapes, layout):
    model = Module.load(CASES / file, allow_native_code=True)
    model = model.method(method) if method else model
    random = np.random.default_rng(0)
    inputs = {name: layout(random.random(shape, np.float32)) for name, shape in shapes.items()}
    results = model(**inputs), model(**{name: x.copy() for name, x in inputs.items()})
    strided, dense = (each["scores"] if isinstance(each, dict) else each for each in results)
    np.testing.assert_allclose(strided, dense, atol=1e-6)


def test_a_writable_input_is_shared_with_the_model(typed):
    values = np.ones(2, np.float32)
    typed.method("double_in_place")(values)
    assert values.tolist() == [2, 2]


def test_outputs_and_later_calls_do_not_touch_each_other(mlp):
    kept = np.asarray(mlp(X))
    expected = kept.copy()
    mlp(-X)
    assert kept.tolist() == expected.tolist()
    weights = Module.load(CASES / "scripts/weights.pt")
    table, (row,) = weights()
    table[:] = row[:] = -1
    assert weights()[0].tolist() == [[0, 1, 2], [3, 4, 5]]


def test_threads_share_a_module(mlp):
    inputs = [np.tile(X * seed, (1 + seed * 10, 1)) for seed in range(16)]
    expected = [np.asarray(mlp(x)) for x in inputs]

    def work(index):
        for _ in range(30):
            np.testing.assert_allclose(mlp(inputs[index]), expected[index], atol=1e-4)
            with pytest.raises(ValueError, match="63"):
                mlp(inputs[index][:, :63])

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))


def test_calls_of_a_stateful_model_take_turns():
    counter = Module.load(CASES / "scripts/counter.pt")
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: counter(np.ones(2, np.float32)), range(400)))
    assert sorted((calls, total[0].item()) for calls, total, _ in results) == [
        (count, count) for count in range(1, 401)
    ]


def lets_another_thread_run(action, tries):
    """With no forced switches, the other thread runs only if the action releases the GIL."""
    ran = []
    gate = threading.Lock()
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        for _ in range(tries):
            action()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_gil_is_released_for_calls_loads_and_large_work_only(mlp):
    small, large = torchlink.ones(4), torchlink.ones((1000, 1000))
    data = MLP.read_bytes()
    for action in [
        lambda: mlp(X),
        lambda: Module.load(data),
        lambda: large + 1,
        lambda: torchlink.dumps(large),
        lambda: torchlink.zeros(10**6),
        large.sum,
    ]:
        assert lets_another_thread_run(action, 100_000)
    for action in [
        lambda: (small + small).sum().item(),
        lambda: torchlink.tensor(X).tolist(),
        lambda: (large.shape, large[1], large.transpose(0, 1), memoryview(large)),
    ]:
        assert not lets_another_thread_run(action, 2000)


@pytest.mark.parametrize("name", ["shift", "nms"])
def test_custom_operators_work_once_their_library_is_loaded(name):
    if name == "shift":
        library = os.environ["TORCHLINK_TEST_OPERATORS"]
    else:
        library = (CASES / "custom/torchvision-library").read_text()
    run_child(f"""
        torchlink.load_library({library!r})
        args, expected = torchlink.loads((CASES / "custom/{name}.call").read_bytes())
        for file in "{name}.pt2", "{name}.pt":
            assert torchlink.Module.load(CASES / "custom" / file)(*args).allclose(expected)
        assert "torch" not in sys.modules
    """)
