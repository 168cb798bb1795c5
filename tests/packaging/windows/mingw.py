"""Compiles for Windows. MinGW can build whatever includes no header of libtorch."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]
BUILD = Path(os.environ["TORCHLINK_BUILD"])
JDK = Path(os.environ["TORCHLINK_JAVAC"]).resolve().parents[1]

# The one header in which a JDK for Windows differs.
JNI_MD = """#pragma once
#define JNIEXPORT __declspec(dllexport)
#define JNIIMPORT __declspec(dllimport)
#define JNICALL __stdcall
typedef long jint;
typedef long long jlong;
typedef signed char jbyte;
"""


def run(*command, **settings):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def compile_in(folder, *arguments):
    (folder / "jni_md.h").write_text(JNI_MD)
    run(
        *("x86_64-w64-mingw32-g++-posix", "-std=c++20", "-Wall", "-Wextra", "-Werror"),
        *("-isystem", folder, "-isystem", JDK / "include"),
        *("-I", ROOT / "src" / "include", "-I", ROOT / "swig", *arguments),
        cwd=folder,
    )
