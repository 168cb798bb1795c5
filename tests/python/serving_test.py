"""Async calls, Ctrl-C, batching, statistics, profiles and pickled models."""

import asyncio
import concurrent.futures
import io
import json
import multiprocessing
import operator
import os
import pickle
import queue
import shutil
import time
import weakref

import numpy as np
import pytest
import torchlink
from support import CASES, run_child
from torchlink import Module

SPIN = CASES / "serving/spin.pt"  # Adds 1 after some rounds, or never if they are negative.
MLP = CASES / "basics/mlp.pt2"
X = np.ones((1, 4), np.float32)
TWOS = [[2] * 4]
ENDLESS = -1

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_a_future_gives_the_result_or_the_error(mlp, typed):
    rows = [np.full((1 + index % 3, 64), index / 50, np.float32) for index in range(50)]
    futures = [mlp.call_async(x=x) for x in rows]
    assert not concurrent.futures.wait(futures, timeout=60).not_done
    for x, future in zip(rows, futures, strict=True):
        assert future.result().allclose(mlp(x), atol=1e-5)
    assert isinstance(typed.method("greet").call_async("!").exception(60), torchlink.Error)
    with pytest.raises(ValueError, match="63"):
        mlp.call_async(rows[0][:, :63])
    with pytest.raises(TypeError, match=r"^argument 0: .*got set"):
        mlp.call_async({1})


def test_an_async_call_keeps_its_model_and_inputs_alive_and_no_longer():
    x = X.copy()
    owner = weakref.ref(x)
    future = Module.load(SPIN).call_async(x, 20_000)
    del x
    assert future.result(60).tolist() == TWOS
    eventually(lambda: owner() is None)


def test_callbacks_may_call_models():
    spin, results = Module.load(SPIN), queue.Queue()
    spin.call_async(X, 20_000).add_done_callback(lambda done: results.put(spin(done.result(), 0)))
    assert results.get(timeout=60).tolist() == [[3] * 4]


def test_asyncio_awaits_and_cancels():
    spin = Module.load(SPIN)

    async def serve():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(spin.call_async(X, ENDLESS), 0.02)
        return [await spin.call_async(X, 1), *await asyncio.gather(spin.call_async(X, rounds=2))]

    assert [result.tolist() for result in asyncio.run(serve())] == [TWOS, TWOS]
    eventually(lambda: (spin.stats().calls, spin.stats().errors) == (3, 1))


def test_a_full_queue_refuses_and_cancelling_frees_the_model():
    spin = Module.load(SPIN, max_queue=2)
    futures = []
    with pytest.raises(torchlink.QueueFull, match="max_queue"):
        for _ in range(10_000):
            futures.append(spin.call_async(X, ENDLESS))
    assert spin.stats().rejected == 1
    assert spin.stats().queue_depth >= 2
    assert all(future.cancel() for future in futures)
    assert not concurrent.futures.wait(futures, timeout=60).not_done
    with pytest.raises(concurrent.futures.CancelledError):
        futures[0].result()
    assert spin.call_async(X, 1).result(60).tolist() == TWOS


def test_a_timeout_ends_an_async_call():
    error = Module.load(SPIN, timeout=0.02).call_async(X, ENDLESS).exception(60)
    assert isinstance(error, TimeoutError)
    assert "0.02 s" in str(error)


@posix
@pytest.mark.parametrize("size", [4, 1_000_000], ids=["on this thread", "on the team's"])
def test_ctrl_c_stops_a_call_and_a_quiet_handler_does_not(size):
    printed = run_child(f"""
        import signal
        spin = torchlink.Module.load({str(SPIN)!r})
        def quiet(*_):
            print("handled")
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, quiet)
        x = torchlink.ones({size})
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            spin(x, -1)
        except KeyboardInterrupt:
            print("interrupted", spin(x, 1)[0].item())
    """)
    assert printed.split() == ["handled", "interrupted", "2.0"]


def test_exit_does_not_wait_for_endless_calls():
    script = f"""
        spin = torchlink.Module.load({str(SPIN)!r})
        futures = [spin.call_async(np.ones(4, np.float32), -1) for _ in range(40)]
        threading.Thread(target=spin, args=[torchlink.ones(4), -1], daemon=True).start()
        print("done")
        sys.exit(5)
    """
    assert run_child(script, code=5) == "done"


@posix
def test_async_calls_work_in_a_forked_child():
    run_child(f"""
        spin = torchlink.Module.load({str(SPIN)!r})
        assert spin.call_async(torchlink.ones(1), 1).result(60).item() == 2
        if os.fork() == 0:
            sys.exit(int(spin.call_async(torchlink.ones(1), 1).result(60)))
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
    """)


def test_batched_calls_of_mixed_lengths_each_get_their_own_rows():
    file = CASES / "serving/tokens.pt2"
    alone, batched = (
        Module.load(file),
        Module.load(file, max_batch=8, padding={"ids": 0, "mask": 0}),
    )
    random = np.random.default_rng(0)
    inputs = [random.integers(50, size=(1, 3 + index % 4)) for index in range(64)]
    calls = 0
    while batched.stats().largest_batch < 2:
        assert calls < 100_000
        futures = [batched.call_async(ids, mask=np.ones_like(ids)) for ids in inputs]
        calls += len(futures)
        for ids, future in zip(inputs, futures, strict=True):
            for name, expected in alone(ids, np.ones_like(ids)).items():
                np.testing.assert_allclose(future.result(60)[name], expected, atol=1e-5)
    stats = batched.stats()
    assert (stats.calls, stats.errors, stats.queue_depth) == (calls, 0, 0)
    assert 1 < stats.mean_batch <= stats.largest_batch <= 8
    assert 0 < stats.latency(50) <= stats.latency(percentile=99)
    assert str(calls) in repr(stats)


def test_a_profile(tmp_path):
    profile = Module.load(SPIN, optimize=False).profile(X, rounds=7)
    assert profile.runs("aten::mul") == 7
    assert sum(map(profile.share, profile.operators)) == pytest.approx(1)
    assert sum(map(profile.seconds, profile.operators)) == pytest.approx(profile.total_seconds)
    assert "aten::mul" in repr(profile)
    profile.save_trace(tmp_path / "trace.json")
    assert "aten::mul" in str(json.loads((tmp_path / "trace.json").read_text()))


@pytest.mark.parametrize(
    "source", [str, lambda path: path.read_bytes(), lambda path: io.BytesIO(path.read_bytes())]
)
def test_a_pickle_keeps_the_options_and_the_method(source):
    spin = Module.load(source(SPIN), timeout=0.02)
    with pytest.raises(TimeoutError):
        pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(spin))))(X, ENDLESS)
    greet = Module.load(source(CASES / "scripts/typed.pt")).method("greet")
    assert pickle.loads(pickle.dumps(greet))("a", loud=True) == "a!"


def test_a_pickle_of_a_path_is_small_and_refuses_another_file(tmp_path, monkeypatch):
    path = shutil.copy(MLP, tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    pickled, unpickled = Module.load("model"), Module.load("model")
    monkeypatch.chdir(tmp_path.parent)
    data = pickle.dumps(pickled)
    assert len(data) < 1000
    assert repr(pickle.loads(data)) == repr(pickled)
    shutil.copy(SPIN, path)
    with pytest.raises(torchlink.Error, match="is not the file"):
        pickle.loads(data)
    with pytest.raises(torchlink.Error, match="has changed"):
        pickle.dumps(unpickled)


def test_a_spawned_worker_runs_a_pickled_model(mlp):
    x = torchlink.randn((3, 64), seed=0)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply_async(operator.call, (mlp, x)).get(60)
    assert result.allclose(mlp(x), atol=1e-5)


def test_a_callback_that_exits_strands_no_other_future():
    run_child("""
        spin = torchlink.Module.load(CASES / "serving/spin.pt")
        first = spin.call_async([1.0], 200_000)
        first.add_done_callback(lambda _: sys.exit())
        first.result()
        assert spin.call_async([1.0], 0).result(timeout=30).item() == 2
    """)
