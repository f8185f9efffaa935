"""The live spool: all that has arrived and is not yet in the result, with the cursor that goes with it.

It is a SQLite database, so that posts and their cursor become durable together, and so that the thread
that receives, the process that commits and a `groundswell forget` can all use it at once.
"""

import contextlib
import itertools
import json
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.errors import GroundswellError
from groundswell.formats.schema import counted
from groundswell.formats.spool import hours_of
from groundswell.formats.store import PRIVATE
from groundswell.models.stage import runs
from groundswell.runners.live.notices import Deletion

VERSION = 1
ANY_HOUR = -1  # of tables that go into whichever commit comes next
NOTICE_SECONDS = 86_400  # for which a delete notice also keeps out a post that arrives after it
FORGOTTEN = "forgotten before its hour closed"

_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS parts (
        number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, hour INTEGER, length INTEGER, arrow BLOB);
    CREATE INDEX IF NOT EXISTS parts_by_hour ON parts (hour, number, name, length);
    CREATE TABLE IF NOT EXISTS deletions (
        number INTEGER PRIMARY KEY AUTOINCREMENT, field TEXT, value TEXT, expires REAL);
    CREATE INDEX IF NOT EXISTS deletions_by_value ON deletions (value, field);
    CREATE TABLE IF NOT EXISTS alerts (key TEXT PRIMARY KEY, alert TEXT, is_printed INTEGER, is_due INTEGER);
    CREATE INDEX IF NOT EXISTS alerts_to_print ON alerts (is_printed) WHERE NOT is_printed;
    CREATE INDEX IF NOT EXISTS alerts_to_post ON alerts (is_due) WHERE is_due;
    CREATE TABLE IF NOT EXISTS memory (key TEXT PRIMARY KEY, json TEXT);
    PRAGMA user_version = {VERSION};
"""


class Entry(NamedTuple):
    """A table in the journal. Posts are divided by hour. Numbers only ever rise."""

    number: int
    name: str
    hour: int
    length: int


def journal_path(result: Path) -> Path:
    return result / PRIVATE / "live" / "journal.db"


def spelled(field: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Values as deletions hold them. Authors' names match in any letter case, with or without an @."""
    return pc.utf8_lower(pc.utf8_ltrim(values, "@")) if field == "author" else values


class Journal:
    """One thread's connection."""

    def __init__(self, result: Path) -> None:
        path = journal_path(result)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        self.sql = sqlite3.connect(path, timeout=600, isolation_level=None)
        self.sql.execute("PRAGMA secure_delete = ON")  # or forgotten text would linger in free pages
        (found,) = self.sql.execute("PRAGMA user_version").fetchone()
        if found > VERSION:
            raise GroundswellError(f"{path} has format {found}, from a later release")
        if not found:
            identity = f"INSERT OR IGNORE INTO memory VALUES ('id', '\"{uuid.uuid4().hex}\"');"
            self.sql.executescript(f"{_SCHEMA} {identity} COMMIT;")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self.sql.execute("BEGIN IMMEDIATE")
        with self.sql:
            yield

    def recall(self, key: str, default: Any = None) -> Any:
        found = self.sql.execute("SELECT json FROM memory WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else default

    def remember(self, key: str, value: Any) -> None:
        self.sql.execute("REPLACE INTO memory VALUES (?, ?)", (key, json.dumps(value)))

    def add(self, name: str, table: pa.Table) -> None:
        if len(table):
            for hour, rows in _by_hour(table) if name == "posts" else [(ANY_HOUR, table)]:
                row = (name, hour, len(rows), _packed(rows))
                self.sql.execute("INSERT INTO parts VALUES (NULL, ?, ?, ?, ?)", row)

    def entries(self, first_hour: int = ANY_HOUR, last_hour: int = 2**62, after: int = 0) -> list[Entry]:
        query = "SELECT number, name, hour, length FROM parts WHERE hour BETWEEN ? AND ? AND +number > ?"
        return [Entry(*row) for row in self.sql.execute(query, (first_hour, last_hour, after)).fetchall()]

    def waiting(self) -> dict[int, int]:
        """How many posts each hour has, in order of hour."""
        query = "SELECT hour, sum(length) FROM parts WHERE hour > ? GROUP BY hour ORDER BY hour"
        return dict(self.sql.execute(query, (ANY_HOUR,)).fetchall())

    def tables(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, pa.Table]]:
        """One at a time, so that no other user of the journal waits for long."""
        for entry in entries:
            for (data,) in self.sql.execute("SELECT arrow FROM parts WHERE number = ?", entry[:1]).fetchall():
                yield entry, pa.ipc.open_stream(data).read_all()

    def replace(self, entry: Entry, table: pa.Table) -> None:
        """Posts that the new table lacks count as forgotten."""
        with self.transaction():
            row = (len(table), _packed(table), entry.number)
            self.sql.execute("UPDATE parts SET length = ?, arrow = ? WHERE number = ?", row)
            self.count_forgotten(entry.length - len(table))

    def count_forgotten(self, posts: int) -> None:
        if posts:
            self.add("counts", counted("filtered", posts, FORGOTTEN))

    def prune(self, last_hour: int, last_number: int) -> None:
        """Drops what a commit took, a little at a time."""
        some = "SELECT number FROM parts WHERE hour <= ? AND +number <= ? LIMIT 50"
        while True:
            began = time.monotonic()
            if not self.sql.execute(
                f"DELETE FROM parts WHERE number IN ({some})", (last_hour, last_number)
            ).rowcount:
                return
            time.sleep(time.monotonic() - began)  # SQLite has no queue, so others need gaps to get a turn

    def note_deletions(self, deletions: Sequence[Deletion], *, lasting: bool = False) -> None:
        expires = None if lasting else time.time() + NOTICE_SECONDS
        for field in ("id", "author"):
            values = pa.array([value for found, value in deletions if found == field], pa.string())
            rows = ((field, value, expires) for value in spelled(field, values).to_pylist())
            self.sql.executemany("INSERT INTO deletions VALUES (NULL, ?, ?, ?)", rows)

    @property
    def last_deletion(self) -> int:
        return int(self.sql.execute("SELECT coalesce(max(number), 0) FROM deletions").fetchone()[0])

    def deletions_due(self, last_number: int) -> list[Deletion]:
        query = "SELECT field, value FROM deletions WHERE number > ? AND number <= ?"
        return [Deletion(*row) for row in self.sql.execute(query, (self.recall("erased", 0), last_number))]

    def finish_deletions(self, last_number: int) -> None:
        self.remember("erased", last_number)
        self.sql.execute("DELETE FROM deletions WHERE number < ? AND expires < ?", (last_number, time.time()))

    def without_forgotten(self, posts: pa.Table) -> pa.Table:
        query = "SELECT value FROM deletions WHERE field = ? AND value IN (SELECT value FROM json_each(?))"
        for field in ("id", "author") if self.last_deletion else ():
            values = spelled(field, posts[field])
            if found := self.sql.execute(query, (field, json.dumps(values.to_pylist()))).fetchall():
                posts = posts.filter(pc.invert(pc.is_in(values, pa.array([value for (value,) in found]))))
        return posts


def _by_hour(posts: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    hours = hours_of(posts)
    order = np.argsort(hours, kind="stable")
    bounds = runs(hours[order])
    for start, stop in itertools.pairwise(bounds):
        yield int(hours[order[start]]), posts.take(order[start:stop])


def _packed(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as stream:
        stream.write_table(table)
    return bytes(sink.getvalue())


def waiting_posts(result: Path) -> int:
    """Those that a stopped `watch` has yet to commit."""
    if not journal_path(result).exists():
        return 0
    journal = Journal(result)
    with contextlib.closing(journal.sql):
        return sum(journal.waiting().values())
