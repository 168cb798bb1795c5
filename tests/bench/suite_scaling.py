"""Time and memory at a usual size and at ten times that, each in a new Python process."""

import json
import subprocess
from argparse import Namespace

from engines import MODELS, Build
from report import duration, setting, table

JOBS = {
    "graph": ("Load an export, by nodes", 2_000),
    "list": ("`loads(dumps(list))`, by items", 300_000),
    "dict": ("`loads(dumps(dict))`, by items", 100_000),
    "file": ("Save and load safetensors, by tensors", 10_000),
}


def run(build: Build, options: Namespace) -> str:
    def measure(job: str, size: int) -> list[float]:
        command = [*build.python("scaling.py"), job, str(size), MODELS]
        return min(json.loads(subprocess.check_output(command)) for _ in range(3))

    lines = []
    for job, (title, size) in JOBS.items():
        (time, memory), (more_time, more_memory) = measure(job, size), measure(job, 10 * size)
        times = f"{duration(time)}, {duration(more_time)}"
        memories = f"{memory / 1e6:.0f} MB, {more_memory / 1e6:.0f} MB"
        lines.append(
            [
                title,
                f"{size:,}, {10 * size:,}",
                times,
                f"{more_time / time:.1f}x",
                memories,
                f"{more_memory / memory:.1f}x",
            ]
        )
    head = ["Job", "Sizes", "Time, best of 3", "Growth", "Peak memory added", "Growth"]
    return f"{table(head, lines)}\n\n{setting(options)}"
