"""The three classifiers print what PyTorch and timm compute."""

import os
import sys

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from programs import DEMO, EXAMPLES, java, output_of, run
from torchvision.transforms import Compose
from torchvision.transforms.functional import to_tensor

MODEL = DEMO / "resnet18.pt2"


@pytest.fixture(scope="module", params=["java", "python", "cpp"])
def classify(request, tmp_path_factory):
    if request.param == "python":
        return [sys.executable, EXAMPLES / "classify.py"]
    if request.param == "java":
        return java(EXAMPLES / "Classify.java", tmp_path_factory.mktemp("classes"))
    return [os.environ["TORCHLINK_CLASSIFY"] or pytest.skip("stb is not installed")]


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
        # stb's JPEG decoder rounds otherwise than libjpeg, which the other two use.
        rel = 0.1 if len(classify) == 1 and file.suffix == ".jpg" else 0.01
        near = pytest.approx([float(percent) for percent, _ in rows], rel=rel, abs=0.01)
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
