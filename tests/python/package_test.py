"""The loader, and the type stubs against the module."""

import ast
import importlib.util
import inspect
import pydoc
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torchlink
from support import CASES, run_child

PACKAGE = Path(torchlink.__file__).parent


def import_error(folder):
    """Imports torchlink where `folder` is the only place that could hold torch."""
    script = f"""
        import sys
        sys.path = [{str(PACKAGE.parent)!r}, {str(folder)!r}] + [
            entry for entry in sys.path if "-packages" not in entry
        ]
        for attempt in range(2):
            try:
                import torchlink
            except ImportError as error:
                print(error)
    """
    first, fix, again, _ = run_child(script, preamble="").splitlines()
    assert again == first
    assert re.search(r"pip install 'torch==2\.\d+\.\*'", fix)
    return first


def fake_torch(folder, version):
    (folder / "torch/lib").mkdir(parents=True)
    (folder / "torch/__init__.py").write_text("raise SystemExit('torch was imported')")
    (folder / "torch/version.py").write_text(
        f"__all__ = ['__version__']\n__version__ = '{version}'"
    )
    return folder


def test_no_torch(tmp_path):
    assert "no torch package is installed" in import_error(tmp_path)


def test_another_torch(tmp_path):
    assert f"{tmp_path / 'torch'} is torch 2.1.0+cpu" in import_error(
        fake_torch(tmp_path, "2.1.0+cpu")
    )


def test_a_torch_without_its_library(tmp_path):
    message = import_error(fake_torch(tmp_path, torchlink.torch_version()))
    assert str(tmp_path / "torch") in message
    assert "torch_cpu" in message


@pytest.mark.skipif(sys.platform != "linux", reason="edits an ELF file")
def test_a_missing_dependency_and_another_processor(tmp_path):
    real = Path(importlib.util.find_spec("torch").origin).parent / "lib/libtorch_cpu.so"
    library = fake_torch(tmp_path, torchlink.torch_version()) / "torch/lib" / real.name
    library.symlink_to(real)
    assert ": lib" in import_error(tmp_path)
    library.unlink()
    with real.open("rb") as file:
        header = file.read(4096)
    library.write_bytes(header[:18] + bytes([183 if header[18] == 62 else 62, 0]) + header[20:])
    assert f"{library} is for another processor" in import_error(tmp_path)


def test_spaces_and_accents_in_the_path_and_no_home(tmp_path):
    folder = tmp_path / "Zoë's modèles 模型"
    shutil.copytree(PACKAGE, folder / "torchlink")
    script = """
    assert "模型" in torchlink.__file__
    torchlink.Module.load(CASES / "basics/mlp.pt2")(torchlink.ones((1, 64)))
    """
    run_child(script, env={"PYTHONPATH": str(folder), "HOME": str(tmp_path / "absent")})
    assert not (tmp_path / "absent").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs namespaces")
def test_it_works_with_no_network_and_follows_a_cpu_quota():
    unshare = ["unshare", "--map-root-user", "--mount", "--net"]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("this system does not let a user make namespaces")
    quota = "mount -t tmpfs none /sys/fs/cgroup && echo 50000 100000 > /sys/fs/cgroup/cpu.max"
    command = [
        *unshare,
        "sh",
        "-c",
        quota + ' && exec "$@"',
        "sh",
        sys.executable,
        "-m",
        "torchlink",
    ]
    assert re.search(r"(?m)^threads +1$", subprocess.check_output([*command, "doctor"], text=True))
    subprocess.run([*command, "verify", CASES / "basics/mlp.pt2"], check=True)


def test_help_has_no_names_from_cpp_or_swig():
    text = pydoc.render_doc(torchlink, renderer=pydoc.plaintext)
    assert "precision=" in text
    assert re.findall(r"(?i:\w*swig\w*)|\w+::\w+|\b[a-z]+[A-Z][a-z]\w*|disown", text) == []


def test_neither_torch_nor_numpy_is_needed():
    script = f"""
        import sys, torchlink
        model = torchlink.Module.load({str(CASES / "basics/masked.pt2")!r})
        total = model([[1.5, 2]], [[0, 1]])["total"]
        print(total.tolist(), {{"torch", "numpy"}} & set(sys.modules))
    """
    assert run_child(script, preamble="") == "[2.0] set()"


def test_stubtest_finds_no_difference(tmp_path):
    # A named tuple's fields are made at run time. Python 3.11 has no name for the buffer slot.
    allowed = ["_values.NamedTuple.__getattr__", "_values.tuple_type"]
    allowed += ["_native.Tensor.__buffer__"] if sys.version_info < (3, 12) else []
    (tmp_path / "allowed").write_text("".join(f"torchlink.{name}\n" for name in allowed))
    command = [sys.executable, "-m", "mypy.stubtest", "torchlink", "--allowlist", "allowed"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


HOLDERS = {
    "Tensor": lambda model: torchlink.ones(1),
    "Module": lambda model: model,
    "Stats": lambda model: model.stats(),
    "Profile": lambda model: model.profile(torchlink.ones((1, 64))),
    "Comparison": lambda model: model.compare(model, torchlink.ones((1, 64))),
    "TensorFiles": lambda model: torchlink._native.TensorFiles,
    "Torchlink": lambda model: torchlink._native.Torchlink,
}


def stubbed_functions():
    """Generated functions have no signature for stubtest to read, so they are tried instead."""
    stub = ast.parse((PACKAGE / "_native.pyi").read_text())
    for owner in [stub, *(node for node in stub.body if isinstance(node, ast.ClassDef))]:
        name = getattr(owner, "name", None)
        for node in owner.body if name in {None, *HOLDERS} else []:
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
                member = getattr(getattr(torchlink._native, name) if name else torchlink, node.name)
                if inspect.isbuiltin(member) or inspect.ismethoddescriptor(member):
                    yield pytest.param(name, node, id=node.name)


@pytest.mark.parametrize(("owner", "node"), list(stubbed_functions()))
def test_keywords_and_defaults_are_as_the_stub_says(owner, node, mlp):
    function = getattr(HOLDERS[owner](mlp) if owner else torchlink, node.name)
    assert function.__doc__

    def is_accepted(names):
        try:
            function(**dict.fromkeys(names, object()))
        except TypeError as error:
            return not re.search(r"\(\) (takes|missing)|keyword argument", str(error))
        return True

    names = [argument.arg for argument in node.args.args if argument.arg != "self"]
    required = names[: len(names) - len(node.args.defaults)]
    assert is_accepted(names)
    assert is_accepted(required)
    assert not is_accepted([*required, "unknown"])
    assert not required or not is_accepted(required[:-1])
