"""The hashtag branch: daily windows, counts, and a verdict for each tag."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
from apache_beam.transforms.window import FixedWindows, GlobalWindows, TimestampedValue

from groundswell.models.hashtags.classifier import HashtagModel, load_model
from groundswell.models.hashtags.days import add_counts, check_time_zone, closing_hour, count_days, split_days
from groundswell.models.hashtags.stage import COUNTS, MORE, HashtagStage
from groundswell.transforms.hourly import MERGE_DELAY, SHARD_DELAY, WINDOW_DELAY, Keyed, RunStage, end_of
from groundswell.transforms.parts import Part, PartCoder

DayKey = tuple[int, bool]  # a local day, and whether its counts are provisional

# A local day lasts 23 to 25 hours, which fixed windows cannot follow, and Flink runs no WindowFn written in
# Python. So all of a day's counts are stamped with its last hour: they share one window, closing at midnight.
DAY_WINDOWS = FixedWindows(3600, offset=WINDOW_DELAY / 1000)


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

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        more = parts | "More" >> beam.FlatMap(_more).with_output_types(Keyed)
        days = (
            parts
            | "Count" >> beam.FlatMap(_count, self._time_zone).with_output_types(tuple[DayKey, Part])
            | "Days" >> beam.WindowInto(DAY_WINDOWS)
            | "Sum" >> beam.CombinePerKey(_SumCounts())
            | "All time" >> beam.WindowInto(GlobalWindows())
            | "Close" >> beam.Map(_close_day, self._time_zone).with_output_types(Keyed)
        )
        return (days, more) | beam.Flatten() | self._judge


def _make_stage(model: bytes, time_zone: str, daily: bool, _key: str) -> HashtagStage:
    return HashtagStage(HashtagModel.from_bytes(model), time_zone, daily=daily)


def _more(part: Part) -> Iterator[Keyed]:
    if part.name == MORE:
        yield "all", part


def _count(part: Part, time_zone: str) -> Iterator[TimestampedValue]:
    """A part's counts by day. In a zone like India's, even one hour's posts can fall on two days."""
    if part.name == "posts" and len(part.table):
        for day, counts in split_days(count_days(part.table, time_zone)):
            keyed = (day, part.provisional), Part(COUNTS, counts)
            yield TimestampedValue(keyed, end_of(closing_hour(day, time_zone), SHARD_DELAY))


def _close_day(element: tuple[DayKey, Part], time_zone: str) -> Keyed:
    (day, provisional), summed = element
    hours = pa.repeat(closing_hour(day, time_zone), len(summed.table))
    return "all", Part(COUNTS, summed.table.append_column("hour", hours), provisional)


class _SumCounts(beam.CombineFn):
    """Collects tables and sums them only when they pile up, since most days arrive as a single one."""

    PILE = 24

    def create_accumulator(self) -> list[Part]:
        return []

    def add_input(self, pile: list[Part], counts: Part) -> list[Part]:
        return self.merge_accumulators([pile, [counts]])

    def merge_accumulators(self, piles: Iterable[list[Part]]) -> list[Part]:
        merged = [counts for pile in piles for counts in pile]
        return self.compact(merged) if len(merged) > self.PILE else merged

    def compact(self, pile: list[Part]) -> list[Part]:
        return [Part(COUNTS, add_counts(counts.table for counts in pile))] if len(pile) > 1 else pile

    def extract_output(self, pile: list[Part]) -> Part:
        return self.compact(pile)[0]

    def get_accumulator_coder(self) -> beam.coders.Coder:
        return beam.coders.ListCoder(PartCoder())
