"""Creating, sharing, copying and serializing tensors from Java."""

from argparse import Namespace
from contextlib import ExitStack

from engines import ENGINES, Build
from report import duration, setting, table, verdict
from workers import Entry, Worker, race

# The task names are those of MemoryTasks.java.
VIEWS = {
    "wrap": "`Tensor.wrap`, close",
    "buffer": "`asByteBuffer`",
    "reshape": "`reshape`, close",
}
COPIES = {
    "of": ("`Tensor.of(float[])`, close", "plain-new-native"),
    "to-array": ("`toFloatArray`", "plain-new-floats"),
    "copy-to": ("`copyTo(float[])`", "plain-old-floats"),
    "tensor-to-bytes": ("`Tensor.toByteArray`", "plain-new-bytes"),
    "tensor-from-bytes": ("`Tensor.fromByteArray`, close", "plain-new-native"),
    "value-to-bytes": ("`Value.toByteArray`", "plain-new-bytes"),
    "value-from-bytes": ("`Value.fromByteArray`, close", "plain-new-native"),
}


def round_trips(build: Build, options: Namespace) -> str:
    names = ["java", *(name for name in options.engines if ENGINES[name].is_peer)]
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(name, build.command(name))) for name in names]
        entries = [Entry(worker.engine, worker, "round-trip") for worker in workers]
        best = race(entries, options.seconds, options.turns)
    times = [best[name].median for name in names]
    head = ["64 floats", *(ENGINES[name].title for name in names)]
    line = ["create, read, close", *map(duration, times)]
    if len(times) > 1:
        ratio = min(times[1:]) / times[0]
        head += ["Ratio", "At least 2x"]
        line += [f"{ratio:.2f}x", verdict(ratio >= 2)]
    return table(head, [line])


def pair(worker: Worker, tasks: list[str], options: Namespace) -> list[str]:
    """Returns the cells that hold the first of two tasks to 1.5 times the time of the second."""
    best = race([Entry(task, worker, task) for task in tasks], options.seconds / 3, options.turns)
    first, second = (best[task].median for task in tasks)
    ratio = first / second
    return [duration(first), duration(second), f"{ratio:.2f}x", verdict(ratio <= 1.5)]


def run(build: Build, options: Namespace) -> str:
    small = round_trips(build, options)
    with Worker("java", build.command("java")) as worker:
        copies = [
            [title, *pair(worker, [task, plain], options)]
            for task, (title, plain) in COPIES.items()
        ]
        views = [
            [title, *pair(worker, [f"{task}-large", f"{task}-small"], options)]
            for task, title in VIEWS.items()
        ]
    parts = [
        small,
        table(["Sharing", "64 MiB", "256 bytes", "Ratio", "At most 1.5x"], views),
        table(["Copying 64 MiB", "Torchlink", "Plain copy", "Ratio", "At most 1.5x"], copies),
        setting(options),
    ]
    return "\n\n".join(parts)
