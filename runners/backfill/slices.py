"""Running the graph over the spool, a stretch of whole hours at a time."""

import dataclasses
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psutil
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.formats.carried import CARRIED
from groundswell.formats.errors import GroundswellError
from groundswell.formats.schema import counted
from groundswell.formats.spool import Spool
from groundswell.formats.store import summarise
from groundswell.runners.backfill.options import Backfill
from groundswell.runners.progress import Progress
from groundswell.runners.steps import Slice, Step
from groundswell.runners.writer import Writer

WARM_UP = "in the warm-up before --since"
USUAL_POST_BYTES = 250  # slices of longer posts hold fewer
LAST_SLICE_SHARE = 0.5
LEAST_MEMORY = 15  # times a slice's staged bytes. The graph was measured to take 21 to 23.


def cut(hours: Array, counts: Array, slice_posts: int) -> Iterator[int]:
    """The last hour of each slice. Slices end at midnight if one is near.

    They are of about one size. The last is smaller, as it also judges the hashtags and then ends alone.
    """
    totals, start = np.cumsum(counts), 0
    ends_day = np.flatnonzero(np.diff(hours // 24))
    while start < len(hours):
        done = totals[start] - counts[start]
        left = totals[-1] - done
        slices = -(-left // slice_posts)
        size = min(left / max(slices - (1 - LAST_SLICE_SHARE), 1), slice_posts)
        furthest = int(np.searchsorted(totals, done + slice_posts, side="right")) - 1
        last = max(min(int(np.searchsorted(totals, done + size)), furthest), start)
        near = ends_day[(ends_day <= last) & (totals[ends_day] - done >= 0.8 * size)]
        if len(near) and last < len(hours) - 1:
            last = int(near[-1])
        yield int(hours[last])
        start = last + 1


def run_slices(writer: Writer, backfill: Backfill, progress: Progress, *, is_local: bool) -> None:
    """Empties the spool. While the graph runs, the slice before is written."""
    hours, counts = writer.spool.histogram()
    post_bytes = max(writer.spool.bytes_per_post(), 1)
    if is_local and len(hours):
        _check_memory(int(hours[counts.argmax()]), int(counts.max()), post_bytes)
    size = max(round(backfill.slice_posts * min(USUAL_POST_BYTES / post_bytes, 1)), 1)
    first_shown = int(backfill.since.timestamp()) // 3600 if backfill.since else 0
    ends = [
        end
        for side in (hours < first_shown, hours >= first_shown)
        for end in cut(hours[side], counts[side], size)
    ]
    slices = _slices(Spool(writer.spool.folder, writer.spool.runs), ends, first_shown)
    sizes = np.diff(np.cumsum(counts)[np.searchsorted(hours, ends)], prepend=0).tolist()
    committing: Future[None] | None = None
    with ThreadPoolExecutor(1) as committer, closing(writer.run_each(slices)) as steps:
        for end, posts, step in zip(ends, sizes, steps, strict=True):
            if committing:
                committing.result()
            committing = committer.submit(
                _commit, writer, _silenced(step) if end < first_shown else step, end
            )
            progress.advance(posts)
        if committing:
            committing.result()


def _slices(spool: Spool, ends: Sequence[int], first_shown: int) -> Iterator[Slice]:
    for end in ends:
        # Small pieces of many runs would each cost the graph as much as a large one.
        posts = pa.concat_tables(spool.through(end)).combine_chunks()
        spool.finish(end)  # before the slice is committed, and its runs deleted
        more = end != ends[-1]
        yield Slice([posts], end if end < first_shown or more else None, more)


def _check_memory(hour: int, posts: int, post_bytes: float) -> None:
    need, memory = posts * post_bytes * LEAST_MEMORY, psutil.virtual_memory().total
    if need > memory:
        raise GroundswellError(
            f"the hour from {np.datetime64(hour, 'h')}:00 has {posts:,} posts, which need at least"
            f" {need / 1e9:.0f} GB of memory at once, and this machine has {memory / 1e9:.0f} GB."
            " Check that the times are right, take a sample, or use --runner flink"
        )


def _commit(writer: Writer, step: Step, end: int) -> None:
    writer.spool.finish(end)
    writer.commit(step)


def _silenced(step: Step) -> Step:
    """A step of the warm-up, which leaves its state and nothing else."""
    counts = [part for part in step.parts if part.name == "counts"]
    posts = summarise(pa.concat_tables(part.table for part in counts))["read"]
    filtered = dataclasses.replace(counts[0], table=counted("filtered", posts, WARM_UP))
    return Step([*(part for part in step.parts if part.name in CARRIED), filtered], step.closed_hour)
