"""Leaks, and tensors past 2^31 and 2^32 bytes."""

import contextlib
import gc
import io
import pickle
import sys

import numpy as np
import pytest
import torchlink
from support import CASES, run_child


def test_no_path_leaks_a_reference_or_an_object(masked, typed):
    values, mask = np.ones((2, 3), np.float32), np.ones((2, 3), np.int64)
    text, number, tensor = "text " * 3, 2**40 + len(values), torchlink.ones((2, 3))
    shape, data = [2, 3], torchlink.dumps([text, values])
    actions = [
        lambda: masked(values, mask=mask),
        lambda: masked(values, mask[:, :1]),
        lambda: masked(values, mask=[text, object()]),
        lambda: masked.signature().inputs[0].size_names,
        lambda: typed.method("greet")("!" + text),
        lambda: torchlink.Module.load(io.BytesIO(data)),
        lambda: torchlink.Module.load(data),
        lambda: torchlink.loads(torchlink.dumps({text: (number, values[::-1], np.int8(1), None)})),
        lambda: torchlink.loads(data),
        lambda: torchlink.asarray(values[::-1]),
        lambda: np.from_dlpack(torchlink.from_dlpack(values)),
        lambda: np.asarray(torchlink.asarray(values)),
        lambda: np.asarray(tensor.to(torchlink.bfloat16)),
        lambda: torchlink.zeros(shape, np.float32).reshape(3, 2).tolist(),
        lambda: (tensor.shape, tensor.dtype, tensor.topk(1).values, repr(tensor), list(tensor)),
        lambda: (values + tensor, tensor == text, tensor[mask, 1:, None], float(tensor[0, 0])),
        lambda: tensor.__iadd__(values),
        lambda: tensor.sum(text),
        lambda: (masked.stats().latency(50), masked.profile(values, mask=mask).operators),
        lambda: pickle.loads(pickle.dumps(tensor)),
    ]
    watched = [values, mask, text, number, tensor, shape, data, masked, torchlink.float32]

    def measure(repeats):
        for action in actions * repeats:
            with contextlib.suppress(TypeError, ValueError, torchlink.Error):
                action()
        gc.collect()
        return [sys.getrefcount(item) for item in watched], sys.getallocatedblocks()

    references, blocks = measure(50)
    later_references, later_blocks = measure(500)
    assert later_references == references
    assert later_blocks - blocks < 250


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_resident_memory_stays_flat():
    run_child("""
        model = torchlink.Module.load(CASES / "basics/mlp.pt2")
        rows = np.ones((64, 64), np.float32)
        sizes = np.random.default_rng(0)

        def resident_after(cycles):
            for cycle in range(cycles):
                memoryview(torchlink.asarray(rows))
                if cycle % 100 == 0:
                    model(rows[: sizes.integers(64)])
                if cycle % 1000 == 0:
                    thread = threading.Thread(target=model, args=[rows])
                    thread.start()
                    thread.join()
                    try:
                        model(rows[:, :3])
                    except ValueError:
                        pass
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

        before = resident_after(50_000)
        growth = resident_after(1_000_000) - before
        assert growth < 4 << 20, growth
    """)


@pytest.mark.parametrize("size", [2**31 + 5, 2**32 + 5])
def test_a_huge_tensor_is_shared_run_and_read_in_slices(size, typed):
    source = np.zeros(size, np.uint8)  # Its pages cost nothing until they are written.
    tensor = torchlink.asarray(source)
    tensor[-3:] = [1, 2, 3]
    assert (len(tensor), tensor.numel(), memoryview(tensor).nbytes) == (size, size, size)
    result = typed.method("flat")(source)
    assert result.shape == (size,)
    assert result[size - 4 :].tolist() == source[-4:].tolist() == [0, 1, 2, 3]
    assert np.from_dlpack(result)[size - 2] == 2


def test_a_huge_tensor_is_created_and_saved(tmp_path):
    size = 2**32 + 5
    tensor = torchlink.zeros(size, torchlink.uint8)
    tensor[2**31], tensor[-1] = 7, 9
    path = tmp_path / "huge.npy"
    try:
        torchlink.save_npy(path, tensor)
        saved = np.load(path, mmap_mode="r")
        assert (saved.shape, saved[2**31], saved[-2:].tolist()) == ((size,), 7, [0, 9])
    finally:
        path.unlink(missing_ok=True)


def test_a_size_past_int32_survives_the_byte_format():
    tensor = torchlink.zeros((2**32 + 5, 0))
    assert pickle.loads(pickle.dumps(tensor)).shape == tensor.shape


def test_a_stateful_model_keeps_no_array_of_its_caller():
    counter = torchlink.Module.load(CASES / "scripts/counter.pt")
    values = np.ones(2, np.float32)
    references = sys.getrefcount(values)
    counter(values)
    values[:] = 5
    assert counter(np.zeros(2, np.float32))[2].tolist() == [1, 1]
    assert sys.getrefcount(values) == references
