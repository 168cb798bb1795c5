"""Times Torchlink beside its peers and prints Markdown tables. See docs/benchmarks.md.

Flags in the environment variable BENCH are added to those on the command line.
"""

import argparse
import os
import shlex
import sys
from pathlib import Path

import suite_models
import suite_precision
import suite_python
import suite_scaling
import suite_serving
import suite_startup
import suite_tensors
import suite_width
from engines import CORES, ENGINES, ROOT, Build
from report import TIMING, update_docs

SUITES = {
    "models": suite_models,
    "width": suite_width,
    "precision": suite_precision,
    "serving": suite_serving,
    "tensors": suite_tensors,
    "startup": suite_startup,
    "python": suite_python,
    "scaling": suite_scaling,
}
MORE_PEERS = {"models": ["djl"], "startup": ["djl"], "tensors": ["djl", "javacpp"]}


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suite", choices=SUITES)
    add("--rows", nargs="+", choices=suite_models.ROWS, default=list(suite_models.ROWS))
    add("--models", nargs="+", choices=suite_width.TITLES, default=list(suite_width.TITLES))
    add("--batches", nargs="+", type=int, choices=[1, 8, 32], default=[1, 8, 32])
    add("--engines", nargs="+", choices=ENGINES, help="ratios are for the first of Torchlink's")
    threads = sorted({1, max(1, CORES // 2), CORES})
    add("--threads", nargs="+", type=int, default=threads, help="the settings to try on each peer")
    add("--seconds", type=float, help="how long to warm, and then to time, each engine")
    add("--turns", type=int, help="into how many turns the timing is split")
    add("--build", type=Path, default=ROOT / "build" / "release", help="CMake's build folder")
    add("--update-docs", action="store_true", help="put the result into the manual")
    parser.set_defaults(**TIMING)
    options = parser.parse_args(arguments)

    if min(options.seconds, options.turns, *options.threads) <= 0:
        parser.error("--seconds, --turns and --threads must be positive")
    if options.engines is None:
        options.engines = ["java", "onnxruntime", *MORE_PEERS.get(options.suite, [])]
    elif "javacpp" in options.engines and options.suite != "tensors":
        parser.error("javacpp is timed on tensors only")
    return options


def main() -> None:
    options = parse(sys.argv[1:] + shlex.split(os.environ.get("BENCH", "")))
    text = SUITES[options.suite].run(Build(options.build), options)
    print(f"\n{text}")
    if options.update_docs:
        update_docs(options.suite, text)


if __name__ == "__main__":
    main()
