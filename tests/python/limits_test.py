"""Each stated limit, and a failed allocation, in a process with little memory and little time."""

import sys

import pytest
from support import run_child

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

CAPPED = """
    import pytest, resource, struct, zipfile
    mlp = torchlink.Module.load(CASES / "basics/mlp.pt2")
    mlp(np.ones((4096, 64), np.float32))  # Starts the threads, whose stacks count as data.
    used = int(Path("/proc/self/status").read_text().split("VmData:")[1].split()[0]) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (used + 256 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    def write(content, holes=0):
        with open("file", "wb") as file:
            file.write(content)
            file.truncate(len(content) + holes)
        return "file"

    def export_with(change):
        with zipfile.ZipFile(CASES / "basics/mlp.pt2") as old:
            with zipfile.ZipFile("model.pt2", "w", zipfile.ZIP_DEFLATED) as new:
                for name in old.namelist():
                    content = old.read(name)
                    new.writestr(name, change(content) if name.endswith("/model.json") else content)
        return "model.pt2"

    def guarded(code):
        def change(text):
            assert b'"guards_code": []' in text
            return text.replace(b'"guards_code": []', b'"guards_code": ["%s"]' % code)
        return torchlink.Module.load(export_with(change))
"""

TRIALS = {
    "rank": """
    assert torchlink.loads(torchlink.dumps(torchlink.zeros([1] * 127))).ndim == 127
    with pytest.raises(ValueError, match="at most 127"):
        torchlink.zeros([1] * 1_000_000)
    """,
    "nesting": """
    level = struct.pack(">Bi", 65, 1)
    assert torchlink.dumps(torchlink.loads(level * 100 + b"\\0")) == level * 100 + b"\\0"
    with pytest.raises(ValueError, match="100"):
        torchlink.loads(level * 1_000_000 + b"\\0")
    """,
    "claimed sizes": """
    for data in struct.pack(">Bi", 65, 2**31 - 1), struct.pack(">BBBii", 1, 6, 2, 2**20, 2**20):
        with pytest.raises(ValueError):
            torchlink.loads(data)
    """,
    "npy header": """
    header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (1,)}".ljust(2**20)
    start = b"\\x93NUMPY\\2\\0"
    assert torchlink.load_npy(write(start + struct.pack("<I", 2**20) + header + b"\\7")).item() == 7
    with pytest.raises(OSError, match="at most 1048576"):
        torchlink.load_npy(write(start + struct.pack("<I", 2**31), holes=2**31))
    """,
    "safetensors header": """
    assert torchlink.load_safetensors(write(struct.pack("<Q", 10**7) + b"{}".ljust(10**7))) == {}
    with pytest.raises(OSError, match="at most 100000000"):
        torchlink.load_safetensors(write(struct.pack("<Q", 2**31), holes=2**31))
    deep = b'{"a": {"other": ' + b"[" * 10**7
    with pytest.raises(OSError, match="nested more than 100"):
        torchlink.load_safetensors(write(struct.pack("<Q", len(deep)) + deep))
    """,
    "export nesting": """
    with pytest.raises(torchlink.Error, match="256 levels"):
        torchlink.Module.load(export_with(lambda _: b"[" * 10**7))
    guarded(b"(" * 20 + b"1 < 2" + b")" * 20)(np.ones((1, 64), np.float32))
    for code in b"(" * 10**6, b"-" * 10**6 + b"1", b"not " * 10**6 + b"1":
        with pytest.raises(torchlink.Error, match="100 levels"):
            guarded(code)
    with pytest.raises(torchlink.Error, match="guard .* expected a number"):
        guarded(b"0. < 1")
    """,
    "archives": """
    def load_with(*records):
        with zipfile.ZipFile(export_with(bytes), "a", zipfile.ZIP_DEFLATED) as file:
            for name, megabytes in records:
                with file.open(f"mlp/extra/{name}", "w") as record:
                    for _ in range(megabytes):
                        record.write(bytes(2**20))
        torchlink.Module.load("model.pt2")
    with pytest.raises(torchlink.Error, match="two records"):
        load_with(("a", 0), ("A", 32))
    with pytest.raises(torchlink.Error, match="100 times"):
        load_with(("a", 300))
    """,
    "queue": """
    spin = torchlink.Module.load(CASES / "serving/spin.pt")
    futures = []
    with pytest.raises(torchlink.QueueFull):
        while len(futures) < 2000:
            futures.append(spin.call_async([1.0], -1))
    assert len(futures) >= 1024
    for future in reversed(futures):
        assert future.cancel()
    assert spin([1.0], 0).item() == 2
    """,
    "failed allocation": """
    rows = np.ones((1, 64), np.float32)
    expected = mlp(rows).item()
    saved = torchlink.Module.load(CASES / "basics/mlp.pt2", optimize=False)
    for model, count in (mlp, 2**22), (saved, 2**22), (saved, 2**19):
        with pytest.raises(MemoryError):
            model(np.broadcast_to(rows, (count, 64)))
        assert model(rows).item() == pytest.approx(expected, abs=1e-5)
    held = []
    with pytest.raises(MemoryError):
        while len(held) < 10:
            held.append(torchlink.Module.load(CASES / "minilm/minilm.pt2"))
    held.clear()
    assert mlp(rows).item() == expected
    """,
}


@pytest.mark.parametrize("name", TRIALS)
def test_under_a_cap(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_child(CAPPED + TRIALS[name], env={"OMP_NUM_THREADS": "2"})
