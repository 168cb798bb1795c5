"""Prints as JSON how far narrow precisions are from float32: accuracy.py FOLDER MODEL...

It also writes each model as ONNX Runtime's dynamic int8, <model>.int8.onnx.
"""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import skimage.data
import torchlink
from onnxruntime.quantization import quantize_dynamic
from PIL import Image

Inputs = dict[str, np.ndarray]

SENTENCES = {"minilm": 512, "bert": 128}  # Both have bert-base-uncased's vocabulary.
PHOTOGRAPHS = ["astronaut", "brick", "camera", "cat", "clock", "coffee", "coins", "grass", "rocket"]


def sentences(folder: Path, count: int) -> Iterator[Inputs]:
    for row in np.load(folder / "sentences" / "ids.npy")[:count]:
        ids = row[row != 0][None]
        yield {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def photographs() -> Iterator[Inputs]:
    """Gives ten of scikit-image's photographs whole, in a central crop and in four corner crops."""
    arrays = [getattr(skimage.data, name)() for name in PHOTOGRAPHS]
    for array in [*arrays, skimage.data.stereo_motorcycle()[0]]:
        image = Image.fromarray(array).convert("RGB")
        corners = [(x, y, x + 0.7, y + 0.7) for x in (0, 0.3) for y in (0, 0.3)]
        for box in [(0, 0, 1, 1), (0.15, 0.15, 0.85, 0.85), *corners]:
            pixels = tuple(np.multiply(box, image.size * 2))
            crop = np.asarray(image.resize((224, 224), Image.BILINEAR, pixels), np.float32)
            yield {"pixels": np.ascontiguousarray(crop.transpose(2, 0, 1)[None] / 127.5 - 1)}


def with_torchlink(file: Path, precision: str) -> Callable[[Inputs], np.ndarray] | None:
    model = torchlink.Module.load(file, precision=precision)
    return (lambda inputs: np.asarray(model(**inputs))) if model.precision() == precision else None


def with_onnxruntime(file: Path) -> Callable[[Inputs], np.ndarray]:
    quantized = file.with_suffix(".int8.onnx")
    if not quantized.exists() or quantized.stat().st_mtime < file.stat().st_mtime:
        import onnx

        model = onnx.load(file)
        del model.graph.value_info[:]  # The quantizer's shape inference contradicts the exporter's.
        quantize_dynamic(model, quantized, op_types_to_quantize=["MatMul"])
    session = onnxruntime.InferenceSession(quantized)
    return lambda inputs: session.run(None, inputs)[0]


def judge(outputs: np.ndarray, reference: np.ndarray) -> dict[str, float]:
    lengths = np.linalg.norm(outputs, axis=1) * np.linalg.norm(reference, axis=1)
    cosines = (outputs * reference).sum(1) / lengths
    # How far behind its own best float32 ranks the label that was chosen.
    margins = reference.max(1) - reference[np.arange(len(outputs)), outputs.argmax(1)]
    return {
        "count": len(outputs),
        "least": cosines.min(),
        "mean": cosines.mean(),
        "agree": int((margins == 0).sum()),
        "margin": margins.max(),
    }


def measure(folder: Path, name: str) -> dict[str, dict[str, float]]:
    inputs = list(sentences(folder, SENTENCES[name]) if name in SENTENCES else photographs())
    engines = {
        "java": with_torchlink(folder / f"{name}.pt2", "float32"),
        "java-int8": with_torchlink(folder / f"{name}.pt2", "int8"),
        "java-bfloat16": with_torchlink(folder / f"{name}.pt2", "bfloat16"),
        "onnxruntime-int8": with_onnxruntime(folder / f"{name}.onnx"),
    }
    outputs = {
        engine: np.concatenate([run(each) for each in inputs]).astype(np.float64)
        for engine, run in engines.items()
        if run
    }
    reference = outputs.pop("java")
    return {engine: judge(output, reference) for engine, output in outputs.items()}


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()
    logging.disable(logging.WARNING)
    print(json.dumps({name: measure(Path(sys.argv[1]), name) for name in sys.argv[2:]}))
