"""From the start of a process to the MLP's first result, with warm caches."""

import statistics
import subprocess
import time
from argparse import Namespace

from engines import ENGINES, Build
from report import duration, setting, table, verdict
from suite_models import ROWS, export, load
from workers import Worker


def first_result(name: str, command: list[str]) -> float:
    start = time.perf_counter()
    with Worker(name, command) as worker:
        load(worker, ROWS["mlp"])
        return time.perf_counter() - start


def run(build: Build, options: Namespace) -> str:
    export([ROWS["mlp"]])
    commands = {name: build.command(name) for name in options.engines}
    open_libtorch = [*build.java("OpenLibrary"), build.paths["libtorch"]]
    samples: dict[str, list[float]] = {name: [] for name in [*commands, "libtorch"]}
    for _ in range(1 + options.turns):
        for name, command in commands.items():
            samples[name].append(first_result(name, command))
        samples["libtorch"].append(float(subprocess.check_output(open_libtorch)))
    # The first round fills the caches.
    times = {name: statistics.median(values[1:]) for name, values in samples.items()}

    lines = [[f"{ENGINES[name].title}, first result", duration(times[name])] for name in commands]
    lines.append(["`System.load` of libtorch alone", duration(times["libtorch"])])
    limits = {}
    if "djl" in times:
        limits["Under half of DJL's time"] = times["djl"] / 2
    if "onnxruntime" in times:
        limits["No slower than ONNX Runtime plus opening libtorch"] = (
            times["onnxruntime"] + times["libtorch"]
        )
    notes = [
        f"{title} ({duration(limit)}): {verdict(times['java'] <= limit)}."
        for title, limit in limits.items()
        if "java" in times
    ]
    return "\n".join([table(["Start-up", "Time"], lines), "", *notes, setting(options)])
