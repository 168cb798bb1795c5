"""The `torchlink` command, run as a user runs it."""

import codecs
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torchlink
from support import CASES

MLP = CASES / "basics/mlp.pt2"
MASKED = CASES / "basics/masked.pt2"
MINILM = CASES / "minilm/minilm.pt2"
ROW = [[float(i % 3) for i in range(64)]]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*words):
    return [sys.executable, "-m", "torchlink", *map(str, words)]


def cli(*words, code=0):
    done = subprocess.run(command(*words), capture_output=True, text=True, timeout=120)
    assert done.returncode == code, done.stdout + done.stderr
    assert len(done.stderr.splitlines()) == (code != 0), done.stderr
    return done.stderr if code == 2 else done.stdout


def cli_json(*words, code=0):
    return json.loads(cli(*words, "--json", code=code), parse_constant=pytest.fail)


def rewritten(source, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile("changed.pt2", "w") as new:
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    return "changed.pt2"


@pytest.mark.parametrize("name", ["inspect", "run", "bench", "verify", "doctor"])
def test_help_has_examples(name):
    assert f"examples:\n  torchlink {name} " in cli(name, "--help")


def test_inspect():
    text = cli("inspect", MLP)
    for part in "torch.export", "49,665", "x: float32[batch, 64]", "note.txt (6 bytes)":
        assert part in text
    method = cli_json("inspect", MLP)["methods"]["model"]
    assert method["inputs"][0]["size_names"] == ["batch", "64"]
    assert method["operators"] == {"aten::linear": 3, "aten::relu": 2}
    if torchlink.environment()["kernels"] != "libtorch's":
        assert method["optimized"] == {"tuned::linear": 1}
    assert cli_json("inspect", MLP.with_suffix(".pt"))["parameters"] == 49665


def test_inspect_never_loads_a_packages_code():
    def spoil(name, content):
        return name, b"no library" if name.endswith(".so") else content

    file = rewritten(CASES / "compiled/masked.pt2", spoil)
    assert "mask: float32[batch + 1, 1]" in cli("inspect", file, "--allow-native-code")
    assert ".so" in cli("bench", file, "--allow-native-code", code=2)


def test_text_from_a_model_cannot_steer_the_terminal():
    def steer(name, content):
        if name.endswith("model.json"):
            content = content.replace(
                b'"forward_arg_names": ["x"]', rb'"forward_arg_names": ["\u001b[2J\u009b"]'
            )
        return name.replace("note.txt", "\x1b]0;title\x07\n"), content

    file = rewritten(MLP, steer)
    for text in cli("inspect", file), cli("run", file, code=2), cli("inspect", file, "--java"):
        assert "[2J" in text
        assert text.replace("\n", "").isprintable()
    assert r"\x1b]0;title\x07\n (6 bytes)" in cli("inspect", file)


def test_run_takes_inputs_in_every_form(masked, tmp_path):
    values, mask = np.array([[1.5, 2]], np.float32), np.array([[1, 0]])
    (tmp_path / "day=1").mkdir()
    np.save("values.npy", values)
    np.save("day=1/mask.npy", mask)
    torchlink.save_safetensors("both.safetensors", {"mask": mask, "values": values})
    (tmp_path / "both.JSON").write_text('{"mask": [[1.0, 0]], "values": [[1.5, 2]]}')
    (tmp_path / "mask.json").write_text("[[1, 0]]")
    for inputs in [
        ["values.npy", "day=1/mask.npy"],
        ["both.safetensors"],
        ["--threads", "1", "both.JSON"],
        ["values=both.JSON", "--no-optimize", "mask=both.JSON"],
        ["values=both.safetensors", "mask=mask.json"],
        ["mask=[[1, 0]]", "values=values.npy"],
    ]:
        assert cli_json("run", MASKED, *inputs) == {"kept": [[1.5, 0]], "total": [1.5]}
    assert f"total =\n{masked(values, mask)['total']!r}\n" in cli("run", MASKED, "both.JSON")
    assert cli_json("run", MASKED, 'values=[["NaN"]]', "mask=[[1]]")["total"] == ["NaN"]


@pytest.mark.parametrize("model", [MLP, MLP.with_suffix(".pt")])
def test_json_as_people_save_it_gives_the_same_result(model, mlp, tmp_path):
    clean = json.dumps({"x": ROW}, indent=1)
    for content in [
        clean.encode(),
        codecs.BOM_UTF8 + clean.replace("\n", "\r\n").encode() + b"\r\n\r\n",
        clean.encode("utf-16"),
        clean.replace(".0", "").encode(),
    ]:
        (tmp_path / "x.json").write_bytes(content)
        assert cli_json("run", model, "x.json") == mlp(ROW).tolist()


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_whole_numbers_for_torchscript_are_settled_or_refused():
    import torch

    class Mixed(torch.nn.Module):
        def forward(self, ids: torch.Tensor, more: list[torch.Tensor]):
            return torch.embedding(torch.eye(2), ids) @ more[0]

        @torch.jit.export
        def half(self, x: torch.Tensor):
            return torch.full_like(x, 0.5) + x

    torch.jit.script(Mixed()).save("model.pt")
    assert cli_json("run", "model.pt", "ids=[1]", "more=[[3, 4]]") == [4]
    assert cli_json("run", "model.pt", "--method", "half", "x=[1.0]") == [1.5]
    assert "depends on a dtype" in cli("run", "model.pt", "--method", "half", "x=[1]", code=2)


def test_run_restores_integer_keys_and_fills_in_constants():
    file = CASES / "exports_calls/nested_inputs.pt2"
    inputs = 'batch={"a": [1], "more": [[2], {"7": [3]}]}', "pair=[[4], [5]]", "empty=[]"
    expected = torchlink.Module.load(file)(
        {"a": [1], "more": [[2], {7: [3]}]}, [[4], [5]], None, []
    )
    assert cli_json("run", file, *inputs)["z"] == expected["z"].tolist()


def test_run_saves_in_each_format(mlp, tmp_path):
    assert cli("run", MLP, f"x={ROW}", "-o", "out.npy") == ""
    assert np.load("out.npy").tolist() == mlp(ROW).tolist()
    inputs = "values=[[3]]", "mask=[[1]]"
    cli("run", MASKED, *inputs, "-o", "out.safetensors")
    assert torchlink.load_safetensors("out.safetensors")["total"].tolist() == [3]
    (tmp_path / "out.json").touch(0o600)
    cli("run", MASKED, *inputs, "-o", "out.json")
    assert os.name == "nt" or (tmp_path / "out.json").stat().st_mode & 0o777 == 0o600
    assert json.loads((tmp_path / "out.json").read_text()) == {"kept": [[3]], "total": [3]}
    assert "use .safetensors" in cli("run", MASKED, *inputs, "-o", "out.npy", code=2)
    assert np.load("out.npy").tolist() == mlp(ROW).tolist()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "COMMAND"),
        (["inspect", "absent.pt2"], "absent.pt2"),
        (["inspect", __file__], "torch.export.save"),
        (["inspect", MLP, "--method", "other"], "no method 'other'"),
        (["run", MLP], "missing argument 'x'"),
        (["run", MLP, "x=[[1]]"], "expected [batch, 64]"),
        (["run", MLP, "y=1"], "'y'"),
        (["run", MLP, "x=1", "x=2"], "'x' is given twice"),
        (["run", MLP, "x=[1,"], "line 1 column 4"),
        (["run", MLP, "x=" + "[" * 5000], "as JSON"),
        (["run", MLP, "rows.csv"], "does not end in .npy"),
        (["run", MLP, "absent.json"], "absent.json"),
        (["run", MLP.with_suffix(".pt"), "x=[[1]]"], "could be int64 or float32"),
        (["bench", MLP, "--size", "seq=3"], "no dynamic size 'seq'"),
        (["bench", MLP, "--size", "8"], "NAME=NUMBER"),
        (["bench", MLP, "--callers", "0"], "1 to 1024"),
        (["bench", MLP, "x=[[1]]"], "expected [batch, 64]"),
        (["bench", MLP.with_suffix(".pt")], "give real inputs"),
        (["verify", MLP, "--no-optimize"], "nothing to compare"),
        (["verify", MLP, "--precision", "int8"], "cannot check int8"),
        (["run", MLP, "x=~absent/x.npy"], "~absent"),
        (["run", MLP, f"x={ROW}", "-o", "absent/out.json"], "'absent/out.json'"),
        (["run", MLP, "--fast"], "unrecognized arguments: --fast"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(words, cause):
    assert cause in cli(*words, code=2)


def test_bench():
    sizes = "--size", "batch=2", "--size", "seq=5"
    facts = cli_json(
        "bench", MASKED, *sizes, "--seconds", 0.2, "--callers", 3, "--max-batch", 8, "--profile"
    )
    assert facts["shapes"] == {"values": [2, 5], "mask": [2, 5]}
    assert 0 < facts["latency_seconds"]["p50"] <= facts["latency_seconds"]["p99"]
    assert facts["calls_per_second"] <= facts["calls"] / 0.2
    assert set(facts["profile_seconds"]) == {"aten::mul", "aten::sum"}
    assert "x [1, 64]" in cli("bench", MLP, "--seconds", 0.05)


def test_every_exports_made_up_inputs_fit_its_signature():
    files = sorted((CASES / "exports_calls").glob("*.model"))
    names = {torchlink.loads(file.read_bytes())["file"] for file in files}
    made = 0
    for name in names:
        try:
            inputs = torchlink.Module.load(files[0].parent / name).sample_inputs()
        except ValueError as error:
            assert "the model was exported for" in str(error), name
        else:
            made += isinstance(inputs, dict)
    assert made > len(names) / 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal():
    reader, writer = os.openpty()
    subprocess.run(command("bench", MLP, "--seconds", 0.1), stderr=writer, check=True)
    assert b"Timing, 1 s left...\r\x1b[K" in os.read(reader, 4096)
    os.close(reader)
    os.close(writer)


def test_verify():
    assert "passed in float32" in cli("verify", MINILM)
    if "int8" in torchlink.environment()["cpu precisions"]:
        inputs = "input_ids=[[101, 1037, 4937, 102]]", "attention_mask=[[1, 1, 1, 1]]"
        words = "verify", MINILM, *inputs, "--precision", "int8"
        assert cli_json(*words)["outputs"]["output.pooler_output"]["cosine"] > 0.99
        assert not cli_json(*words, "--tolerance", 1e-4, code=1)["passed"]
        assert "FAILED" in cli(*words, "--min-cosine", 0.9999999, code=1)


def test_doctor():
    facts = cli_json("doctor")
    assert facts["torchlink"] == torchlink.__version__
    assert os.path.isfile(facts["libtorch library"])  # noqa: PTH113
    assert f"threads            {facts['threads']}\n" in cli("doctor")


def test_doctor_says_why_the_package_does_not_load():
    script = "import sys, _torchlink_command; sys.exit(_torchlink_command.main())"
    done = subprocess.run(
        [sys.executable, "-S", "-c", script, "doctor"], capture_output=True, text=True
    )
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "no torch package is installed" in line
    assert "pip install" in line
