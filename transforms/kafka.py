"""Posts from a Kafka topic, with a watermark that moves a whole hour at a time.

One reader takes all partitions, as only so can it tell an idle one from one that is behind. What it
decides by timing is written down before it takes effect, so a replay after a failure yields the same tables.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
import msgspec
import pyarrow as pa
from apache_beam.io.iobase import RestrictionProgress, RestrictionTracker
from apache_beam.io.watermark_estimators import ManualWatermarkEstimator
from apache_beam.transforms.core import WatermarkEstimatorProvider
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp

from groundswell.formats.kafka import KafkaTopic
from groundswell.formats.reading import ReadOptions
from groundswell.models.cursor import Cursor, Limits
from groundswell.transforms.folder import SharedFolder
from groundswell.transforms.hourly import end_of
from groundswell.transforms.kafka_turns import Turns
from groundswell.transforms.parts import Part

CURSOR_VERSION = 1


class ReadKafka(beam.PTransform):
    """Emits the parts that `ReadPosts` does, "late" posts, and a "closing" whenever the watermark moves.

    Args:
        start: Where a job without a checkpoint begins.
        folder: The result's folder, which `CommitHours` must be writing to.
    """

    def __init__(
        self, topic: KafkaTopic, start: Cursor, folder: SharedFolder, limits: Limits, options: ReadOptions
    ) -> None:
        super().__init__()
        self._start = _encode(start)
        self._read = _ReadFn(topic, folder, limits, options)

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        return (
            begin
            | beam.Impulse()
            | "Start" >> beam.Map(lambda _, start: start, self._start).with_output_types(bytes)
            | "Read" >> beam.ParDo(self._read).with_output_types(Part)
        )


def _encode(cursor: Cursor) -> bytes:
    return bytes([CURSOR_VERSION]) + msgspec.json.encode(cursor)


def _decode(data: bytes) -> Cursor:
    if data[0] != CURSOR_VERSION:
        raise ValueError(f"cannot read a cursor of format version {data[0]}")
    return msgspec.json.decode(data[1:], type=Cursor)


def _watermark(cursor: Cursor) -> Timestamp:
    """A whole second past the closed hour, since Flink's runner drops the fraction."""
    return end_of(cursor.closed or 0) + 1


def _stamp(cursor: Cursor) -> Timestamp:
    """The last second of the first open hour, which the watermark does not pass until that closes."""
    return end_of((cursor.closed or 0) + 1) - 1


class _Tracker(RestrictionTracker):
    """The restriction is all that follows a cursor. It can be put off, but not shared."""

    def __init__(self, cursor: bytes) -> None:
        self._cursor, self._is_done = cursor, False

    def current_restriction(self) -> bytes:
        return self._cursor

    def try_claim(self, cursor: bytes) -> bool:
        if not self._is_done:
            self._cursor = cursor
        return not self._is_done

    def try_split(self, fraction_of_remainder: float) -> tuple[bytes, bytes] | None:
        if fraction_of_remainder or self._is_done:
            return None
        self._is_done = True
        return b"", self._cursor

    def current_progress(self) -> RestrictionProgress:
        return RestrictionProgress(completed=0, remaining=1)

    def check_done(self) -> None:
        if not self._is_done:
            raise ValueError("a topic has no end, so its reader must defer the remainder")

    def is_bounded(self) -> bool:
        return False


class _Cursors(beam.RestrictionProvider, WatermarkEstimatorProvider):
    def initial_restriction(self, start: bytes) -> bytes:
        return start

    def create_tracker(self, cursor: bytes) -> _Tracker:
        return _Tracker(cursor)

    def restriction_size(self, start: bytes, cursor: bytes) -> int:
        return 1

    def restriction_coder(self) -> beam.coders.Coder:
        return beam.coders.BytesCoder()

    def initial_estimator_state(self, start: bytes, cursor: bytes) -> Timestamp:
        return _watermark(_decode(cursor))

    def create_watermark_estimator(self, watermark: Timestamp) -> ManualWatermarkEstimator:
        return ManualWatermarkEstimator(watermark)

    def estimator_state_coder(self) -> beam.coders.Coder:
        return beam.coders.TimestampCoder()


class _ReadFn(beam.DoFn):
    CURSOR = beam.DoFn.RestrictionParam(_Cursors())
    WATERMARK = beam.DoFn.WatermarkEstimatorParam(_Cursors())

    def __init__(self, topic: KafkaTopic, folder: SharedFolder, limits: Limits, options: ReadOptions) -> None:
        self._arguments = topic, folder, limits, options
        self._turns: Turns | None = None

    def teardown(self) -> None:
        if self._turns:
            self._turns.close()

    @beam.DoFn.unbounded_per_element()
    def process(
        self, _: bytes, tracker: Any = CURSOR, watermark: Any = WATERMARK
    ) -> Iterator[TimestampedValue]:
        self._turns = self._turns or Turns(*self._arguments)  # not in `setup`: most instances never read
        cursor = _decode(tracker.current_restriction())
        stamp, found = _stamp(cursor), defaultdict(list)
        for name, table in self._turns.take(cursor):
            found[name].append(table)
        if tracker.try_claim(_encode(cursor)):
            for name, tables in found.items():
                yield TimestampedValue(Part(name, pa.concat_tables(tables).combine_chunks()), stamp)
            # Flink's runner overlooks the timers that a watermark passes in mid-bundle, until the next
            # watermark. So this one creeps on while a closed hour has yet to reach the sink.
            crept = watermark.current_watermark() + int(self._turns.awaits_sink(cursor))
            watermark.set_watermark(min(max(crept, _watermark(cursor)), _stamp(cursor)))
            tracker.defer_remainder()
