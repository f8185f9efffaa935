"""The thread that takes a feed's batches into the journal, and tells the time of the stream."""

import copy
import logging
import math
import time
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.display import one_line
from groundswell.formats.reading import ReadOptions, read_records
from groundswell.formats.reading.accounts import Named
from groundswell.formats.schema import TIME
from groundswell.runners.live.journal import Journal
from groundswell.runners.live.notices import deletions
from groundswell.runners.live.sources import Batch, Feed, Gap

LOGGER = logging.getLogger("groundswell.live")
GAPS = pa.schema([("start", TIME), ("end", TIME), ("reason", pa.string())])
WITNESSES = 3  # posts that must have reached a time, so that one wrong date does not close every hour
MAX_REASONS = 20  # for rejecting a record that are logged
CLOCK_SKEW = 5.0  # seconds by which a post may seem to come from the future


class Clock:
    """How far the stream has come, in seconds since 1970. It never goes back, nor ahead of the wall clock.

    Attributes:
        time: None until the first backlog has been read.
        newest: The latest post.
        moved_at: When `time` last moved, by the wall clock.
    """

    def __init__(self, saved: tuple[float | None, list[float]] | None = None) -> None:
        self.time, self._recent = saved or (None, [])
        self.newest = max(self._recent, default=None)
        self.moved_at = time.time()

    def observe(self, times: np.ndarray, batch: Batch, now: float) -> None:
        believed = np.concatenate([self._recent, times[times <= now + CLOCK_SKEW]])
        if len(believed):
            self.newest = float(believed.max())
        latest = np.sort(believed)[-WITNESSES:]
        # In a backlog the order of arrival means nothing. After it, odd dates must not add up over time.
        self._recent = (latest if batch.is_behind else believed[1 - WITNESSES :]).tolist()
        reached = batch.until or (latest[0] if len(latest) == WITNESSES else None)
        if reached and not batch.is_behind and min(reached, now) > (self.time or -math.inf):
            self.time, self.moved_at = float(min(reached, now)), now

    def save(self) -> tuple[float | None, list[float]]:
        return self.time, self._recent


class Receiver(Thread):
    """Its attributes are for the main thread to read. They change only once a batch is durable.

    Attributes:
        last_arrival: When a post last came, by the wall clock.
        lag: How far behind the feed it is, in seconds.
        caught_up_at: The stream's time when the first backlog ended.
        tells_time: The feed is the present, and says how far it has come.
    """

    def __init__(self, feed: Feed, result: Path, options: ReadOptions, stop: Event) -> None:
        super().__init__(daemon=True)
        self._feed, self._result, self._options, self._stopping = feed, result, options, stop
        self.source = feed.name
        self._told: set[str] = set()
        self._level_at = time.time()
        self.clock = Clock()
        self.posts = 0
        self.lag = 0.0
        self.last_arrival: float | None = None
        self.caught_up_at: float | None = None
        self.tells_time = False
        self.gaps: list[Gap] = []
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            journal = Journal(self._result)
            clock = Clock(journal.recall("clock"))
            for batch in self._feed.batches(journal.recall(f"cursor {self._feed.kind}"), self._stopping):
                self._take(batch, journal, clock)
        except Exception as error:
            self.error = error

    def _take(self, batch: Batch, journal: Journal, clock: Clock) -> None:
        now = time.time()
        tables = [*batch.tables, *self._parse(batch, journal)]
        micros = [
            table["created_at"].cast(pa.int64()).to_numpy() for name, table in tables if name == "posts"
        ]
        times = np.concatenate([[], *micros]) / 1e6
        before = clock.time
        clock.observe(times, batch, now)
        if tables or batch.cursor is not None or clock.time != before:
            with journal.transaction():
                self._store(batch, tables, journal)
                journal.remember("clock", clock.save())

        posts = self.posts + len(times)
        if len(times):
            self.last_arrival = now
        if not batch.is_behind:
            self._level_at = now
            if self.caught_up_at is None and (posts or batch.until):
                self.caught_up_at = clock.time
        self.tells_time |= batch.until is not None
        self.lag = max(now - (batch.until or self._level_at), 0)
        self.gaps += batch.gaps
        self.clock = copy.copy(clock)
        self.posts = posts  # last, or the main thread could take these posts for ranked by an older clock
        self._tell(tables)

    def _parse(self, batch: Batch, journal: Journal) -> list[Named]:
        """A position is the record's number among all that this result has had from streams."""
        if not batch.records:
            return []
        tables, before = [], journal.recall("records", 0)
        for name, table in read_records(batch.records, self._feed.name, self._options):
            if "position" in table.column_names:
                place = table.column_names.index("position")
                table = table.set_column(place, "position", pc.add(table["position"], before))
            tables.append((name, table))
        return tables

    def _store(self, batch: Batch, tables: list[Named], journal: Journal) -> None:
        journal.note_deletions([*batch.deletions, *deletions(batch.records)])
        for name, table in tables:
            kept = journal.without_forgotten(table) if name == "posts" else table
            journal.add(name, kept)
            journal.count_forgotten(len(table) - len(kept))
        gaps = [
            {"start": int(start * 1e6), "end": int(end * 1e6), "reason": why}
            for start, end, why in batch.gaps
        ]
        journal.add("gaps", pa.Table.from_pylist(gaps, GAPS))
        journal.remember("records", journal.recall("records", 0) + len(batch.records))
        if batch.cursor is not None:
            journal.remember(f"cursor {self._feed.kind}", batch.cursor)

    def _tell(self, tables: list[Named]) -> None:
        """Says at once why records are rejected, since the summary will not until an hour closes."""
        for name, table in tables:
            for reason in set(table["reason"].to_pylist()) - self._told if name == "rejected" else ():
                if len(self._told) < MAX_REASONS:
                    self._told.add(reason)
                    LOGGER.warning("Rejected a record: %s", one_line(reason, 200))
