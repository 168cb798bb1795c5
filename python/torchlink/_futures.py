"""Async calls. It is imported at the first of them, since concurrent.futures is slow to import."""

import concurrent.futures
import contextlib
import itertools
import os
import threading
import traceback
from collections.abc import Generator
from typing import Any

from torchlink._native import Mailbox, Module


class Future(concurrent.futures.Future[Any]):
    """The result of an async call. asyncio can await it. It can be cancelled until it is done."""

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio

        return asyncio.wrap_future(self).__await__()


class _Settler:
    """The thread of one process that gives futures their results, and so runs their callbacks."""

    def __init__(self) -> None:
        self.mailbox = Mailbox.create()
        self.pending: dict[int, Future] = {}
        self.tickets = itertools.count()
        self.unstarted = threading.Lock()

    def start(self, model: Module, args: tuple[object, ...], kwargs: dict[str, object]) -> Future:
        if self.unstarted.acquire(blocking=False):
            try:
                threading.Thread(target=self.run, name="torchlink-futures", daemon=True).start()
            except RuntimeError:
                self.unstarted.release()
                raise
        ticket = next(self.tickets)
        future = self.pending[ticket] = Future()
        future.add_done_callback(lambda _: self.mailbox.cancel(ticket))
        try:
            self.mailbox.start(ticket, model, args, kwargs)
        except Exception:
            del self.pending[ticket]
            raise
        return future

    def run(self) -> None:
        while True:
            try:
                self.settle(self.mailbox.wait())
            except BaseException:  # A callback's SystemExit must not strand the other futures.
                traceback.print_exc()

    def settle(self, ticket: int) -> None:
        future = self.pending.pop(ticket, None) or Future()  # A signal's handler raised in start.
        result, failure = None, None
        try:
            result = self.mailbox.take(ticket)
        except Exception as error:
            failure = error.with_traceback(None)
        # Only now does the future leave the state in which it can be cancelled. These exceptions
        # mean that its holder has given it a result.
        with contextlib.suppress(RuntimeError, concurrent.futures.InvalidStateError):
            if not future.set_running_or_notify_cancel():
                return
            if failure is None:
                future.set_result(result)
            else:
                future.set_exception(failure)


_settlers: dict[int, _Settler] = {}


def start(model: Module, args: tuple[object, ...], kwargs: dict[str, object]) -> Future:
    process = os.getpid()  # A forked child has none of its parent's threads.
    settler = _settlers.get(process) or _settlers.setdefault(process, _Settler())
    return settler.start(model, args, kwargs)
