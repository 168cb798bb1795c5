"""Exports the benchmark's models, unless they are up to date: models.py FOLDER [MODEL...].

Each model is saved as <model>.pt2, <model>.onnx and, if DJL runs it, <model>.pt. Each of its
cases gets a folder with an .npy file for every input, PyTorch's result as expected.npy, and
case.json, which holds the order of the inputs and the count of floating-point operations.
"""

import hashlib
import json
import logging
import os
import sys
import warnings
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODELS = ["mlp", "minilm", "resnet50", "vit"]


def export(name: str, folder: Path) -> None:
    import networks
    import numpy as np
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    network = networks.build(name)
    model = network.model
    example = tuple(network.example.values())

    program = torch.export.export(model, example, dynamic_shapes=network.dynamic_shapes)
    torch.export.save(program, folder / f"{name}.pt2")
    if network.traced:
        torch.jit.trace(model, example, check_trace=False).save(folder / f"{name}.pt")
    torch.onnx.export(
        program,
        f=folder / f"{name}.onnx",
        input_names=list(network.example),
        external_data=False,
        verbose=False,
    )

    for case, inputs in network.cases.items():
        (folder / case).mkdir(exist_ok=True)
        for key, tensor in inputs.items():
            np.save(folder / case / f"{key}.npy", tensor.numpy())
        np.save(folder / case / "expected.npy", model(*inputs.values()).numpy())
        # The counter sees attention's products only in the plain form.
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            model(*(tensor[:1] for tensor in inputs.values()))
        rows = len(next(iter(inputs.values())))
        description = {"inputs": list(inputs), "flops": rows * counter.get_total_flops()}
        (folder / case / "case.json").write_text(json.dumps(description))


def ensure(folder: Path, names: list[str]) -> None:
    sources = [HERE / "networks.py", HERE.parents[1] / "requirements" / "build.txt"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        stamp = folder / f"{name}.made-from"
        if not stamp.exists() or stamp.read_text() != digest:
            print(f"Exporting {name}", flush=True)
            export(name, folder)
            stamp.write_text(digest)


if __name__ == "__main__":
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    ensure(Path(sys.argv[1]), sys.argv[2:] or MODELS)
