"""Prints the five likeliest labels of photographs, with the model from export_resnet18.py."""

import argparse
import sys

import numpy as np
import torchlink
from PIL import Image

# How this model's images were prepared when it was evaluated.
SHORT_SIDE = 235
CROP = 224
MEAN = torchlink.tensor([0.485, 0.456, 0.406]).reshape(3, 1, 1)
STD = torchlink.tensor([0.229, 0.224, 0.225]).reshape(3, 1, 1)


def read(file: str) -> torchlink.Tensor:
    """Returns values from 0 to 1 as [channels, height, width], with one channel or three."""
    with Image.open(file) as image:
        if image.mode == "I;16":  # Converting it would clip at 255.
            return torchlink.asarray(np.asarray(image, np.float32)).unsqueeze(0) / 65535
        return torchlink.asarray(np.asarray(image.convert("RGB"))).permute(2, 0, 1) / 255


def centre(pixels: torchlink.Tensor, length: int) -> torchlink.Tensor:
    top, left = (round(max(0, size - length) / 2) for size in pixels.shape[1:])
    return pixels[:, top : top + length, left : left + length]


def prepare(pixels: torchlink.Tensor) -> torchlink.Tensor:
    """Scales the shorter side, keeps the central square and normalizes it, as a batch of one."""
    shorter = min(pixels.shape[1:])
    middle = centre(pixels, 32 * shorter)  # Scaling the whole of a thin strip could take gigabytes.
    height, width = (size * SHORT_SIDE // shorter for size in middle.shape[1:])
    scaled = middle.resize(height, width, "bicubic").clamp(0, 1)
    return ((centre(scaled, CROP) - MEAN) / STD).unsqueeze(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("images", nargs="+", metavar="image")
    arguments = parser.parse_args()
    file = arguments.model
    try:
        model = torchlink.Module.load(file)
        labels = model.extra_file("labels.txt").decode().split("\n")
        for file in arguments.images:
            chances, classes = model(prepare(read(file)))[0].softmax().topk(5)
            print(file)
            for chance, index in zip(chances.tolist(), classes.tolist(), strict=True):
                print(f"{chance:7.2%}  {labels[index]}")
    except (OSError, KeyError, torchlink.Error) as error:
        sys.exit(f"error: {file}: {error}")


if __name__ == "__main__":
    main()
