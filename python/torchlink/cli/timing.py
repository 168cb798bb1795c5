"""The command `bench`."""

import math
import threading
import time
from argparse import Namespace
from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from torchlink.cli import loading, terminal
from torchlink.cli.terminal import show

PERCENTILES = 50, 90, 99


def _measure(
    call: Callable[[], object], callers: int, seconds: float, label: str
) -> tuple[list[float], float]:
    """Returns every call's seconds in rising order, and the calls in a second."""
    stop = threading.Event()

    def caller() -> "array[float]":
        times = array("f")
        try:
            while not (times and stop.is_set()):
                before = time.perf_counter()
                call()
                times.append(time.perf_counter() - before)
        finally:
            stop.set()
        return times

    with ThreadPoolExecutor(callers) as pool:
        start = time.perf_counter()
        try:
            futures = [pool.submit(caller) for _ in range(callers)]
            while not stop.is_set() and (left := start + seconds - time.perf_counter()) > 0:
                with terminal.progress(f"{label}, {math.ceil(left)} s left"):
                    stop.wait(min(left, 1))
        finally:
            stop.set()
    elapsed = time.perf_counter() - start
    times = sorted(each for future in futures for each in future.result())
    return times, len(times) / elapsed


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} us"


def bench(given: Namespace) -> int:
    """Measure a model's latency and throughput."""
    model = loading.load(given)
    inputs = loading.inputs_of(given, model)
    _measure(lambda: model(**inputs), given.callers, min(given.seconds / 3, 1), "Warming up")
    times, rate = _measure(lambda: model(**inputs), given.callers, given.seconds, "Timing")
    latency = {f"p{p}": times[math.ceil(p / 100 * len(times)) - 1] for p in PERCENTILES}
    latency["max"] = times[-1]
    shapes = {name: list(item.shape) for name, item in inputs.items() if hasattr(item, "shape")}
    mean_batch = model.stats().mean_batch
    profile = model.profile(**inputs) if given.profile else None

    if given.json:
        facts = {"precision": model.precision(), "shapes": shapes, "callers": given.callers}
        facts |= {"calls": len(times), "calls_per_second": rate, "latency_seconds": latency}
        facts |= {"mean_batch": mean_batch}
        if profile:
            facts["profile_seconds"] = {name: profile.seconds(name) for name in profile.operators}
        print(terminal.as_json(facts))
        return 0
    show(f"model       {str(model).splitlines()[0]}")
    show("inputs      " + terminal.escaped(", ".join(f"{n} {s}" for n, s in shapes.items())))
    show(f"throughput  {rate:,.1f} calls/s from {given.callers} thread(s), {len(times):,} calls")
    show("latency     " + ", ".join(f"{name} {_duration(each)}" for name, each in latency.items()))
    if given.max_batch:
        show(f"batches     {mean_batch:.1f} calls on average")
    if profile:
        show(f"\n{profile}")
    return 0
