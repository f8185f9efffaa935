"""Background servers: starting them, waiting for them, and ending only those that were started here."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from groundswell.formats.errors import GroundswellError

LOOPBACK = "127.0.0.1"
START_SECONDS = 300


@dataclass(frozen=True)
class Server:
    """A process that leads its own group. Its start time tells it from a later one with the same id."""

    pid: int
    started: float
    log: str

    @classmethod
    def start(cls, command: Sequence[str], log: Path, stdin: int = subprocess.DEVNULL) -> "Server":
        with log.open("ab") as output:
            process = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                start_new_session=True,
            )
        return cls(process.pid, _start_time(process.pid), str(log))

    @property
    def is_running(self) -> bool:
        try:
            is_same = abs(_start_time(self.pid) - self.started) < 0.1
            return is_same and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def stop(self, grace_seconds: float = 15) -> None:
        """Ends the process and its children."""
        if not self.is_running:
            return
        with contextlib.suppress(ProcessLookupError):
            if grace_seconds:
                os.killpg(self.pid, signal.SIGTERM)
                self._await_end(grace_seconds)
            os.killpg(self.pid, signal.SIGKILL)
        self._await_end(START_SECONDS)

    def _await_end(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.is_running and time.monotonic() < deadline:
            time.sleep(0.1)


@contextlib.contextmanager
def helper_server(command: Sequence[str], log: Path) -> Iterator[Server]:
    """A server that ends with the block, or with this process should that be killed."""
    watched, held = os.pipe()
    ending_at_eof = 'exec 3<&0; (cat <&3; kill -KILL 0) & exec "$@" </dev/null'
    server = Server.start(["sh", "-c", ending_at_eof, "sh", *command], log, stdin=watched)
    try:
        yield server
    finally:
        server.stop(grace_seconds=0)
        os.close(watched)
        os.close(held)


def await_ready(is_ready: Callable[[], bool], servers: Mapping[str, Server]) -> None:
    """Waits for a condition, and fails at once if one of the servers ends."""
    deadline = time.monotonic() + START_SECONDS
    while not is_ready():
        for name, server in servers.items():
            if not server.is_running:
                tail = Path(server.log).read_text(errors="replace")[-2000:]
                raise GroundswellError(f"{name} ended as it started. {server.log} ends with:\n{tail}")
        if time.monotonic() > deadline:
            raise GroundswellError(f"{', '.join(servers)} did not start within {START_SECONDS} s")
        time.sleep(0.5)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def free_ports(*wanted: int) -> list[int]:
    """The wanted ports, with a free one in place of each 0."""
    with contextlib.ExitStack() as stack:
        found = []
        for port in wanted:
            try:
                found.append(stack.enter_context(socket.create_server((LOOPBACK, port))).getsockname()[1])
            except (OSError, OverflowError) as error:
                raise GroundswellError(f"port {port} cannot be used: {error}") from None
        return found


def _start_time(pid: int) -> float:
    """Seconds since boot, which setting the clock does not change."""
    return float(psutil.Process(pid).create_time() - psutil.boot_time())
