"""Runs the manual's snippets, and follows its links. spark.md's run with the Spark tests."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import torchlink
from programs import CASES, DEMO, EXAMPLES, MLP, ROOT, java, output_of

PAGES = sorted((ROOT / "docs").glob("*.md"))
IDS = [[101, 1037, 4937, 25126, 1012, 102]]

JAVA = """
import dev.torchlink.*;
import dev.torchlink.Module;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.TimeUnit;

class Manual {
  static float[] pixels = new float[3 * 224 * 224];
  static byte[] rgb = new byte[3 * 480 * 640];
  static Tensor ids = Tensor.of(new long[] {101, 4937, 102}, 1, 3);
  static Tensor mask = Tensor.of(new long[] {1, 1, 1}, 1, 3);
  static Module encoder;

  public static void main(String[] args) throws Exception {
    encoder = Module.load(Path.of("minilm.pt2"));
    for (java.util.concurrent.Callable<?> each : List.<java.util.concurrent.Callable<?>>of(%s)) {
      each.call();
      System.out.println("ran");
    }
  }
}
"""


def snippets(language):
    return [
        pytest.param(code, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
        )
        if page.stem != "spark"
    ]


@pytest.fixture(autouse=True)
def beside_the_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in MLP, CASES / "minilm/minilm.pt2", DEMO / "resnet18.pt2":
        Path(file.name).symlink_to(file)


@pytest.mark.parametrize("code", snippets("python"))
def test_python(code):
    given = {"torchlink": torchlink, "ids": np.array(IDS), "mask": np.ones_like(IDS), "mean": 0.45}
    given |= {"model": torchlink.Module.load("resnet18.pt2"), "photo": np.zeros((48, 64, 3), "u1")}
    exec(code, given)
    for saved in re.findall(r'save\(.*"(\w+\.pt2)"', code):
        model = torchlink.Module.load(saved)
        assert model(**model.sample_inputs()) is not None


def test_java(tmp_path):
    bodies = [re.sub("(?m)^import .*", "", each.values[0]) for each in snippets("java")]
    calls = ", ".join(f"() -> {{ if (true) {{\n{body}}} return null; }}" for body in bodies)
    Path("Manual.java").write_text(JAVA % calls)
    command = java(tmp_path / "Manual.java", tmp_path, "-Xlint:-try")
    assert output_of(*command).splitlines().count("ran") == len(bodies) > 4


@pytest.mark.parametrize("lines", snippets("console"))
def test_commands(lines):
    np.save("rows.npy", np.ones((2, 64), np.float32))
    Path("sentences.json").write_text(json.dumps({"input_ids": IDS, "attention_mask": [[1] * 6]}))
    for line in lines.splitlines():
        if "int8" not in line or "int8" in torchlink.environment()["cpu precisions"]:
            output_of(sys.executable, "-m", *shlex.split(line))
    assert np.load("scores.npy").shape == (2, 1)


def test_the_spark_page_quotes_the_example():
    (code,) = re.findall(r"```java\n(.*?)```", (ROOT / "docs/spark.md").read_text(), re.S)
    assert "".join(code.split()) in "".join((EXAMPLES / "EmbedText.java").read_text().split())


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles]
