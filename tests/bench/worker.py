"""Serves the commands that workers.py describes, from Python: worker.py ENGINE."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np
import torchlink

Task = Callable[[], np.ndarray]


def load(engine: str, file: str, max_batch: str) -> Callable[..., object]:
    if engine != "eager":
        return torchlink.Module.load(file, max_batch=int(max_batch), optimize=engine == "python")
    import networks
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = networks.build(file).model
    return torch.inference_mode()(lambda *inputs: model(*map(torch.from_numpy, inputs)))


def task_of(model: Callable[..., object], input_files: list[str]) -> Task:
    inputs = [np.load(name) for name in input_files]
    return lambda: np.asarray(model(*inputs))


def repeat(task: Task, deadline: float) -> int:
    calls = 1
    task()
    while perf_counter() < deadline:
        task()
        calls += 1
    return calls


def seconds_per_call(task: Task, budget: float, callers: int) -> float:
    start = perf_counter()
    task()
    if callers == 1 and (first := perf_counter() - start) > max(budget, 0.2):
        return first
    with ThreadPoolExecutor(callers) as pool:
        start = perf_counter()
        others = [pool.submit(repeat, task, start + budget) for _ in range(callers - 1)]
        calls = repeat(task, start + budget) + sum(other.result() for other in others)
        return (perf_counter() - start) / calls


if __name__ == "__main__":
    model = task = None
    for line in sys.stdin:
        command, *words = line.split()
        if command == "time":
            print(seconds_per_call(task, float(words[1]), int(words[2])), flush=True)
            continue
        if command == "load":
            model = load(sys.argv[1], *words[:2])
            del words[:2]
        task = task_of(model, words)
        print(*task().ravel().tolist(), flush=True)
