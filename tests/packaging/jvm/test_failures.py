"""A failure is one error with the cause, the places tried and the fix, at every attempt."""

import struct
import zipfile

import pytest
import torch
from packages import JDK, PLATFORM, TORCH, artifact, isolated, path_list, run

SERIES = ".".join(torch.__version__.split(".")[:2])


def failure(command, *causes):
    """Returns the error's text, after checking that its first line has the causes."""
    first, second = run(*command).failures
    assert first == second
    for cause in causes:
        assert str(cause) in first.splitlines()[0]
    assert "\nPlaces tried:\n" in first
    assert first.splitlines()[-1].startswith("Fix: ")
    return first


def compile_libtorch(folder, source):
    (folder / "torch.cpp").write_text(source)
    library = folder / "libtorch_cpu.so"
    run(
        "c++",
        "-shared",
        "-fPIC",
        f"-Wl,-soname,{library.name}",
        folder / "torch.cpp",
        "-o",
        library,
    )
    return library


def reporting(series):
    major, minor = series.split(".")
    return f'extern "C" long aoti_torch_abi_version() {{ return {major}L << 56 | {minor}L << 48; }}'


def test_no_native_jar(launcher, folder):
    text = failure(launcher("classes", cache=folder), "libtorchlink_jni.so", PLATFORM)
    assert "java.library.path" in text
    assert "Fix: depend on dev.torchlink:torchlink-cpu" in text


def test_no_libtorch_lists_every_place_in_order(launcher, folder):
    command = launcher("own", f"-Djava.library.path={folder}", cache=folder)
    text = failure(command, "libtorch_cpu.so was not found")
    places = [
        "has loaded",
        "torchlink.libtorch",
        "TORCHLINK_LIBTORCH",
        "torchlink-cpu",
        str(folder),
    ]
    positions = [text.index(place) for place in places]
    assert positions == sorted(positions)


def test_a_wrong_setting_is_not_passed_over_for_the_jars(launcher, folder):
    command = launcher("cpu", cache=folder, libtorch=folder / "typo")
    assert "Fix: set the property torchlink.libtorch" in failure(command, folder / "typo")


def test_a_missing_dependency(launcher, folder):
    (folder / "libtorch_cpu.so").symlink_to(TORCH / "lib" / "libtorch_cpu.so")
    failure(launcher("own", cache=folder, libtorch=folder), folder / "libtorch_cpu.so", "libc10.so")


def test_a_libtorch_on_a_noexec_file_system(launcher, folder, warm_cache):
    library = compile_libtorch(folder, reporting(SERIES))
    command = [*isolated(noexec=[folder]), *launcher("own", cache=warm_cache, libtorch=folder)]
    assert "noexec" in failure(command, library).splitlines()[-1]


def test_another_processor(launcher, folder):
    library = compile_libtorch(folder, reporting(SERIES))
    code, name = (183, "aarch64") if PLATFORM.endswith("x86_64") else (62, "x86_64")
    content = library.read_bytes()
    library.write_bytes(content[:18] + struct.pack("<H", code) + content[20:])
    command = launcher("own", cache=folder, libtorch=folder)
    failure(command, library, f"built for linux-{name}, expected {PLATFORM}")


@pytest.mark.parametrize(("size", "cause"), [(0, "not a native library"), (1 << 20, "cut short")])
def test_an_unfinished_download(launcher, folder, size, cause):
    with (TORCH / "lib" / "libtorch_cpu.so").open("rb") as whole:
        (folder / "libtorch_cpu.so").write_bytes(whole.read(size))
    failure(launcher("own", cache=folder, libtorch=folder), folder / "libtorch_cpu.so", cause)


@pytest.mark.parametrize(
    ("source", "found"), [(reporting("2.10"), "libtorch 2.10"), ("", "too old")]
)
@pytest.mark.parametrize("option", ["-Dtorchlink.libtorch={0.parent}", "-Dpreload={0}"])
def test_another_version_of_libtorch(launcher, folder, source, found, option):
    library = compile_libtorch(folder, source)
    command = launcher("cpu", option.format(library), cache=folder)
    failure(command, library, found, f"expected libtorch {SERIES}")


def test_a_libtorch_that_lacks_what_the_facade_needs(launcher, folder):
    compile_libtorch(folder, reporting(SERIES))
    failure(launcher("own", cache=folder, libtorch=folder), "libtorchlink.so cannot be loaded")


def test_native_libraries_of_another_version(launcher, folder, own_libraries):
    source = folder / "version.cpp"
    source.write_text("""#include <jni.h>
        extern "C" jstring Java_dev_torchlink_DynamicLinker_version(JNIEnv* env, jclass) {
          return env->NewStringUTF("0.0.1");
        }""")
    includes = [f"-I{JDK}/include", f"-I{JDK}/include/linux"]
    run(
        "c++", "-shared", "-fPIC", *includes, source, "-o", own_libraries / "libtorchlink_loader.so"
    )
    command = launcher("classes", f"-Djava.library.path={own_libraries}", cache=folder)
    assert "torchlink-bom" in failure(command, "version 0.0.1, expected")


def test_a_library_changed_in_its_jar(launcher, class_paths, folder):
    with (
        zipfile.ZipFile(artifact("torchlink", PLATFORM)) as whole,
        zipfile.ZipFile(folder / "changed.jar", "w") as changed,
    ):
        for name in whole.namelist():
            content = whole.read(name)
            changed.writestr(name, content[::-1] if name.endswith("libtorchlink.so") else content)
    jars = path_list(class_paths["classes"], folder / "changed.jar")
    failure(launcher(jars, cache=folder, libtorch=TORCH), "libtorchlink.so is damaged in its jar")
    assert not [*folder.rglob("libtorchlink.so"), *folder.rglob("partial")]
