"""The scoring service, on loopback."""

import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest
import torch
from programs import EXAMPLES, MLP, java

ROWS = torch.arange(128.0).view(2, 64).sin()
BODY = "\n".join(",".join(map(str, row)) for row in ROWS.tolist())


class Slow(torch.nn.Module):
    """Never ends on a negative row."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        while bool(x[0, 0] == -7):
            x = x * 1.0
        return x


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return java(EXAMPLES / "ScoringService.java", tmp_path_factory.mktemp("classes"))


@contextmanager
def serving(command, model, *flags):
    words = [command[0], "-Dport=0", *flags, *command[1:], model]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip().removeprefix("Listening on http://")
            assert address.startswith("127.0.0.1:")

            def ask(path, body="", method="POST"):
                with closing(HTTPConnection(address, timeout=60)) as connection:
                    connection.request(method, path, body.encode())
                    reply = connection.getresponse()
                    return reply.status, reply.read().decode()

            yield ask
        finally:
            process.kill()


def scores(reply):
    assert reply[0] == 200, reply
    return [float(line) for line in reply[1].splitlines()]


def test_it_scores_and_refuses_bad_requests(command):
    expected = pytest.approx(torch.export.load(MLP).module()(ROWS).flatten().tolist(), abs=1e-5)
    with serving(command, MLP, "-Dtimeout=60000") as ask:
        for body in "", "1,2,3", "one", BODY + ",", BODY + "\n1", BODY.replace("0.0", "1e99", 1):
            assert ask("/score", body)[0] == 400, body
        assert "expected [batch, 64]" in ask("/score", "1,2,3")[1]
        assert ask("/score", "1" * (2**20 + 1))[0] == 413
        assert ask("/score", method="GET")[0] == 404
        assert scores(ask("/score", BODY)) == expected
        assert (
            scores(ask("/score", "\ufeff" + BODY.replace("\n", " \r\n") + "\r\n\r\n")) == expected
        )
        assert "calls" in ask("/stats", method="GET")[1]


def test_a_swap_fails_no_request_and_a_bad_file_changes_nothing(command, tmp_path):
    other = torch.nn.Linear(64, 1)
    rows = [{0: torch.export.Dim("batch")}]
    torch.export.save(
        torch.export.export(other, (ROWS,), dynamic_shapes=rows), tmp_path / "other.pt2"
    )
    files = [MLP, tmp_path / "other.pt2"]
    models = [torch.export.load(MLP).module(), other]
    expected = [pytest.approx(model(ROWS).flatten().tolist(), abs=1e-5) for model in models]
    served = shutil.copy(MLP, tmp_path / "served.pt2")
    done = threading.Event()

    def client():
        for _ in range(100_000):
            assert scores(ask("/score", BODY)) in expected
            if done.is_set():
                break

    with serving(command, served, "-Dtimeout=60000") as ask, ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(client) for _ in range(8)]
        try:
            for turn in range(1, 40):
                shutil.copy(files[turn % 2], served)
                assert ask("/reload")[0] == 200
                assert scores(ask("/score", BODY)) == expected[turn % 2]
            narrow = torch.export.export(torch.nn.Linear(3, 1), (ROWS[:, :3],), dynamic_shapes=rows)
            torch.export.save(narrow, served)
            assert "expected [batch, 3]" in ask("/reload")[1]
            served.write_text("not a model")
            assert ask("/reload")[0] == 500
            assert scores(ask("/score", BODY)) == expected[1]
        finally:
            done.set()
        for each in clients:
            each.result()


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_overload_gives_503_and_slowness_504(command, tmp_path):
    torch.jit.script(Slow()).save(tmp_path / "slow.pt")
    with serving(command, tmp_path / "slow.pt", "-Dqueue=1", "-Dtimeout=2000") as ask:
        assert scores(ask("/score", "1\n2")) == [1, 2]
        with ThreadPoolExecutor(6) as pool:
            assert {status for status, _ in pool.map(ask, ["/score"] * 6, ["-7"] * 6)} == {503, 504}
        assert scores(ask("/score", "3")) == [3]
