"""Runs each engine in a process of its own, and gives the processes turns.

Two versions of libtorch cannot share a process, and an idle engine's threads spin, so a worker is
stopped whenever it has no command. It reads lines, and answers each with a line of numbers:

    load MODEL MAX_BATCH INPUT.npy...   replaces the task "model", and answers with its output
    use INPUT.npy...                    the same, with the model that is loaded; not from C++
    opening                             answers with the seconds of the last load; from Java only
    time TASK SECONDS CALLERS           makes one untimed call, and answers with elapsed / calls;
                                        or with that call's time, if it takes over 0.2 s
    serve IDS.npy CALLERS               from Java only; see Sentences.java

Only Torchlink merges concurrent calls, so its peers ignore MAX_BATCH.
"""

import signal
import statistics
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field

from engines import ENVIRONMENT, MODELS


class Worker:
    def __init__(self, engine: str, command: list[str], threads: int = 0) -> None:
        self.engine = engine
        self.threads = threads
        self._process = subprocess.Popen(
            command,
            cwd=MODELS,
            env=ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, *words: object) -> list[float]:
        self._process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            print(*words, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise SystemExit(f"{self.engine} ended with code {self._process.wait()} on {words}")
        self._process.send_signal(signal.SIGSTOP)
        return [float(word) for word in answer.split()]

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        # A normal exit lets ONNX Runtime delete the libraries that it unpacked.
        self._process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        try:
            self._process.wait(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.kill()


@dataclass
class Entry:
    """One task on one worker. Entries with the same name are settings of one contender."""

    name: str
    worker: Worker
    task: str
    times: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.times)


def race(entries: list[Entry], seconds: float, turns: int, callers: int = 1) -> dict[str, Entry]:
    """Warms each entry for `seconds`, times it as long again, and returns each name's best."""

    def best() -> dict[str, Entry]:
        return {e.name: e for e in sorted(entries, key=lambda e: e.median, reverse=True)}

    for entry in entries:
        # In parts, so that the JVM recompiles the timing loop with its exit before the first turn.
        for _ in range(2):
            if entry.worker.ask("time", entry.task, seconds / 2, callers)[0] > 0.2:
                break
    for turn in range(turns):
        for entry in entries:
            entry.times += entry.worker.ask("time", entry.task, seconds / turns, callers)
        if turn == 2:
            leaders = best()
            entries = [e for e in entries if min(e.times) < 1.3 * leaders[e.name].median]
    return best()
