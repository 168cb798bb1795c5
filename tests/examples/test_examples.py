"""Runs the programs in examples/ as a user would, and compares what they print with PyTorch."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torchvision.transforms import Compose
from torchvision.transforms.functional import to_tensor

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
DEMO = Path(os.environ["TORCHLINK_DEMO"])
MODEL = DEMO / "resnet18.pt2"
MLP = Path(os.environ["TORCHLINK_CASES"]) / "basics" / "mlp.pt2"
JAVA = os.environ["TORCHLINK_JAVA"]
JARS = os.environ["TORCHLINK_JARS"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def output_of(*command):
    result = run(*command)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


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


@pytest.fixture(scope="module", params=["java", "python"])
def classify(request, tmp_path_factory):
    if request.param == "python":
        return [sys.executable, EXAMPLES / "classify.py"]
    classes = tmp_path_factory.mktemp("classes")
    javac = Path(JAVA).with_stem("javac")
    output_of(javac, "-Xlint", "-Werror", "-cp", JARS, "-d", classes, EXAMPLES / "Classify.java")
    return [JAVA, "-cp", f"{classes}{os.pathsep}{JARS}", "Classify"]


@pytest.fixture(scope="module")
def photographs(tmp_path_factory):
    """Returns timm's own top five for the cat, and for many files its percentages by label."""
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    describe = timm.data.ImageNetInfo().index_to_description

    def top(pixels, count):
        with torch.no_grad():
            best = model(pixels[None])[0].softmax(0).topk(count)
        return {describe(int(i)): 100 * float(p) for p, i in zip(*best, strict=True)}

    def percentages(image):
        pixels = to_tensor(image.convert("RGB"))
        scale, *rest = transform.transforms
        # Unlike Pillow, a tensor is not rounded to bytes as it is scaled, so the match is close.
        return top(Compose(rest)(scale(pixels).clamp(0, 1)), 10)

    cat = Image.open(DEMO / "cat.png")
    grey = cat.convert("L")
    fade = Image.linear_gradient("L").resize(cat.size)
    variants = {
        "photo.jpg": cat,
        "grey.png": grey,
        "grey.jpg": grey,
        "alpha.png": Image.merge("RGBA", [*cat.split(), fade]),
        "grey alpha.png": Image.merge("LA", [grey, fade]),
        "palette.gif": cat.quantize(),
        "small.png": cat.resize((60, 40)),
        "tall.png": cat.resize((200, 901)),
        "strip.png": cat.resize((40, 2000)),
        "pixel.png": cat.resize((1, 1)),
    }
    folder = tmp_path_factory.mktemp("images")
    expected = {DEMO / "cat.png": percentages(cat)}
    for name, image in variants.items():
        image.save(folder / name)
        expected[folder / name] = percentages(Image.open(folder / name))
    Image.fromarray(np.asarray(grey, np.uint16) * 257).save(folder / "grey16.png")
    expected[folder / "grey16.png"] = expected[folder / "grey.png"]
    return list(top(transform(cat), 5)), expected


def test_classify_prints_pytorchs_top_five(classify, photographs):
    cat_labels, files = photographs
    lines = iter(output_of(*classify, MODEL, *files).splitlines())
    for file, expected in files.items():
        assert next(lines) == str(file)
        rows = [next(lines).split("%  ") for _ in range(5)]
        labels = [label for _, label in rows]
        if file.name == "cat.png":
            assert labels == cat_labels
        # Labels that all but tie may change places.
        near = pytest.approx([float(percent) for percent, _ in rows], rel=0.01, abs=0.01)
        assert list(expected.values())[:5] == near, file.name
        assert [expected.get(label) for label in labels] == near, file.name
    assert not list(lines)


@pytest.mark.parametrize("fault", ["missing", "text", "truncated", "model"])
def test_classify_names_a_bad_file_in_one_line(classify, fault, tmp_path):
    bad = tmp_path / "bad.png"
    if fault == "text":
        bad.write_text("not an image")
    elif fault == "truncated":
        bad.write_bytes((DEMO / "cat.png").read_bytes()[:5000])
    result = run(*classify, *([bad, DEMO / "cat.png"] if fault == "model" else [MODEL, bad]))
    assert (result.returncode, result.stdout) == (1, "")
    [message] = result.stderr.splitlines()
    assert message.startswith("error: ")
    assert str(bad) in message


@pytest.mark.parametrize("name", ["QuickStart.java", "quick_start.py"])
def test_readme_quotes_the_quick_start(name):
    assert (EXAMPLES / name).read_text() in (EXAMPLES.parent / "README.md").read_text()
