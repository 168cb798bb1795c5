"""Writes a pretrained classifier, resnet18.pt2, and a photograph, cat.png, into a folder."""

import sys
from pathlib import Path

import skimage.data
import timm
import torch
from PIL import Image
from timm.data import ImageNetInfo

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)

# Chelsea the cat, by Stefan van der Walt, CC0.
Image.fromarray(skimage.data.cat()).save(folder / "cat.png")

model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
imagenet = ImageNetInfo()
labels = "\n".join(imagenet.index_to_description(i) for i in range(imagenet.num_classes()))
program = torch.export.export(model, (torch.zeros(1, 3, 224, 224),))
torch.export.save(program, folder / "resnet18.pt2", extra_files={"labels.txt": labels})
