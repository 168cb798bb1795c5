"""Writes the fuzzers' seeds, from the shared cases: seeds.py CASES FOLDER."""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy

SMALL = 20_000


def main(cases, root):
    def folder(name):
        (root / name).mkdir(parents=True, exist_ok=True)
        return root / name

    for file in [*cases.glob("exports_calls/*.model"), *sorted(cases.glob("operations/*"))[::8]]:
        if file.suffix in {".model", ".operation"} and file.stat().st_size < SMALL:
            (folder("bytes") / file.name).write_bytes(file.read_bytes())

    for index, dtype in enumerate(["?", "u1", ">i2", "i8", "f2", ">f4", "c8", ">c16"]):
        array = np.arange(6).astype(dtype).reshape([(6,), (2, 3), (1, 3, 2)][index % 3])
        with (folder("npy") / str(index)).open("wb") as file:
            np.lib.format.write_array(file, array.T, (1 + index % 3, 0))
        if array.dtype.isnative:
            tensors = {"a": array, "é": array[:0]}
            safetensors.numpy.save_file(
                tensors, folder("safetensors") / str(index), {"key": "text"}
            )

    for file in cases.glob("exports_[cg]*/*.pt2"):
        with zipfile.ZipFile(file) as archive:
            texts = {Path(name).name: archive.read(name) for name in archive.namelist()}
        names = "model.json", "model_weights_config.json", "model_constants_config.json"
        if not set(names) <= set(texts):
            continue
        # The tracebacks are most of the text.
        parts = [json.loads(texts[name], object_hook=without_long_texts) for name in names]
        if len(text := json.dumps(parts)) < SMALL:
            (folder("export") / file.stem).write_text(text)
        for index, guard in enumerate(parts[0].get("guards_code", [])):
            (folder("guard") / f"{file.stem}{index}").write_text(guard)


def without_long_texts(item):
    return {"stack_trace": "a\nb"} if "stack_trace" in item else item


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
