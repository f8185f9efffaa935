"""The process that holds the result's lock and writes to it.

Closing a busy hour takes minutes and most of Python's attention, while posts must still be received
and steps ranked.
"""

import multiprocessing
import os
import signal
import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any

from groundswell.formats.errors import GroundswellError
from groundswell.runners.live.closing import Closer
from groundswell.runners.writer import Writer


class Committer:
    """Calls one method of a `Closer` at a time. Its commits are atomic, so it can be ended at any moment."""

    def __init__(self, open_writer: Callable[[], AbstractContextManager[Writer]], *closer: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, open_writer, *closer), daemon=True)
        # Ctrl-C reaches the whole group, but the parent decides. The child inherits the block from birth.
        resource_tracker.ensure_running()  # which would lift the block, if it were left to `start`
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        far_end.close()
        self.task: str | None = "standing"

    def start(self, method: str, *arguments: Any) -> None:
        self._pipe.send((method, arguments))
        self.task = method

    def is_done(self, seconds: float) -> bool:
        return self.task is not None and self._pipe.poll(seconds)

    def result(self) -> Any:
        self.task = None
        try:
            found = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise GroundswellError(
                "the process that closes hours ended early. Nothing is lost."
                " If it ran out of memory, start again with a lower --max-hour"
            ) from None
        if isinstance(found, Exception):
            raise found
        return found

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(
    pipe: Connection, open_writer: Callable[[], AbstractContextManager[Writer]], *arguments: Any
) -> None:
    Thread(target=_end_with_parent, daemon=True).start()
    try:
        with open_writer() as writer:
            closer = Closer(writer, *arguments)
            pipe.send(closer.standing())
            os.nice(5)  # steps are awaited sooner
            while True:
                method, arguments = pipe.recv()
                pipe.send(getattr(closer, method)(*arguments))
    except EOFError:
        pass
    except (GroundswellError, OSError, sqlite3.Error) as error:
        pipe.send(error)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
