"""Whole models, from arrays in to an array out."""

import json
import statistics
import subprocess
import sys
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from chart import save_chart
from engines import CORES, ENGINES, HERE, MODELS, Build
from report import duration, rate, setting, table, verdict
from workers import Entry, Worker, race

TOLERANCE = 1e-4
# A row this near the FMA peak has met its floor, whatever the peers do.
NEAR_PEAK = 0.9


@dataclass(frozen=True)
class Row:
    title: str
    model: str
    case: str
    floor: float = 1
    aim: float = 1
    callers: int = 1
    max_batch: int = 1

    def description(self) -> dict:
        return json.loads((MODELS / self.case / "case.json").read_text())


# Rows with many callers come last: the OpenMP teams that DJL keeps for them slow its later calls.
ROWS = {
    "mlp": Row("MLP 64-256-128-1, one row", "mlp", "mlp", 2.5, 4),
    "minilm-16": Row("MiniLM, 16 tokens", "minilm", "minilm-16", 1.4, 1.75),
    "minilm-128": Row("MiniLM, 128 tokens", "minilm", "minilm-128", 1.2, 1.35),
    "resnet50": Row("ResNet-50, 224 x 224", "resnet50", "resnet50", 1.1, 1.5),
    "vit": Row("ViT-B/16, 224 x 224", "vit", "vit", 1.1, 1.25),
    "mlp-callers": Row("MLP, 16 callers", "mlp", "mlp", 2.5, 4, 16),
    "minilm-callers": Row(
        "MiniLM, 16 tokens, 16 callers, batching", "minilm", "minilm-16", 1.6, 1.9, 16, 16
    ),
}


def export(rows: list[Row]) -> None:
    names = dict.fromkeys(row.model for row in rows)
    subprocess.run([sys.executable, HERE / "models.py", MODELS, *names], check=True)


def load(worker: Worker, row: Row, *, is_loaded: bool = False) -> float:
    """Has the worker run the row's model once, and returns its error relative to PyTorch."""
    inputs = [f"{row.case}/{name}.npy" for name in row.description()["inputs"]]
    file = row.model + ENGINES[worker.engine].suffix
    command = ["use"] if is_loaded else ["load", file, row.max_batch]
    output = np.array(worker.ask(*command, *inputs))
    expected = np.load(MODELS / row.case / "expected.npy").ravel()
    error = np.inf
    if output.shape == expected.shape:
        error = np.linalg.norm(output - expected) / np.linalg.norm(expected)
    # suite_precision.py judges a narrow precision on real inputs. This only catches nonsense.
    if not error < (TOLERANCE if ENGINES[worker.engine].precision == "float32" else 0.5):
        raise SystemExit(f"{row.title}: {worker.engine} differs from PyTorch by {error:.1e}")
    return float(error)


def measure(build: Build, rows: list[Row], options: Namespace) -> tuple[list[dict], float]:
    """Returns each row's best entries by engine, and the largest error of any engine."""
    results, errors = [], []
    with ExitStack() as stack:
        workers = [
            stack.enter_context(Worker(name, build.command(name, threads), threads))
            for name in options.engines
            for threads in (options.threads if ENGINES[name].is_peer else [0])
        ]
        for row in rows:
            errors += [load(worker, row) for worker in workers]
            entries = [Entry(worker.engine, worker, "model") for worker in workers]
            best = race(entries, options.seconds, options.turns, row.callers)
            cells = [f"{name} {cell(row, best[name])}" for name in options.engines]
            print(f"{row.title}: {', '.join(cells)}", file=sys.stderr, flush=True)
            results.append(best)
    return results, max(errors)


def cell(row: Row, entry: Entry) -> str:
    figure = duration(entry.median) if row.callers == 1 else rate(entry.median)
    return f"{figure} ({entry.worker.threads})" if entry.worker.threads else figure


def fma_peak(build: Build) -> tuple[float, str]:
    isa, flops = subprocess.check_output([build.paths["fma_peak"], str(CORES)], text=True).split()
    return float(flops), isa


def run(build: Build, options: Namespace) -> str:
    rows = [row for name, row in ROWS.items() if name in options.rows]
    export(rows)
    before = fma_peak(build)
    results, error = measure(build, rows, options)
    peak, isa = max(before, fma_peak(build))

    peers = [name for name in options.engines if ENGINES[name].is_peer]
    ours = next((name for name in options.engines if name not in peers), None)
    head = ["Case", *(ENGINES[name].title for name in options.engines)]
    lines = [
        [row.title, *(cell(row, best[name]) for name in options.engines)]
        for row, best in zip(rows, results, strict=True)
    ]
    notes = [
        f"{setting(options)} The {isa} FMA peak was {peak / 1e9:.0f} GFLOP/s.",
        f"No engine's output was further than {error:.0e} from PyTorch's.",
    ]
    if ours and peers:
        head += ["Of peak", "Ratio", "Floor", "Aim"]
        ratios = []
        for row, best, line in zip(rows, results, lines, strict=True):
            share = row.description()["flops"] / best[ours].median / peak
            ratios.append(min(best[name].median for name in peers) / best[ours].median)
            met = ratios[-1] >= row.floor or share >= NEAR_PEAK
            floor = f"{row.floor}x {verdict(met)}"
            line += [f"{share:.0%}", f"{ratios[-1]:.2f}x", floor, f"{row.aim}x"]
        mean = statistics.geometric_mean(ratios)
        if options.update_docs:
            save_chart({row.title: ratio for row, ratio in zip(rows, ratios, strict=True)})
        notes.insert(0, f"Geometric mean of the ratios to the fastest peer: **{mean:.2f}x**.")
    return "\n".join([table(head, lines), "", *notes])
