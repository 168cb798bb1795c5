"""Where the examples and their models are, and how to run one."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
DEMO = Path(os.environ["TORCHLINK_DEMO"])
CASES = Path(os.environ["TORCHLINK_CASES"])
MLP = CASES / "basics" / "mlp.pt2"
JAVA = os.environ["TORCHLINK_JAVA"]
JARS = str(DEMO / "lib" / "*")


def run(*command, **settings):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **settings)


def output_of(*command, **settings):
    result = run(*command, **settings)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def java(source, folder, *flags):
    """Compiles a program into a folder, and returns the command that runs it."""
    javac = Path(JAVA).with_stem("javac")
    paths = "-cp", JARS, "-sourcepath", EXAMPLES, "-d", folder
    output_of(javac, "-Xlint", "-Werror", *flags, *paths, source)
    return [JAVA, "-cp", f"{folder}{os.pathsep}{JARS}", source.stem]
