"""Times small conversions and operations from Python, in Torchlink and in PyTorch.

Usage: PYTHONPATH=<the staged package> python python_operations.py
"""

import timeit

import numpy as np
import torch
import torchlink

# Each row is what Torchlink runs, and what PyTorch does if that differs.
ROWS = [
    ("lib.asarray(array)", "lib.from_numpy(array)"),
    ("lib.tensor(array)", None),
    ("lib.tensor(numbers)", None),
    ("lib.from_dlpack(array)", None),
    ("np.asarray(x)", "x.numpy()"),
    ("np.from_dlpack(x)", None),
    ("x.tolist()", None),
    ("one.item()", None),
    ("x.shape", None),
    ("x.dtype", None),
    ("len(x)", None),
    ("lib.zeros((4, 16))", None),
    ("x.to(lib.float64)", None),
    ("x.reshape(8, 8)", None),
    ("x.transpose(0, 1)", None),
    ("x[1]", None),
    ("x[:, 2:5]", None),
    ("y[1, 2] = 3.0", None),
    ("x + y", None),
    ("x * 2.0", None),
    ("1 - x", None),
    ("x > 0", None),
    ("z += y", None),
    ("x @ w", None),
    ("x.sum(1)", None),
    ("x.softmax(-1)", None),
    ("x.argmax()", None),
    ("x.topk(3)", None),
    ("lib.cat([x, y])", None),
]
CALLS = 2000
TURNS = 15


def timer(lib, statement):
    setup = """
        array = np.random.default_rng(0).standard_normal((4, 16), np.float32)
        numbers = array[0].tolist()
        x, y, z, w, one = map(lib.tensor, (array, array, array, array.T.copy(), array[0, :1]))
    """
    setup = "\n".join(line.strip() for line in setup.splitlines())
    return timeit.Timer(statement, setup, globals={"lib": lib, "np": np})


def main():
    print(
        "| Statement, on 4 x 16 float32 | Torchlink, ns | PyTorch, ns | Ratio |\n|---|--:|--:|--:|"
    )
    slower = []
    for ours, theirs in ROWS:
        timers = timer(torchlink, ours), timer(torch, theirs or ours)
        turns = [[each.timeit(CALLS) / CALLS * 1e9 for each in timers] for _ in range(TURNS)]
        mine, reference = np.median(turns, axis=0)
        title = (f"`{ours}`" + (f" against `{theirs}`" if theirs else "")).replace("lib.", "")
        print(f"| {title} | {mine:.0f} | {reference:.0f} | {mine / reference:.2f} |")
        if mine > reference:
            slower.append(f"`{ours}`")
    print(f"\nSlower than PyTorch: {', '.join(slower) or 'none'}.")


if __name__ == "__main__":
    main()
