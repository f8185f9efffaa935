"""The sink of a streaming job: closed hours as Parquet files, and their events as Kafka messages."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import apache_beam as beam
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from apache_beam.coders import TupleCoder, VarIntCoder
from apache_beam.io.filesystems import FileSystems
from apache_beam.metrics import Metrics
from apache_beam.transforms.userstate import BagStateSpec, TimerSpec, on_timer
from apache_beam.utils.timestamp import Timestamp

from groundswell.formats.hours import hour_of, hour_start, iso
from groundswell.formats.kafka import KafkaFeed, KafkaTopic
from groundswell.formats.schema import COUNTS, HOUR_MICROS, OUTCOMES
from groundswell.formats.store import SUMMARY, Json, summarise
from groundswell.transforms.folder import SharedFolder
from groundswell.transforms.hourly import METRICS, SINK_DELAY, Keyed, end_of
from groundswell.transforms.parts import PartCoder

STREAM_FILES = ".stream"  # the folder of all that is not a table
CLOSING = "closing"  # a part whose `hour` is the last of those that the source has just closed
_EDITIONS = ("hashtags",)  # tables that are emitted whole each time


class CommitHours(beam.PTransform):
    """At each "closing", writes one file for each table and then `summary.json`, which must exist.

    A file is named after the closing, so a replay replaces it. Closings that the summary covers are skipped.
    Events reach `results` just before the summary is written, so a failure in between repeats them.
    """

    def __init__(self, folder: SharedFolder, results: KafkaTopic | None = None) -> None:
        super().__init__()
        self._commit = _CommitFn(folder, results)

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        keyed = parts | "One writer" >> beam.Map(lambda part: ("", part)).with_output_types(Keyed)
        return keyed | "Commit" >> beam.ParDo(self._commit).with_input_types(Keyed)


def committed_hour(folder: SharedFolder) -> int:
    return _last_hour(folder.read_json(SUMMARY))


def _last_hour(summary: Json) -> int:
    until = summary["closed_until"]
    return hour_of(datetime.fromisoformat(until)) - 1 if until else -1


class _CommitFn(beam.DoFn):
    BUFFER = BagStateSpec("buffer", TupleCoder([VarIntCoder(), PartCoder()]))  # with each part's time
    COMMIT = TimerSpec("commit", beam.TimeDomain.WATERMARK)

    def __init__(self, folder: SharedFolder, results: KafkaTopic | None) -> None:
        self._folder, self._results = folder, results
        self._feed: KafkaFeed | None = None

    def process(
        self,
        element: Keyed,
        time: Timestamp = beam.DoFn.TimestampParam,
        buffer: Any = beam.DoFn.StateParam(BUFFER),
        timer: Any = beam.DoFn.TimerParam(COMMIT),
    ) -> None:
        part = element[1]
        if part.name == CLOSING:
            hour = part.table["hour"][0].as_py()
            timer.set(end_of(hour, SINK_DELAY), dynamic_timer_tag=str(hour))
        elif len(part.table):
            buffer.add((time.micros, part))

    @on_timer(COMMIT)
    def commit(
        self, now: Timestamp = beam.DoFn.TimestampParam, buffer: Any = beam.DoFn.StateParam(BUFFER)
    ) -> None:
        held, due = list(buffer.read()), defaultdict(list)
        buffer.clear()
        for micros, part in held:
            if micros > now.micros:
                buffer.add((micros, part))
            else:
                due[part.name].append(part.table)
        hour, summary = now.micros // HOUR_MICROS - 1, self._folder.read_json(SUMMARY)
        if hour > _last_hour(summary):
            self._write(hour, {name: pa.concat_tables(tables) for name, tables in due.items()}, summary)

    def _write(self, hour: int, tables: dict[str, pa.Table], summary: Json) -> None:
        counts = tables.pop("counts", COUNTS.empty_table())
        notes = tables.pop("notes")["note"].to_pylist() if "notes" in tables else []
        for name, table in tables.items():
            path = f"{name}/{hour_start(hour):%Y-%m-%d/%H}.parquet"
            with self._folder.create(path) as file:
                pq.write_table(table, file, compression="zstd")
            if name in _EDITIONS:
                older = set(self._folder.find(f"{name}/*/*.parquet")) - {self._folder.path(path)}
                FileSystems.delete(list(older))
        if self._results and "events" in tables:
            self._publish(self._results, tables["events"])
        summary |= summarise(pa.concat_tables([_counts(summary), counts]))
        summary["closed_until"] = iso((hour + 1) * 3600)
        summary["notes"] = sorted({*summary["notes"], *notes})
        summary["tables"] = sorted({*summary["tables"], *tables})
        self._folder.write_json(SUMMARY, summary)
        for outcome in OUTCOMES:  # totals as gauges, since a counter would restart with its worker
            Metrics.gauge(METRICS, f"posts_{outcome}").set(summary[outcome])

    def _publish(self, topic: KafkaTopic, events: pa.Table) -> None:
        rows = events.sort_by([("hour", "ascending"), ("rank", "ascending")]).to_pylist()
        keys = [f"{row['hour']:%Y-%m-%dT%H}/{row['cluster_id_then']}" for row in rows]
        self._feed = self._feed or KafkaFeed(topic)
        self._feed.send([msgspec.json.encode(row) for row in rows], keys)


def _counts(summary: Json) -> pa.Table:
    """The inverse of `summarise`."""
    rows = []
    for outcome in OUTCOMES:
        reasons = summary["reasons"].get(outcome, {})
        for reason, count in {**reasons, "": summary[outcome] - sum(reasons.values())}.items():
            rows.append({"outcome": outcome, "reason": reason, "count": count})
    return pa.Table.from_pylist(rows, COUNTS)
