"""What is packed of a libtorch, tried on a small one that is laid out like PyTorch's CUDA wheel."""

import os
import zipfile

import pytest
import torch
from packages import HERE, JDK, PLATFORM, path_list, run

MAJOR, MINOR = torch.__version__.split(".")[:2]
CPU = {"libtorch_cpu.so", "libc10.so", "libcudart.so.1", "libtorch.so"}
CUDA = CPU | {"libtorch_cuda.so", "libcublas.so.1", "libcudnn_ops.so.1"}


@pytest.fixture
def pack(folder):
    def library(path, *needed, source=""):
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        (folder / "source.cpp").write_text(source)
        link = f"-Wl,--no-as-needed,-soname,{file.name},-rpath,$ORIGIN/../../nvidia/cu/lib:$ORIGIN"
        run("c++", "-shared", "-fPIC", link, folder / "source.cpp", *needed, "-o", file)
        return file

    version = (
        f'extern "C" long aoti_torch_abi_version() {{ return {MAJOR}L << 56 | {MINOR}L << 48; }}'
    )
    needed = library("torch/lib/libc10.so"), library("nvidia/cu/lib/libcudart.so.1")
    cpu = library("torch/lib/libtorch_cpu.so", *needed, source=version)
    cuda = library("torch/lib/libtorch_cuda.so", cpu, library("nvidia/cu/lib/libcublas.so.1"))
    library("torch/lib/libtorch.so", cpu, cuda)
    library("torch/lib/libtorch_python.so", cpu)
    library("nvidia/cu/lib/libcudnn_ops.so.1")
    library("nvidia/cu/lib/libunused.so.1")
    empty = library("empty/libtorch.so")
    (folder / "torch" / "LICENSE").touch()

    def make(artifact):
        jar = folder / f"{artifact}.jar"
        run(
            *(os.environ["TORCHLINK_CMAKE"], f"-Djar={jar}", f"-Dartifact={artifact}"),
            *(f"-Djar_tool={JDK}/bin/jar", f"-Dplatform={PLATFORM}", f"-Dempty_umbrella={empty}"),
            *(
                f"-Dtorch_dir={folder}/torch",
                "-P",
                HERE.parents[2] / "cmake" / "PackLibtorch.cmake",
            ),
        )
        return jar

    return make


def libraries_in(jar):
    with zipfile.ZipFile(jar) as archive:
        return {name.rpartition("/")[2] for name in archive.namelist() if ".so" in name}


def test_the_cpu_jar_has_what_is_needed_and_is_remade_only_after_a_change(pack, folder):
    jar = pack("torchlink-cpu")
    assert libraries_in(jar) == CPU
    made = jar.stat().st_mtime_ns
    assert pack("torchlink-cpu").stat().st_mtime_ns == made
    with (folder / "nvidia/cu/lib/libcudart.so.1").open("ab") as library:
        library.write(b"changed")
    assert pack("torchlink-cpu").stat().st_mtime_ns != made


def test_the_cuda_jar_wins_and_unpacks_into_one_folder(pack, launcher, class_paths, folder):
    jars = path_list(class_paths["cpu"], pack("torchlink-cuda"))
    (libtorch,) = run(*launcher(jars, cache=folder / "cache")).mapped("libtorch_cpu.so")
    assert {file.name for file in libtorch.parent.iterdir()} == CUDA
    assert "not found" not in run("ldd", libtorch.with_name("libtorch.so")).text
