"""Running the graph over the spool, a stretch of whole hours at a time."""

import dataclasses
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import psutil
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.formats.schema import counted
from groundswell.formats.spool import Spool
from groundswell.formats.store import summarise
from groundswell.runners.backfill.ahead import slices_of
from groundswell.runners.backfill.options import Backfill
from groundswell.runners.direct import CARRIED
from groundswell.runners.progress import Progress
from groundswell.runners.steps import Step
from groundswell.runners.writer import Writer

WARM_UP = "in the warm-up before --since"
USUAL_POST_BYTES = 250  # slices of longer posts hold fewer
LEAST_MEMORY = 15  # times a slice's staged bytes. The graph was measured to take 21 to 23.


def cut(hours: Array, counts: Array, slice_posts: int) -> Iterator[int]:
    """The last hour of each slice. Slices are of about one size, and end at midnight if one is near."""
    totals, start = np.cumsum(counts), 0
    ends_day = np.flatnonzero(np.diff(hours // 24))
    while start < len(hours):
        done = totals[start] - counts[start]
        left = totals[-1] - done
        size = left / -(-left // slice_posts)
        last = max(int(np.searchsorted(totals, done + size, side="right")) - 1, start)
        near = ends_day[(ends_day <= last) & (totals[ends_day] - done >= 0.8 * size)]
        if len(near) and last < len(hours) - 1:
            last = int(near[-1])
        yield int(hours[last])
        start = last + 1


def run_slices(writer: Writer, backfill: Backfill, progress: Progress, *, is_local: bool) -> None:
    """Empties the spool. While the graph runs, the next slice is prepared and the last one is written."""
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
    spool = Spool(writer.spool.folder, writer.spool.runs)
    step: Step | None = None
    committing: Future[None] | None = None
    with ThreadPoolExecutor(1) as committer, slices_of(spool, ends, prepare_ahead=is_local) as slices:
        for end, posts in zip(ends, slices, strict=True):
            is_warm_up = end < first_shown
            with progress.slice(sum(map(len, posts))):
                more = end != ends[-1]
                step = writer.run(posts, end if is_warm_up or more else None, after=step, more=more)
            if committing:
                committing.result()
            committing = committer.submit(_commit, writer, _silenced(step) if is_warm_up else step, end)
            step = _carried_only(step)
        if committing:
            committing.result()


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


def _carried_only(step: Step) -> Step:
    return dataclasses.replace(step, parts=[part for part in step.parts if part.name in CARRIED])


def _silenced(step: Step) -> Step:
    """A step of the warm-up, which leaves its state and nothing else."""
    counts = [part for part in step.parts if part.name == "counts"]
    posts = summarise(pa.concat_tables(part.table for part in counts))["read"]
    filtered = dataclasses.replace(counts[0], table=counted("filtered", posts, WARM_UP))
    return dataclasses.replace(step, parts=[*_carried_only(step).parts, filtered])
