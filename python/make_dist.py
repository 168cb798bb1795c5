"""Packs an installed package as a wheel, with no second compilation, and the sources as an sdist.

Usage, in the project's root: make_dist.py PACKAGE_FOLDER OUTPUT_FOLDER
"""

import platform
import re
import subprocess
import sys
from pathlib import Path

from scikit_build_core import build

# The newest symbol versions of the C++ runtime that manylinux_2_N promises, for each N.
MANYLINUX = {
    28: {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)},
    31: {"GLIBCXX": (3, 4, 28), "CXXABI": (1, 3, 12), "GCC": (7, 0, 0)},
    34: {"GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0)},
    35: {"GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12, 0, 0)},
    39: {"GLIBCXX": (3, 4, 33), "CXXABI": (1, 3, 15), "GCC": (14, 0, 0)},
}


def linux_platform(package: Path) -> str:
    """Returns the oldest manylinux tag whose glibc and libstdc++ suffice for the package."""
    listing = subprocess.run(
        ["readelf", "--version-info", *package.glob("*.so")],
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    needs = [
        (library, tuple(map(int, version.split("."))))
        for library, version in re.findall(r"Name: (GLIBC|GLIBCXX|CXXABI|GCC)_([\d.]+)", listing)
    ]
    glibc = max((version[1] for library, version in needs if library == "GLIBC"), default=None)
    for minor, limits in MANYLINUX.items():
        if glibc and all(version <= limits.get(library, version) for library, version in needs):
            return f"manylinux_2_{max(minor, glibc)}_{platform.machine()}"
    return f"linux_{platform.machine()}"  # This promises nothing.


def main(package: Path, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    for old in [*output.glob("torchlink-*.whl"), *output.glob("torchlink-*.tar.gz")]:
        old.unlink()
    settings: dict[str, str | list[str]] = {
        "wheel.cmake": "false",
        "wheel.platlib": "true",
        **{f"wheel.force-include.{each}": each.name for each in package.parent.iterdir()},
    }
    if sys.platform == "linux":
        python = f"cp{sys.version_info.major}{sys.version_info.minor}"
        settings["wheel.tags"] = f"{python}-{python}{sys.abiflags}-{linux_platform(package)}"
    print(output / build.build_wheel(str(output), settings))
    print(output / build.build_sdist(str(output)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
