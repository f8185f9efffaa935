"""One turn of the Kafka reader: read for a moment, then close hours if the partitions allow it."""

import time

import msgspec
import numpy as np
import pyarrow as pa
from apache_beam.metrics import Metrics

from groundswell.formats.kafka import KafkaTopic, read_messages
from groundswell.formats.kafka_reader import KafkaReader, Messages
from groundswell.formats.reading import NOTES, ReadOptions
from groundswell.models.cursor import Cursor, Decision, Limits, Partition
from groundswell.models.stage import Outputs
from groundswell.transforms.commit import CLOSING, STREAM_FILES, committed_hour
from groundswell.transforms.folder import SharedFolder
from groundswell.transforms.hourly import METRICS

CHUNK = 4096  # messages between two decisions, so that one decision closes few hours
TURN_SECONDS = 1  # a checkpoint waits for the turn to end
POLL_SECONDS = 0.2
DISCOVERY_SECONDS = 30
LEAD = 6  # closings by which the reader may be ahead of the sink. This bounds what the stages buffer.


class Turns:
    """Holds the connection. All that must survive a failure is in the cursor and the recorded decisions."""

    def __init__(self, topic: KafkaTopic, folder: SharedFolder, limits: Limits, options: ReadOptions) -> None:
        self._topic, self._folder, self._limits, self._options = topic, folder, limits, options
        self._reader = KafkaReader(topic)
        self._discovered_at = 0.0
        self._committed = -1

    def close(self) -> None:
        self._reader.close()

    def take(self, cursor: Cursor) -> Outputs:
        """Moves the cursor on, up to the next decision at most."""
        if self.awaits_sink(cursor):
            self._committed = committed_hour(self._folder)
        if len(cursor.closings) == LEAD and cursor.closings[0] > self._committed:
            time.sleep(TURN_SECONDS / 2)
            return
        path = f"{STREAM_FILES}/decisions/{cursor.decisions // 1000}/{cursor.decisions}.json"
        data = self._folder.read(path)
        recorded = msgspec.json.decode(data, type=Decision) if data else None
        self._discover(cursor)
        deadline, decision = time.monotonic() + TURN_SECONDS, None
        while not decision and time.monotonic() < deadline:
            yield from self._read(cursor, recorded)
            if recorded:
                decision = None if _short_of(recorded, cursor) else recorded
            elif decision := self._decide(cursor):
                self._folder.write(path, msgspec.json.encode(decision))
        if decision:
            if decision.closed != cursor.closed:
                yield CLOSING, pa.table({"hour": [decision.closed]})
            cursor.follow(decision, LEAD)
        Metrics.gauge(METRICS, "backlog_messages").set(self._reader.backlog(cursor.offsets))
        if clock := cursor.clock(self._idle(cursor)):
            Metrics.gauge(METRICS, "lag_seconds").set(int(time.time() - clock))

    def awaits_sink(self, cursor: Cursor) -> bool:
        return cursor.closed is not None and cursor.closed > self._committed

    def _discover(self, cursor: Cursor) -> None:
        now = time.time()
        if now > self._discovered_at + DISCOVERY_SECONDS:
            self._discovered_at = now
            for number in self._reader.partitions():
                partition = cursor.partitions.setdefault(number, Partition(0))
                partition.heard = partition.heard or now

    def _read(self, cursor: Cursor, recorded: Decision | None) -> Outputs:
        if recorded:
            wanted = _short_of(recorded, cursor) & cursor.partitions.keys()
        else:
            wanted = cursor.partitions.keys() - cursor.ahead(self._idle(cursor))
        offsets = {number: cursor.partitions[number].offset for number in wanted}
        read, lost = self._reader.read(offsets, CHUNK, POLL_SECONDS, recorded.offsets if recorded else None)
        for number, gone in lost.items():
            place = f"offsets {gone.start} to {gone.stop - 1} of partition {number}"
            note = f"Kafka deleted {place} before they were read."
            yield "notes", pa.table([[note] if gone else []], schema=NOTES)
        for number, messages in read.items():
            cursor.partitions[number].offset = messages.end
            if messages.values:
                yield from self._parse(cursor, number, messages)

    def _parse(self, cursor: Cursor, number: int, messages: Messages) -> Outputs:
        partition, source = cursor.partitions[number], f"{self._topic.name}/{number}"
        partition.heard = now = time.time()
        arrivals = np.array(messages.arrivals) / 1000
        arrivals = np.where(arrivals > 0, np.minimum(arrivals, now), now)  # a producer may give no time
        for name, table in read_messages(messages.values, messages.offsets, source, self._options):
            if name == "posts":
                offsets = table["position"].to_numpy()
                order = np.argsort(offsets, kind="stable")
                times = table["created_at"].cast(pa.int64()).to_numpy() / 1e6
                partition.observe(times[order], arrivals[np.searchsorted(messages.offsets, offsets[order])])
                yield from cursor.admit(table)
            else:
                yield name, table

    def _decide(self, cursor: Cursor) -> Decision | None:
        if not cursor.decide(idle := self._idle(cursor), self._limits):
            return None
        # A partition that cannot be reached is silent too, so the broker has the last word.
        idle = {
            number for number in idle if cursor.partitions[number].offset >= self._reader.bounds(number)[1]
        }
        return cursor.decide(idle, self._limits)

    def _idle(self, cursor: Cursor) -> set[int]:
        since = time.time() - self._limits.idle
        return {
            n for n, partition in cursor.partitions.items() if partition.heard < since
        } & self._reader.exhausted


def _short_of(decision: Decision, cursor: Cursor) -> set[int]:
    """The partitions that have not been read as far as they were when the decision was taken."""
    return {number for number, offset in decision.offsets.items() if cursor.offsets.get(number, 0) < offset}
