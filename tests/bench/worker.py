"""Serves the commands that workers.py describes, through Torchlink's Python API."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np
import torchlink

Task = Callable[[], np.ndarray]


def load(file: str, max_batch: str, *input_files: str) -> Task:
    model = torchlink.Module.load(file, max_batch=int(max_batch))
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
    task()
    with ThreadPoolExecutor(callers) as pool:
        start = perf_counter()
        others = [pool.submit(repeat, task, start + budget) for _ in range(callers - 1)]
        calls = repeat(task, start + budget) + sum(other.result() for other in others)
        return (perf_counter() - start) / calls


if __name__ == "__main__":
    for line in sys.stdin:
        command, *words = line.split()
        if command == "load":
            task = load(*words)
            print(*task().ravel().tolist(), flush=True)
        else:
            print(seconds_per_call(task, float(words[1]), int(words[2])), flush=True)
