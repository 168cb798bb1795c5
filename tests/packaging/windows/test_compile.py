"""The public headers and both bindings compile for Windows, where long has 32 bits."""

import re
import shutil
import sysconfig
from pathlib import Path

from mingw import BUILD, ROOT, compile_in, run


def exports_of(folder):
    """Returns the linker directives of all objects, such as `name` or `name,data`."""
    objects = b"".join(file.read_bytes() for file in folder.glob("*.o"))
    return {b"".join(m).decode() for m in re.findall(rb'-export:"?(\w+)"?(,data)?', objects)}


def compile_binding(language, folder, *flags):
    (wrapper,) = (BUILD / language).glob("*_wrap.cxx")
    compile_in(folder, "-c", *flags, wrapper, *(ROOT / "swig" / language).glob("*.cpp"))
    return wrapper.read_text()


def test_each_header_after_windows_h(tmp_path):
    headers = sorted((ROOT / "src" / "include" / "torchlink").glob("*.h"))
    compile_in(
        tmp_path,
        "-fsyntax-only",
        "-include",
        "windows.h",
        *(f"-include{h}" for h in headers),
        "-xc++",
        "/dev/null",
    )


def test_the_java_binding_exports_its_entry_points_and_imports_no_data(tmp_path):
    wrapper = compile_binding("java", tmp_path)
    entry_points = set(re.findall(r"JNICALL (Java_\w+)", wrapper))
    assert entry_points
    assert entry_points | {"JNI_OnLoad"} <= exports_of(tmp_path)
    imports = run("x86_64-w64-mingw32-nm", "--undefined-only", "-j", *tmp_path.glob("*.o")).split()
    ours = [name.removeprefix("__imp_") for name in imports if re.match("__imp_.*torchlink", name)]
    assert ours
    data = {name for name in run("c++filt", *ours).splitlines() if "(" not in name}
    # MinGW shares a class's virtual table, where MSVC gives each DLL its own.
    assert data <= {"vtable for torchlink::Error"}


def test_the_python_binding_exports_its_entry_point(tmp_path):
    headers = shutil.copytree(sysconfig.get_path("include"), tmp_path / "python")
    shutil.copy(Path(__file__).with_name("pyconfig.h"), headers)
    compile_binding("python", tmp_path, "-isystem", headers, "-Wno-unused-parameter")
    assert any(name.startswith("PyInit_") for name in exports_of(tmp_path))
