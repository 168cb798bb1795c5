"""Installs the Python package in each way that users do, and runs it outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DIST = Path(os.environ["TORCHLINK_DIST"])
CASES = Path(os.environ["TORCHLINK_CASES"])

RUN_A_MODEL = """
import importlib.metadata, pathlib, sys, torchlink
assert pathlib.Path(torchlink.__file__).is_relative_to(sys.prefix), torchlink.__file__
assert torchlink.__version__ == importlib.metadata.version("torchlink")
call = torchlink.loads(pathlib.Path("mlp_exported.model").read_bytes())["calls"][1]
assert torchlink.Module.load("mlp.pt2")(*call["args"]).allclose(call["expect"], atol=1e-5)
assert "torch" not in sys.modules
"""

BESIDE_TORCH = """
x = torch.randn(3, 64)
result = torch.from_dlpack(torchlink.Module.load("mlp.pt")(x))
torch.testing.assert_close(result, torch.jit.load("mlp.pt")(x).detach())
"""


def run(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def only(pattern):
    (file,) = DIST.glob(pattern)
    return file


class Site:
    """A new environment. It borrows torch and the build tools from this one, to spare 5 GB."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder / "env")
        self.python = folder / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
        own = self.run("-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
        (Path(own) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        for name in "mlp.pt2", "mlp.pt", "mlp_exported.model":
            shutil.copy(CASES / "basics" / name, folder)

    def run(self, *arguments, cwd=None):
        hidden = {"PYTHONPATH", "LD_LIBRARY_PATH", "TORCH_ROOT"}
        environment = {name: value for name, value in os.environ.items() if name not in hidden}
        return run(self.python, *arguments, cwd=cwd or self.folder, env=environment)

    def install(self, *arguments, cwd=None):
        self.run("-m", "pip", "install", "--no-cache-dir", *arguments, cwd=cwd)
        self.run("-c", RUN_A_MODEL)
        assert "float32[batch, 64]" in self.run(
            self.python.with_name("torchlink"), "inspect", "mlp.pt2"
        )


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_the_wheel_works_alone_and_beside_torch_in_either_order(site):
    site.install("--no-index", only("torchlink-*.whl"))
    for imports in "import torch, torchlink", "import torchlink, torch":
        site.run("-c", imports + BESIDE_TORCH)


def test_the_wheel_holds_the_package_and_nothing_else():
    with zipfile.ZipFile(only("torchlink-*.whl")) as wheel:
        names = [name for name in wheel.namelist() if not name.endswith("/")]
        metadata = wheel.read(next(name for name in names if name.endswith("METADATA"))).decode()
    assert {"torchlink/py.typed", "torchlink/_native.pyi"} <= set(names)
    assert any(name.endswith("licenses/LICENSE") for name in names)
    assert all(
        re.match(r"torchlink/(cli/)?[^/]+$|_torchlink_command.py|torchlink-.*\.dist-info/", name)
        for name in names
    )
    assert re.findall("Requires-Dist: (.*)", metadata) == ["torch==2.15.*"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files")
def test_the_wheel_needs_no_more_than_its_tag_says(tmp_path):
    wheel = only("torchlink-*.whl")
    glibc = int(re.search(r"manylinux_2_(\d+)_", wheel.name)[1])
    # The libstdc++ of the oldest mainstream system with each glibc: RHEL 8, Ubuntu 20.04, RHEL 9,
    # Ubuntu 22.04 and Ubuntu 24.04.
    systems = {28: 25, 31: 28, 34: 29, 35: 30, 39: 33}
    libstdcxx = max(version for oldest, version in systems.items() if oldest <= glibc)
    shutil.unpack_archive(wheel, tmp_path, "zip")
    libraries = list(tmp_path.glob("torchlink/*.so"))
    assert len(libraries) == 2
    listing = run("objdump", "--private-headers", *libraries)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing))) <= glibc
    assert max(map(int, re.findall(r"GLIBCXX_3\.4\.(\d+)", listing))) <= libstdcxx
    assert set(re.findall(r"(?:RUNPATH|RPATH) +(.*)", listing)) == {"$ORIGIN"}
    system = r"lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so|ld-linux"
    for needed in re.findall(r"NEEDED +(.*)", listing):
        assert re.match(rf"{system}|lib(torchlink|torch_cpu|c10|gomp)\b", needed)


def test_the_sdist_holds_only_sources():
    with tarfile.open(only("torchlink-*.tar.gz")) as sdist:
        tops = {Path(name).parts[1] for name in sdist.getnames()}
    files = {"CMakeLists.txt", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    assert tops == files | {"cmake", "python", "src", "swig"}


def test_the_sdist_builds(site):
    site.install("--no-index", "--no-build-isolation", only("torchlink-*.tar.gz"))


def test_on_demand_a_git_url_builds(site):
    site.install("--no-index", "--no-build-isolation", f"git+{ROOT.as_uri()}")


def test_on_demand_a_clone_builds_with_isolation(site):
    run("git", "clone", ROOT, site.folder / "clone")
    site.install(".", cwd=site.folder / "clone")
