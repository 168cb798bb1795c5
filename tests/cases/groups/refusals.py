"""Files that users mistake for models, damaged models, and wrong options."""

import gzip
import pickle
import zipfile

import numpy as np
import safetensors.torch
import torch
from casekit import like, raises
from torch import nn


class Reads(nn.Module):
    def forward(self, x):
        return x + torch.ops.aten.from_file("read-by-a-model.bin", False, 4)


def foreign(group, module):
    folder = group.folder
    weights = module.state_dict()
    torch.save(weights, folder / "state_dict.pt")
    torch.save(module, folder / "pickled_module.pt")
    torch.save(weights, folder / "legacy.pt", _use_new_zipfile_serialization=False)
    safetensors.torch.save_file(weights, folder / "weights.safetensors")
    np.save(folder / "array.npy", np.zeros(3))
    np.savez(folder / "arrays.npz", a=np.zeros(3))
    with zipfile.ZipFile(folder / "old_export.pt2", "w") as archive:
        archive.writestr("version", "8.7")
        archive.writestr("serialized_exported_program.json", "{}")
    with zipfile.ZipFile(folder / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    written = {
        "empty.pt": b"",
        "pointer.pt": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
        "page.pt": b"<!DOCTYPE html><title>Not found</title>",
        "model.onnx": b"\x08\x0a\x12\x07pytorch\x1a\x062.15.0",
        "model.pte": b"\x1c\x00\x00\x00ET12eh00",
        "model.gz": gzip.compress(b"model"),
        "model.pkl": pickle.dumps([1]),
        "text.pt": b"hello",
    }
    for name, content in written.items():
        (folder / name).write_bytes(content)

    advice = "torch.export.save"
    for file, texts in {
        "state_dict.pt": ("state_dict", advice),
        "pickled_module.pt": ("torch.save", advice),
        "legacy.pt": ("torch.save", advice),
        "weights.safetensors": ("safetensors", advice),
        "array.npy": ("NumPy",),
        "arrays.npz": (".npz",),
        "old_export.pt2": ("older", "2.11"),
        "other.zip": ("zip archive of something else",),
        "empty.pt": ("empty",),
        "pointer.pt": ("Git LFS", "git lfs pull"),
        "page.pt": ("HTML",),
        "model.onnx": ("ONNX", advice),
        "model.pte": ("ExecuTorch", advice),
        "model.gz": ("gzip",),
        "model.pkl": ("pickle",),
        "text.pt": ("not a zip", advice),
    }.items():
        group.refusal(file.replace(".", "_"), file, raises("model", file, *texts))
    group.refusal("missing", "missing.pt2", raises("file_not_found", "missing.pt2"))
    (folder / "folder").mkdir()
    group.refusal("folder", "folder", raises("io", "is a folder", advice))


def damaged(group, name, file, module, x):
    content = (group.folder / file).read_bytes()
    weight = content.index(module.weight.detach().numpy().tobytes())
    flipped = bytearray(content)
    flipped[weight + 5] ^= 1
    for kind, broken, text in [
        ("half", content[: len(content) // 2], "truncated"),
        ("short", content[:-1], "truncated"),
        ("flipped", flipped, "checksum"),
    ]:
        (group.folder / f"{kind}_{file}").write_bytes(broken)
        group.refusal(f"{name}_{kind}", f"{kind}_{file}", raises("model", text))

    # Unpacked and packed again by a zip tool, which compresses and adds entries for folders.
    with (
        zipfile.ZipFile(group.folder / file) as source,
        zipfile.ZipFile(group.folder / f"zipped_{file}", "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        copy.mkdir(source.namelist()[0].split("/")[0])
        for record in source.namelist():
            copy.writestr(record, source.read(record))
    group.model(f"{name}_zipped", f"zipped_{file}", [like(module, x)])


def make(group):
    module = nn.Linear(4, 3)
    x = torch.randn(2, 4)
    foreign(group, module)
    exported = group.export("linear", module, x)
    damaged(group, "export", exported, module, x)
    damaged(group, "script", group.script("linear", torch.jit.script(module)), module, x)

    file = group.script("reads", torch.jit.script(Reads()))
    group.refusal("reads", file, raises("model", "aten::from_file", "touches files"))

    for name, options, error in [
        ("threads", {"threads": -1}, raises("invalid_argument", "threads", "-1")),
        ("device", {"device": "gpu"}, raises("invalid_argument", "'gpu'", "cuda")),
        ("no_gpu", {"device": "cuda:99"}, raises("model", "cuda:99", "not available")),
    ]:
        group.refusal(f"option_{name}", exported, error, options=options)
