"""JSON lines on standard input or a named pipe."""

import codecs
import os
import select
import time
from collections.abc import Iterator
from pathlib import Path
from threading import Event
from typing import Any

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading.files import STANDARD_INPUT
from groundswell.formats.reading.options import BLOCK_BYTES, MAX_JSON_BYTES, MIB
from groundswell.runners.live.sources.feed import BATCH_SECONDS, Batch

_LINE_SECONDS = 1.0  # for which a stop waits for the end of a line
_PATIENCE_SECONDS = 0.05  # a writer that never keeps us waiting this long in a batch has a backlog


class Pipe:
    """What has been read from a pipe is gone from it, so every byte read is delivered, even at a stop."""

    kind = "pipe"

    def __init__(self, path: Path | None) -> None:
        self.name = str(path or STANDARD_INPUT)
        self._path = path

    def batches(self, cursor: Any, stop: Event) -> Iterator[Batch]:
        # A named pipe that is also open for writing outlasts each of its writers.
        pipe = os.open(self._path, os.O_RDWR) if self._path else os.dup(0)
        try:
            yield from self._batches(pipe, stop)
        finally:
            os.close(pipe)

    def _batches(self, pipe: int, stop: Event) -> Iterator[Batch]:
        rest, is_first, is_skipping, has_ended = b"", True, False, False
        while not has_ended:
            data, has_ended, is_behind = _read_for_a_moment(pipe)
            if is_skipping:
                _, line_end, data = data.partition(b"\n")
                is_skipping = not line_end
            *lines, rest = (rest + data).split(b"\n")
            if len(rest) > MAX_JSON_BYTES:  # its start is rejected as cut off, and the rest never held
                lines, rest, is_skipping = [*lines, rest[:1000]], b"", True
            if has_ended := has_ended or stop.is_set():
                lines.append(rest and rest + _rest_of_line(pipe))
            records = [line for line in lines if line.strip()]
            if is_first and records:
                is_first, records[0] = False, records[0].removeprefix(codecs.BOM_UTF8)
                if len(records) > 1 and not any(map(_is_object, records[:20])):
                    raise GroundswellError(
                        f"{self.name} must hold a JSON object on each line. For other formats, watch a folder"
                    )
            yield Batch(records, is_behind=is_behind)


def _is_object(line: bytes) -> bool:
    return line.lstrip().startswith(b"{") and line.rstrip().endswith(b"}")


def _read_for_a_moment(pipe: int) -> tuple[bytes, bool, bool]:
    """The bytes, whether the pipe ended, and whether more seems to be waiting."""
    data, waited, deadline = bytearray(), 0.0, time.monotonic() + BATCH_SECONDS
    while len(data) < BLOCK_BYTES:
        if not select.select([pipe], [], [], 0)[0]:
            began = time.monotonic()
            is_ready = select.select([pipe], [], [], max(deadline - began, 0))[0]
            waited += time.monotonic() - began
            if not is_ready:
                break
        if not (chunk := os.read(pipe, MIB)):
            return bytes(data), True, False
        data += chunk
        if time.monotonic() >= deadline:  # only after a read, so that a stall cannot yield an empty batch
            break
    return bytes(data), False, len(data) >= BLOCK_BYTES or waited < _PATIENCE_SECONDS


def _rest_of_line(pipe: int) -> bytes:
    """Byte by byte, so that the next line stays in the pipe for the next reader."""
    data = bytearray()
    while select.select([pipe], [], [], _LINE_SECONDS)[0] and (byte := os.read(pipe, 1)) not in (b"", b"\n"):
        data += byte
    return bytes(data)
