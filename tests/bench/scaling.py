"""Prints the seconds and the peak bytes of one of suite_scaling.py's jobs: JOB SIZE FOLDER."""

import multiprocessing
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torchlink


def export(nodes: int, file: Path) -> None:
    import torch

    layers = [each for _ in range(nodes // 2) for each in (torch.nn.Linear(4, 4), torch.nn.Tanh())]
    program = torch.export.export(torch.nn.Sequential(*layers), (torch.ones(1, 4),))
    torch.export.save(program, file)


def prepare(job: str, size: int, folder: Path) -> Callable[[], object]:
    folder.mkdir(parents=True, exist_ok=True)
    if job == "graph":
        file = folder / f"chain-{size}.pt2"
        if not file.exists():
            writer = multiprocessing.get_context("spawn").Process(target=export, args=[size, file])
            writer.start()
            writer.join()
        return lambda: torchlink.Module.load(file)
    if job == "file":
        file = folder / "many.safetensors"
        tensors = {f"tensor{i}": torchlink.ones(4) for i in range(size)}
        return lambda: torchlink.save_safetensors(file, tensors) or torchlink.load_safetensors(file)
    value = list(range(size)) if job == "list" else {f"key{i}": i for i in range(size)}
    return lambda: torchlink.loads(torchlink.dumps(value))


def memory(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(field)[1].split()[0])


if __name__ == "__main__":
    task = prepare(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
    before, start = memory("VmRSS:"), time.perf_counter()
    result = task()
    print([time.perf_counter() - start, memory("VmHWM:") - before])
