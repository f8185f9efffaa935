"""The hashtag branch: daily windows, counts, and a verdict for each tag."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import apache_beam as beam
import pyarrow as pa

from groundswell.models.hashtags.classifier import HashtagModel, load_model
from groundswell.models.hashtags.days import add_counts, check_time_zone, count_days, with_closing_hours
from groundswell.models.hashtags.stage import COUNTS, MORE, HashtagStage
from groundswell.transforms.hourly import MERGE_DELAY, Keyed, RunStage
from groundswell.transforms.parts import Part
from groundswell.transforms.windows import SumInWindows

BOUNDED_WINDOW_HOURS = 28 * 24


class FindHashtagEvents(beam.PTransform):
    """From tokenised "posts" parts to "hashtags" parts, and to snapshots or "hashtag_changes".

    Args:
        time_zone: The IANA zone whose midnights divide the days.
        model: A file from `groundswell train --hashtags`. By default, the shipped model.
        streaming: Judge at the end of every day and report changed verdicts. Otherwise judge when the
            input ends, and emit a snapshot.
        snapshots: Parts that an earlier bounded run emitted.
    """

    def __init__(
        self,
        time_zone: str = "UTC",
        model: str | Path | None = None,
        *,
        streaming: bool = False,
        snapshots: beam.PCollection | None = None,
    ) -> None:
        super().__init__()
        check_time_zone(time_zone)
        self._time_zone = time_zone
        make_stage = partial(_make_stage, load_model(model).to_bytes(), time_zone, streaming)
        self._judge = RunStage("hashtags", make_stage, MERGE_DELAY, streaming=streaming, snapshots=snapshots)
        # A local day lasts 23 to 25 hours, which fixed windows cannot follow, and Flink runs no WindowFn
        # written in Python. So a day's counts all bear its last hour, and share a window that ends with it.
        self._sum = SumInWindows(partial(_add, time_zone), 1 if streaming else BOUNDED_WINDOW_HOURS)

    def expand(self, parts: beam.PCollection | tuple[beam.PCollection, ...]) -> beam.PCollection:
        """A backfill gives its MORE parts as a second input."""
        inputs = parts if isinstance(parts, tuple) else (parts,)
        days = inputs[0] | "Count" >> beam.FlatMap(_count, self._time_zone) | self._sum
        more = (one | f"More {at}" >> beam.FlatMap(_more) for at, one in enumerate(inputs))
        return (days, *more) | self._judge


def _make_stage(model: bytes, time_zone: str, daily: bool, _key: str) -> HashtagStage:
    return HashtagStage(HashtagModel.from_bytes(model), time_zone, daily=daily)


def _more(part: Part) -> Iterator[Keyed]:
    if part.name == MORE or part.provisional:  # only the judgement that includes those posts will be read
        yield "all", Part(MORE, part.table.select(["hour"])[:1])


def _count(part: Part, time_zone: str) -> Iterator[Keyed]:
    if part.name == "posts" and len(part.table):
        counts = with_closing_hours(count_days(part.table, time_zone), time_zone)
        yield "all", Part(COUNTS, counts, part.provisional)


def _add(time_zone: str, tables: Iterable[pa.Table]) -> pa.Table:
    return with_closing_hours(add_counts(tables), time_zone)
