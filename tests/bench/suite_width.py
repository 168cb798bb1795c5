"""Many kinds of model at three batch sizes, and the time to load each."""

import statistics
import sys
from argparse import Namespace
from contextlib import ExitStack

from engines import CORES, ENGINES, Build
from report import duration, setting, table, verdict
from suite_models import Row, export, load
from workers import Entry, Worker, race

TITLES = {
    "bert": "bert-base",
    "distilbert": "distilbert",
    "mpnet": "all-mpnet-base-v2",
    "distilgpt2": "distilgpt2",
    "whisper": "whisper-tiny encoder",
    "dinov2": "dinov2-small",
    "resnet18": "ResNet-18",
    "mobilenet": "MobileNetV3-Large",
    "efficientnet": "EfficientNet-B0",
    "convnext": "ConvNeXt-Tiny",
    "lstm": "LSTM",
    "recommender": "recommender",
}
OURS = "java", "python"
OTHERS = "onnxruntime", "unoptimized", "eager"
# With more work than this, one thread is never a peer's best setting.
SMALL_FLOPS = 1e9


def measure(workers: list[Worker], rows: list[Row], options: Namespace) -> list[dict[str, float]]:
    """Returns each engine's seconds, for each of one model's rows."""
    results = []
    for row in rows:
        is_small = row.description()["flops"] < SMALL_FLOPS
        racing = [worker for worker in workers if is_small or worker.threads in {0, CORES}]
        for worker in racing:
            load(worker, row, is_loaded=row is not rows[0])
        entries = [Entry(worker.engine, worker, "model") for worker in racing]
        best = race(entries, options.seconds, options.turns)
        results.append({name: entry.median for name, entry in best.items()})
        cells = [f"{name} {duration(results[-1][name])}" for name in (*OURS, *OTHERS)]
        print(f"{row.case}: {', '.join(cells)}", file=sys.stderr, flush=True)
    return results


def opening(worker: Worker, row: Row) -> float:
    load(worker, row)
    return worker.ask("opening")[0]


def summary(results: dict[tuple[str, int], dict[str, float]]) -> list[str]:
    notes = []
    for ours in OURS:
        mean = statistics.geometric_mean(r["onnxruntime"] / r[ours] for r in results.values())
        notes.append(f"From {ours.title()}, the geometric mean is **{mean:.2f}x** ONNX Runtime's.")
    for other in OTHERS[1:]:
        slower = [
            f"{name} x {batch}" for (name, batch), r in results.items() if r["python"] > r[other]
        ]
        notes.append(
            f"From Python, slower than {ENGINES[other].title}: {', '.join(slower) or 'none'}."
        )
    return notes


def run(build: Build, options: Namespace) -> str:
    results, openings = {}, []
    with ExitStack() as stack:
        workers = [
            stack.enter_context(Worker(name, build.command(name, threads), threads))
            for name in (*OURS, *OTHERS)
            for threads in (options.threads if ENGINES[name].is_peer else [0])
        ]
        java, peer = workers[0], [w for w in workers if w.engine == "onnxruntime"][-1]
        for name in options.models:
            rows = [Row(TITLES[name], name, f"{name}-x{batch}") for batch in options.batches]
            export(rows)
            times = measure(workers, rows, options)
            results |= {(TITLES[name], b): t for b, t in zip(options.batches, times, strict=True)}
            turns = [[opening(worker, rows[0]) for worker in (java, peer)] for _ in range(5)]
            ours, theirs = map(statistics.median, zip(*turns, strict=True))
            openings.append(
                [TITLES[name], duration(ours), duration(theirs), verdict(ours <= theirs)]
            )

    head = ["Model", "Batch", "Java", "Python", *(ENGINES[name].title for name in OTHERS), "Ratio"]
    lines = [
        [
            title,
            str(batch),
            *(duration(times[name]) for name in (*OURS, *OTHERS)),
            f"{times['onnxruntime'] / times['java']:.2f}x",
        ]
        for (title, batch), times in results.items()
    ]
    loading = table(["Loading, from Java", "Torchlink", "ONNX Runtime", "No slower"], openings)
    return "\n\n".join([table(head, lines), "\n".join(summary(results)), loading, setting(options)])
