"""Guessing the next slice's languages in a second process, while the graph works on this slice.

It is a plain child process, not one of `multiprocessing`, which would run the caller's script again.
It writes to a pipe, so it keeps just one slice ahead and ends when its parent does.
"""

import contextlib
import dataclasses
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import psutil
import pyarrow as pa

from groundswell.formats.spool import Run, Spool

WORTH_A_PROCESS = 30_000  # posts


@contextlib.contextmanager
def slices_of(
    spool: Spool, ends: Sequence[int], *, prepare_ahead: bool
) -> Iterator[Iterator[list[pa.Table]]]:
    """The posts of each slice. If the second process fails, the graph prepares the rest itself."""
    if not prepare_ahead or spool.waiting < WORTH_A_PROCESS:
        yield _slices(spool, ends, None)
        return
    job = {
        "folder": str(spool.folder),
        "runs": [dataclasses.astuple(run) for run in spool.runs],
        "ends": ends,
    }
    command = [sys.executable, "-P", "-c", f"import {__name__} as ahead; ahead.main()"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:
        try:
            assert child.stdin
            with contextlib.suppress(BrokenPipeError), child.stdin:
                child.stdin.write(json.dumps(job).encode())
            yield _slices(spool, ends, child.stdout)
        finally:
            child.kill()


def _slices(spool: Spool, ends: Sequence[int], prepared: IO[bytes] | None) -> Iterator[list[pa.Table]]:
    for end in ends:
        # Small pieces of many runs would each cost the graph as much as a large one.
        posts = _receive(prepared) or pa.concat_tables(spool.through(end)).combine_chunks()
        spool.finish(end)  # before the slice is committed, and its runs deleted
        yield [posts]


def _receive(pipe: IO[bytes] | None) -> pa.Table | None:
    size = int.from_bytes(pipe.read(8)) if pipe else 0
    if not pipe or not size:
        return None
    data = pipe.read(size)
    return pa.ipc.open_stream(data).read_all() if len(data) == size else None


def main() -> None:
    from groundswell.models.intake import prepare

    job = json.load(sys.stdin)
    spool = Spool(Path(job["folder"]), (Run(*run) for run in job["runs"]))
    for (posts,) in _slices(spool, job["ends"], None):
        prepared, sink = prepare(posts), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, prepared.schema) as stream:
            stream.write_table(prepared)
        data = sink.getvalue()
        sys.stdout.buffer.writelines([len(data).to_bytes(8), data])
        sys.stdout.buffer.flush()
        if psutil.POSIX:  # now that it is ahead, it can leave the cores to the graph's own threads
            psutil.Process().nice(19)
