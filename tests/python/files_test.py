"""npy and safetensors files, against NumPy and the safetensors package."""

import os

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch
import torchlink
from hypothesis import given, strategies
from support import NUMPY_DTYPES, arrays, run_child, same_bits

SAFETENSORS_DTYPES = [dtype for dtype in NUMPY_DTYPES if dtype != "complex128"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files 🙂")


@given(
    arrays(irregular=True), strategies.sampled_from([(1, 0), (2, 0), (3, 0)]), strategies.booleans()
)
def test_npy_from_numpy(folder, source, version, fortran):
    source = source.copy(order="F" if fortran else "C")
    with (folder / "in.npy").open("wb") as file:
        np.lib.format.write_array(file, source, version)
    same_bits(torchlink.load_npy(folder / "in.npy"), source)


@given(arrays(irregular=True))
def test_npy_to_numpy(folder, source):
    torchlink.save_npy(str(folder / "out.npy"), source)
    same_bits(np.load(folder / "out.npy"), source)


names = strategies.text(max_size=5)


@given(
    strategies.dictionaries(names, arrays(SAFETENSORS_DTYPES), max_size=3),
    strategies.dictionaries(names, names, max_size=2),
)
def test_safetensors_both_ways(folder, tensors, metadata):
    path = folder / "both.safetensors"
    torchlink.save_safetensors(path, tensors, metadata=metadata)
    theirs = safetensors.numpy.load_file(path)
    with safetensors.safe_open(path, "np") as file:
        assert (file.metadata() or {}) == metadata
    safetensors.numpy.save_file(theirs, path, metadata or None)
    ours = torchlink.load_safetensors(path)
    assert torchlink.load_safetensors_metadata(path) == metadata
    assert set(ours) == set(theirs) == set(tensors)
    for name, source in tensors.items():
        same_bits(theirs[name], source)
        same_bits(ours[name], source)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2])
def test_safetensors_of_dtypes_that_numpy_lacks(dtype, tmp_path):
    source = torch.arange(6).reshape(2, 3).to(dtype)
    safetensors.torch.save_file({"x": source}, tmp_path / "theirs")
    loaded = torchlink.load_safetensors(tmp_path / "theirs")["x"]
    assert (torch.from_dlpack(loaded).dtype, loaded.tolist()) == (dtype, source.tolist())
    torchlink.save_safetensors(tmp_path / "ours", {"x": source.T})
    back = safetensors.torch.load_file(tmp_path / "ours")["x"]
    assert (back.dtype, back.tolist()) == (dtype, source.T.tolist())


@pytest.mark.parametrize(
    ("save", "load"),
    [
        (np.save, torchlink.load_npy),
        (lambda path, x: safetensors.numpy.save_file({"x": x}, path), torchlink.load_safetensors),
    ],
)
def test_truncated_and_missing_files(save, load, tmp_path):
    path = tmp_path / "data.npy"
    with pytest.raises(FileNotFoundError, match=r"data\.npy"):
        load(path)
    save(path, np.arange(4.0))
    for size in reversed(range(path.stat().st_size)):
        os.truncate(path, size)
        with pytest.raises(OSError, match=r"data\.npy"):
            load(path)


@pytest.mark.parametrize(("dtype", "name"), [("u2", "u2"), ("O", "object"), ("U2", "U2")])
def test_an_npy_of_another_dtype_is_refused_by_name(dtype, name, tmp_path):
    np.save(tmp_path / "other.npy", np.zeros(2, dtype))
    with pytest.raises(TypeError, match=name):
        torchlink.load_npy(tmp_path / "other.npy")


def test_a_refused_save_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "old"
    path.write_bytes(b"old")
    with pytest.raises(TypeError, match="bfloat16"):
        torchlink.save_npy(path, torchlink.ones(2, "bfloat16"))
    with pytest.raises(TypeError, match="str"):
        torchlink.save_safetensors(path, {"a": np.ones(2), "b": "text"})
    with pytest.raises(TypeError, match="int"):
        torchlink.save_safetensors(path, {"a": np.ones(2)}, {"epoch": 3})
    with pytest.raises(OSError, match="absent"):
        torchlink.save_npy(tmp_path / "absent/new", np.ones(2))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_save_that_runs_out_of_room_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "old"
    path.write_bytes(b"old")
    printed = run_child(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        x = np.ones(100_000)
        for save, value in (torchlink.save_npy, x), (torchlink.save_safetensors, dict(x=x)):
            try:
                save({str(path)!r}, value)
            except OSError:
                print("failed")
    """)
    assert printed.split() == ["failed", "failed"]
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
