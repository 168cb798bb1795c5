"""Exits, forks and owners that are dropped without the GIL. Each trial has its own process."""

import os
import sys
from pathlib import Path

import pytest
from support import run_child

BUSY = """
    model = torchlink.Module.load(CASES / "basics/mlp.pt2")
    data = (CASES / "basics/mlp.pt2").read_bytes()
    rows = np.ones((2000, 64), np.float32)

    class Slow:
        # Every way in which a conversion or a release runs Python code, and so asks for the GIL.
        def __init__(self): self.left = memoryview(data)
        def read(self, size):
            time.sleep(0.001)
            chunk, self.left = self.left[:min(size, 9999)], self.left[min(size, 9999):]
            return chunk
        def __dlpack__(self, **settings):
            time.sleep(0.001)
            return rows.__dlpack__(**settings)

    class Lingering(bytearray):
        def __del__(self, sleep=time.sleep): sleep(0.001)

    def refused():
        try:
            model(rows[:, :3])
        except ValueError:
            pass

    actions = [
        lambda: model(rows[:1]),
        lambda: model(rows),
        refused,
        lambda: model.call_async(Slow()).result(),
        lambda: torchlink.Module.load(data),
        lambda: torchlink.Module.load(CASES / "basics/mlp.pt"),
        lambda: torchlink.Module.load(Slow()),
        lambda: torchlink.dumps([rows, {"nested": [Slow()]}]),
        lambda: torchlink.asarray(Lingering(8)),
        lambda: torchlink.asarray(rows) * 2,
    ]
    started = threading.Barrier(len(actions) + 1)

    def repeat(action):
        action()
        started.wait()
        while True:
            action()

    for action in actions:
        threading.Thread(target=repeat, args=[action], daemon=True).start()
    started.wait()
"""


@pytest.mark.parametrize(("delay", "code"), [(0, 0), (0.01, 7), (0.03, 0), (0.07, 3)])
def test_exit_while_daemon_threads_load_and_run(delay, code):
    ending = f"    time.sleep({delay}); print('done'); sys.exit({code})"
    for _ in range(int(os.environ.get("TORCHLINK_REPEATS", "1"))):
        assert run_child(BUSY + ending, code=code) == "done"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_random_calls_from_many_threads_give_right_results():
    run_child(f"sys.path.insert(0, {str(Path(__file__).parent)!r}); import stress; stress.main(5)")


def test_exit_does_not_wait_for_a_stream_that_never_ends():
    run_child("""
        reading = threading.Event()
        class Stuck:
            def read(self, size):
                reading.set()
                threading.Event().wait()
        threading.Thread(target=torchlink.Module.load, args=[Stuck()], daemon=True).start()
        reading.wait()
    """)


def test_calls_work_in_exit_handlers_and_late_destructors():
    script = """
        import atexit, os
        atexit.register(lambda: os.write(1, b"%d " % late.run()))
        import torchlink
        class Late:
            write = os.write
            def __init__(self): self.tensor = torchlink.asarray(bytearray([2, 3]))
            def run(self): return (self.tensor * 2).sum().item()
            def __del__(self): self.write(1, b"%d" % self.run())
        late = Late()
    """
    assert run_child(script, preamble="") == "10 10"


# ctypes calls a C function without the GIL, as a consumer's own thread would.
DELETER = """
    import ctypes, weakref
    def take(source):
        capsule = torchlink.asarray(source).__dlpack__(max_version=(1, 0))
        api = ctypes.pythonapi
        api.PyCapsule_GetPointer.restype = ctypes.c_void_p
        managed = api.PyCapsule_GetPointer(ctypes.py_object(capsule), b"dltensor_versioned")
        api.PyCapsule_SetName(ctypes.py_object(capsule), None)
        deleter = ctypes.c_void_p.from_address(managed + 16).value
        return ctypes.c_void_p(deleter), ctypes.c_void_p(managed)
    source = np.ones(3)
    owner = weakref.ref(source)
    deleter, managed = take(source)
    del source
    assert owner() is not None
"""

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and pthreads")


def test_an_owner_dropped_without_the_gil_is_released():
    ending = """
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(deleter.value)(managed)
    while owner() is not None:
        time.sleep(0.001)
    """
    run_child(DELETER + ending)


@posix
def test_an_owner_may_be_dropped_by_a_thread_that_the_gils_holder_waits_for():
    ending = """
    libc = ctypes.PyDLL(None)  # Keeps the GIL.
    thread = ctypes.c_void_p()
    assert libc.pthread_create(ctypes.byref(thread), None, deleter, managed) == 0
    assert libc.pthread_join(thread, None) == 0
    while owner() is not None:
        time.sleep(0.001)
    """
    run_child(DELETER + ending)


@posix
def test_an_owner_may_be_dropped_after_the_interpreter_is_gone():
    run_child(DELETER + "    assert ctypes.CDLL(None).__cxa_atexit(deleter, managed, None) == 0")


def test_a_long_chain_of_owners_is_released():
    run_child("""
        import weakref
        tensor = torchlink.asarray(first := np.ones(1))
        owner = weakref.ref(first)
        for _ in range(200_000):
            tensor = torchlink.asarray(np.asarray(tensor))
        del first, tensor
        assert owner() is None
    """)


def test_a_model_and_an_input_may_be_dropped_during_a_call():
    run_child("""
        path = CASES / "basics/mlp.pt2"
        expected = torchlink.Module.load(path)(np.ones((5000, 64), np.float32))
        for _ in range(10):
            held = {"model": torchlink.Module.load(path), "x": np.ones((5000, 64), np.float32)}
            dropper = threading.Timer(0.001, held.clear)
            assert held["model"](held["x"], *(dropper.start() or ())).allclose(expected, atol=1e-5)
            dropper.join()
    """)


@posix
def test_a_forked_worker_uses_the_parents_model_and_loads_its_own():
    run_child("""
        import multiprocessing
        path = CASES / "basics/mlp.pt2"
        model = torchlink.Module.load(path)
        rows = np.random.default_rng(0).standard_normal((4000, 64), np.float32)
        expected = model(rows)

        def work(own):
            return (torchlink.Module.load(path) if own else model)(torchlink.asarray(rows) * 1)

        def keep_busy():
            while not stop.is_set():
                work(True)

        stop = threading.Event()
        busy = threading.Thread(target=keep_busy, daemon=True)
        busy.start()
        for _ in range(5):
            with multiprocessing.get_context("fork").Pool(2) as pool:
                for result in pool.map_async(work, [False, True]).get(timeout=30):
                    assert result.allclose(expected, atol=1e-5)
        stop.set()
        busy.join()
    """)
