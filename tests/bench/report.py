"""Markdown for the benchmarks' results."""

import re
from argparse import Namespace
from pathlib import Path

from engines import CORES, ROOT

TIMING = {"seconds": 1, "turns": 9}


def duration(seconds: float) -> str:
    scale, unit = next(u for u in [(1e3, "ms"), (1e6, "µs"), (1e9, "ns")] if seconds * u[0] >= 1)
    return f"{digits(seconds * scale)} {unit}"


def rate(seconds: float) -> str:
    return f"{float(f'{1 / seconds:.3g}'):,.0f}/s"


def digits(number: float) -> str:
    return f"{number:.{0 if number >= 100 else 1 if number >= 10 else 2}f}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = [head, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def machine() -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return f"{CORES} cores of {facts['model name']} (family {facts['cpu family']})"


def setting(options: Namespace) -> str:
    """Says where a suite ran, and with which of the timing flags changed."""
    flags = [
        f"--{name} {getattr(options, name):g}"
        for name, default in TIMING.items()
        if getattr(options, name) != default
    ]
    return f"Measured on {machine()}" + (f", with `{' '.join(flags)}`." if flags else ".")


def update_docs(suite: str, text: str) -> None:
    """Replaces what stands between <!-- suite --> and <!-- end --> in the manual."""
    page = ROOT / "docs" / ("precision.md" if suite == "precision" else "benchmarks.md")
    before, mark, rest = page.read_text().partition(f"<!-- {suite} -->\n")
    page.write_text(f"{before}{mark}{text}\n{rest[rest.index('<!-- end -->') :]}")
