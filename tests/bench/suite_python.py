"""Small operations and start-up from Python, beside PyTorch."""

import subprocess
from argparse import Namespace

from engines import ROOT, Build
from report import machine


def run(build: Build, _: Namespace) -> str:
    minilm = ROOT / "build" / "cases" / "minilm" / "minilm.pt2"
    commands = [build.python("python_operations.py"), [*build.python("python_startup.py"), minilm]]
    parts = [subprocess.check_output(command, text=True) for command in commands]
    return "\n".join([*parts, f"Measured on {machine()}."])
