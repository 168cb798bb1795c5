"""What the tests share. It does not import torch."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import torchlink
from hypothesis import strategies

CASES = Path(os.environ["TORCHLINK_CASES"])

NUMPY_DTYPES = [
    str(dtype) for dtype in torchlink.DType if not dtype.startswith(("bfloat", "float8"))
]

PREAMBLE = f"""
import gc, os, sys, threading, time
from pathlib import Path
import numpy as np
import torchlink
CASES = Path({str(CASES)!r})
"""


def run_child(script, *, code=0, preamble=PREAMBLE, env=None):
    """Runs a script in a new process, which must end with `code`, and returns what it printed."""
    command = [sys.executable, "-X", "faulthandler", "-c", preamble + textwrap.dedent(script)]
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert done.returncode == code, done.stdout + done.stderr
    assert not re.search("Fatal Python error|terminate called|Exception in thread", done.stderr), (
        done.stderr
    )
    return done.stdout.strip()


def address(array):
    return np.asarray(array).__array_interface__["data"][0]


def same_bits(actual, expected):
    """Compares shapes, dtypes and elements, with NaN equal to itself, whatever the layouts."""
    actual = np.asarray(actual)
    expected = expected.astype(expected.dtype.newbyteorder("="))
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


@strategies.composite
def arrays(draw, dtypes=NUMPY_DTYPES, irregular=False):
    """Arrays of random bits in any layout: permuted, sliced and broadcast.

    Irregular ones may also be reversed, byte-swapped or misaligned.
    """
    dtype = np.dtype(draw(strategies.sampled_from(dtypes)))
    shape = draw(strategies.lists(strategies.sampled_from([1, 2, 3, 4, 5, 0]), max_size=5))
    offset = draw(strategies.integers(0, 1)) if irregular else 0
    if irregular and draw(strategies.booleans()):
        dtype = dtype.newbyteorder()
    random = np.random.default_rng(draw(strategies.integers(0, 2**16)))
    size = int(np.prod(shape)) * dtype.itemsize + offset
    memory = random.integers(0, 2 if dtype.kind == "b" else 256, size, dtype=np.uint8)
    array = memory[offset:].view(dtype).reshape(shape)
    array = array.transpose(draw(strategies.permutations(range(len(shape)))))
    steps = strategies.sampled_from([1, 2, -1, -2] if irregular else [1, 2])
    array = array[(..., *(slice(None, None, draw(steps)) for _ in shape))]
    if draw(strategies.integers(0, 3)) == 3:
        array = np.broadcast_to(array, (2, *array.shape))
    return array
