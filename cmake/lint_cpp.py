"""Runs clang-format and clang-tidy from the project's root: lint_cpp.py BUILD [SOURCE...]."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOOLS = Path(sys.executable).parent
FOLDERS = ("src", "swig", "java", "python", "tests", "examples")
# Clang cannot read GCC's precompiled headers, and is quicker with only what a file includes.
PRECOMPILED = re.compile(r" -Winvalid-pch| -include \S*cmake_pch\.hxx| -o \S+ -c \S+$")


def compiler_flags(build: Path) -> dict[Path, list[str]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {
        Path(entry["file"]): shlex.split(PRECOMPILED.sub("", entry["command"])) for entry in entries
    }
    compiler = next(iter(commands.values()))[0]
    own_headers = subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()
    extra = ["-idirafter", own_headers, "-Wno-unknown-warning-option"]  # For omp.h.
    return {file: [*command[1:], *extra] for file, command in commands.items()}


def units_of(flags: dict[Path, list[str]]) -> dict[Path, Path]:
    """Maps each source that the build compiles as part of a larger unit to that unit."""
    return {
        Path(member): unit
        for unit in flags
        if unit.parent.name == "Unity"
        for member in re.findall(r'#include "(.+)"', unit.read_text())
    }


def tidy(source: Path, flags: list[str]) -> bool:
    command = [TOOLS / "clang-tidy", "--quiet", source, "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main(build: Path, chosen: list[Path]) -> bool:
    files = chosen or [
        file.resolve()
        for folder in FOLDERS
        for pattern in ("*.h", "*.cpp")
        for file in Path(folder).rglob(pattern)
    ]
    formatted = subprocess.call([TOOLS / "clang-format", "--dry-run", "--Werror", *files]) == 0
    flags = compiler_flags(build)
    # The programs that tests build outside the checkout see only the public headers.
    consumer = ["-std=c++20", "-Isrc/include"]
    # What is for Windows alone needs its headers.
    sources = [file for file in files if file.suffix == ".cpp" and "_windows" not in file.name]
    larger = units_of(flags)
    units = dict.fromkeys(larger.get(source, source) for source in sources)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tidied = list(pool.map(lambda unit: tidy(unit, flags.get(unit, consumer)), units))
    print(f"clang-tidy passes {sum(tidied)} of {len(tidied)} units, of {len(sources)} files")
    return formatted and all(tidied)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]]))
