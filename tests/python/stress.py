"""Makes random calls from many threads on shared tensors and models: stress.py SECONDS [SEED].

Every result is checked. It ends by exiting in the middle of all that.
"""

import gc
import itertools
import pickle
import random
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torchlink
from support import CASES

THREADS = 8
PHASES = 10
MLP = CASES / "basics/mlp.pt2"
LOADS = [
    lambda: torchlink.Module.load(MLP.read_bytes()),
    lambda: torchlink.Module.load(MLP, max_batch=32),
    lambda: torchlink.Module.load(CASES / "serving/spin.pt"),  # Adds 1, after any number of rounds.
]
ROWS = np.random.default_rng(0).integers(-8, 8, (2000, 64)).astype(np.float32)
SCORES = np.asarray(torchlink.Module.load(MLP, optimize=False)(ROWS))

models = [load() for load in LOADS]
# Each holds a tensor, and which of ROWS it has.
slots = [None] * 32
shared_arrays = weakref.WeakValueDictionary()
steps = itertools.count()


def create(chance):
    first = chance.randrange(1000)
    rows = slice(first, first + chance.randint(1, 1000 if chance.random() < 0.03 else 8))
    array = ROWS[rows].copy()
    shared_arrays[next(steps)] = array
    return chance.choice([torchlink.tensor, torchlink.asarray, torchlink.from_dlpack])(array), rows


def use(tensor, rows, chance):
    mlp, spin = models[chance.randrange(2)], models[2]
    match chance.randrange(8):
        case 0:
            assert np.array_equal(tensor.transpose(0, 1).copy().transpose(0, 1), ROWS[rows])
        case 1:
            assert np.array_equal(pickle.loads(pickle.dumps(tensor)), ROWS[rows])
        case 2:
            view = np.from_dlpack(tensor * 1)
            torchlink.ones(view.shape)
            assert np.array_equal(view, ROWS[rows])
        case 3 | 4:
            assert np.allclose(mlp(tensor), SCORES[rows], atol=1e-5)
        case 5:
            future = mlp.call_async(np.asarray(tensor))
            del mlp, tensor
            assert np.allclose(future.result(), SCORES[rows], atol=1e-5)
        case 6:
            endless = spin.call_async(tensor, -1)
            time.sleep(0)
            assert endless.cancel()
            assert np.array_equal(spin(tensor, 3), ROWS[rows] + 1)
        case _:
            try:
                mlp(tensor[:, :3])
            except ValueError as error:
                assert "expected [batch, 64]" in str(error)
            else:
                raise AssertionError("a wrong shape was taken")


def work(seed, seconds):
    chance = random.Random(seed)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        next(steps)
        index, action = chance.randrange(len(slots)), chance.random()
        held = slots[index]
        if held is None or action < 0.2:
            slots[index] = create(chance)
        elif action < 0.24:
            slots[index] = None
        elif action < 0.34:
            tensor, rows = held
            skip = chance.randrange(len(tensor))
            slots[chance.randrange(len(slots))] = tensor[skip:], slice(rows.start + skip, rows.stop)
        elif action < 0.995:
            use(*held, chance)
        elif action < 0.9998:
            which = chance.randrange(len(models))
            models[which] = LOADS[which]()
        else:
            gc.collect()


def settle():
    """Drops every tensor, waits for their arrays to go, and returns what the process uses."""
    slots[:] = [None] * len(slots)
    for _ in range(500):
        gc.collect()
        if not shared_arrays:
            break
        time.sleep(0.01)
    assert not shared_arrays, "arrays are still held"
    megabytes = int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) >> 10
    return megabytes, *(len(list(Path("/proc/self", each).iterdir())) for each in ("task", "fd"))


def main(seconds, seed=1):
    seeds = random.Random(seed)
    usages = []
    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(PHASES):
            for thread in [
                pool.submit(work, seeds.random(), seconds / PHASES) for _ in range(THREADS)
            ]:
                thread.result()
            usages.append(settle())
            print(next(steps), "steps; megabytes, threads and files:", *usages[-1], flush=True)
    for warm, last, slack in zip(usages[PHASES // 3], usages[-1], (64, THREADS, 0), strict=True):
        assert last <= warm + slack, "the process grew"
    for _ in range(THREADS):
        threading.Thread(target=work, args=[seeds.random(), 60], daemon=True).start()
    time.sleep(seeds.random() / 5)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
