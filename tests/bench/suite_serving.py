"""Batching: sentences of mixed lengths from many callers, and what it costs a lone caller."""

import subprocess
import sys
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from engines import ENGINES, ENVIRONMENT, HERE, MODELS, Build, is_stale
from report import duration, rate, setting, table, verdict
from suite_models import ROWS, TOLERANCE, export, load
from workers import Entry, Worker, race

SENTENCES = MODELS / "sentences"
ROW = ROWS["minilm-callers"]


def serve(worker: Worker) -> tuple[float, np.ndarray]:
    """Embeds every sentence once, and returns the seconds per call and each call's latency."""
    expected = np.load(SENTENCES / "expected.npy")
    answer = np.array(worker.ask("serve", "sentences/ids.npy", ROW.callers))
    elapsed, latencies, output = np.split(answer, [1, 1 + len(expected)])
    # The embeddings have length 1, so this is each one's relative error.
    error = np.linalg.norm(output.reshape(expected.shape) - expected, axis=1).max()
    if not error < TOLERANCE:
        raise SystemExit(f"a sentence from {worker.engine} differs from PyTorch by {error:.1e}")
    return elapsed.item() / len(expected), latencies


def mixed_lengths(build: Build, options: Namespace) -> str:
    peers = [name for name in options.engines if ENGINES[name].is_peer]
    settings = [("java", 0), *((name, threads) for name in peers for threads in options.threads)]
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(n, build.command(n, t), t)) for n, t in settings]
        for worker in workers:
            load(worker, ROW)
            serve(worker)
        turns = [[serve(worker) for worker in workers] for _ in range(options.turns)]

    lines, figures = [], []
    for (name, threads), samples in zip(settings, zip(*turns, strict=True), strict=True):
        times, latencies = zip(*samples, strict=True)
        time, (p50, p99) = np.median(times), np.percentile(latencies, [50, 99])
        figures.append((time, p99))
        title = ENGINES[name].title + (f" ({threads})" if threads else "")
        lines.append([title, rate(time), duration(p50), duration(p99)])
    lengths = np.count_nonzero(np.load(SENTENCES / "ids.npy"), axis=1)
    title = f"{lengths.min()} to {lengths.max()} tokens, mean {lengths.mean():.0f}"
    text = table([title, "Throughput", "Median latency", "99th percentile"], lines)
    if peers:
        (time, p99), (peer_time, peer_p99) = figures[0], min(figures[1:])
        text += (
            f"\n\nThroughput is **{peer_time / time:.2f}x** the best peer's; at least 1.6x: "
            f"{verdict(peer_time / time >= 1.6)}. "
            f"A lower 99th percentile than that peer's: {verdict(p99 < peer_p99)}."
        )
    return text


def lone_caller(build: Build, options: Namespace) -> str:
    lines = []
    command = build.command("java")
    with Worker("java", command) as on, Worker("java", command) as off:
        for row in ROWS["mlp"], ROWS["minilm-16"]:
            load(on, replace(row, max_batch=ROW.max_batch))
            load(off, row)
            entries = [Entry("on", on, "model"), Entry("off", off, "model")]
            # A few percent take many turns to show.
            race(entries, options.seconds, 5 * options.turns)
            times = [entry.median for entry in entries]
            loss = times[0] / times[1] - 1
            lines.append([row.title, *map(duration, times), f"{loss:+.1%}", verdict(loss < 0.05)])
    return table(["One caller", "Batching on", "Off", "Difference", "Under 5%"], lines)


def write_sentences() -> None:
    if is_stale(SENTENCES / "expected.npy", HERE / "sentences.py", HERE / "networks.py"):
        command = [sys.executable, HERE / "sentences.py", SENTENCES]
        subprocess.run(command, env=ENVIRONMENT, check=True)


def run(build: Build, options: Namespace) -> str:
    export([ROWS["mlp"], ROW])
    write_sentences()
    parts = [mixed_lengths(build, options), lone_caller(build, options)]
    return "\n\n".join([*parts, setting(options)])
