"""The quick starts, and the programs that the command writes."""

import os
import sys

import pytest
import torch
from programs import CASES, DEMO, EXAMPLES, JARS, JAVA, MLP, ROOT, java, output_of, run


@pytest.mark.parametrize(
    "command",
    [
        [JAVA, "-cp", JARS, EXAMPLES / "QuickStart.java"],
        [sys.executable, EXAMPLES / "quick_start.py"],
        [os.environ["TORCHLINK_QUICK_START"]],
    ],
    ids=["java", "python", "cpp"],
)
def test_quick_start_prints_pytorchs_result(command):
    expected = torch.export.load(MLP).module()(torch.zeros(1, 64)).item()
    assert float(output_of(*command, MLP)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["QuickStart.java", "quick_start.py"])
def test_readme_quotes_the_quick_start(name):
    assert (EXAMPLES / name).read_text() in (ROOT / "README.md").read_text()


def snippet(model, *flags):
    return output_of(sys.executable, "-m", "torchlink", "inspect", "--java", model, *flags)


def test_the_java_snippets_compile_and_call_their_models(tmp_path):
    shapes = "constant_inputs keywords dtypes named_fields nested_inputs no_inputs"
    models = [[MLP], [DEMO / "minilm.pt2", "--precision", "int8"], [CASES / "compiled/masked.pt2"]]
    models += [[CASES / f"exports_calls/{name}.pt2"] for name in shapes.split()]
    for index, words in enumerate(models):
        (tmp_path / f"Run{index}.java").write_text(
            snippet(*words).replace("RunModel", f"Run{index}")
        )
    calls = " ".join(f"Run{index}.main(args);" for index in range(len(models)))
    (tmp_path / "All.java").write_text(
        f"class All {{ public static void main(String[] args) throws Exception {{ {calls} }} }}"
    )
    command = java(tmp_path / "All.java", tmp_path, "-Xlint:-try", *tmp_path.glob("Run*.java"))
    assert len(output_of(*command).splitlines()) == len(models)


def test_a_snippets_placeholder_that_breaks_a_guard_is_named(tmp_path):
    source = tmp_path / "RunModel.java"
    source.write_text(snippet(CASES / "exports_calls/int_inputs.pt2"))
    assert "input 'count' is 2" in run(*java(source, tmp_path, "-Xlint:-try")).stderr
    source.write_text(source.read_text().replace('"count", 2', '"count", 3'))
    assert "tensor(" in output_of(*java(source, tmp_path, "-Xlint:-try"))


def test_the_snippet_for_torchscript_compiles(tmp_path):
    (tmp_path / "RunModel.java").write_text(
        snippet(CASES / "serving/spin.pt", "--method", "forward")
    )
    assert "1.0" in output_of(*java(tmp_path / "RunModel.java", tmp_path, "-Xlint:-try"))


def test_the_jar_prints_the_doctors_report_or_the_loaders_diagnosis(tmp_path):
    jar = DEMO / "lib/torchlink.jar"
    report = output_of(JAVA, "-jar", jar).splitlines()
    expected = output_of(sys.executable, "-m", "torchlink", "doctor").splitlines()
    assert [line[:18] for line in report[2:]] == [line[:18] for line in expected]
    assert report[-5:] == expected[-5:]
    (tmp_path / jar.name).write_bytes(jar.read_bytes())
    alone = run(JAVA, "-jar", tmp_path / jar.name)
    assert alone.returncode == 2
    assert "Places tried:" in alone.stderr
