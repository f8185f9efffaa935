"""A result's tables."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from groundswell.formats.errors import GroundswellError
from groundswell.formats.schema import POST, REJECTED, TIME
from groundswell.formats.store import ResultChanged, Stored, time_column
from groundswell.models.tables import (
    CANDIDATES,
    CLUSTER_CANDIDATE_COLUMNS,
    CLUSTER_POST_COLUMNS,
    MERGES,
    STORED_POSTS,
    TERM_VOLUMES,
    Survivors,
    cluster_table,
)

if TYPE_CHECKING:
    import pandas as pd

TABLES = (
    "events",
    "candidates",
    "clusters",
    "posts",
    "merges",
    "hashtags",
    "rejected",
    "late",
    "seed_changes",
)
_POSTS_FIRST = ["id", "created_at", "author", "text", "language", "cluster_id_then"]
# Each stored table's columns while it has no rows, and the order of its rows.
_STORED: dict[str, tuple[pa.Schema, tuple[str, ...]]] = {
    "posts": (STORED_POSTS, ("created_at", "id")),
    "candidates": (CANDIDATES, ("hour", "rank")),
    "events": (CANDIDATES, ("hour", "rank")),
    "merges": (MERGES, ("hour", "old_id")),
    "term_volumes": (TERM_VOLUMES, ("hour", "language")),
    "rejected": (REJECTED, ("file", "position", "reason")),
    "late": (POST, ("created_at", "id", "source", "position")),
    "overflow": (POST, ("created_at", "id", "source", "position")),
    "provisional": (CANDIDATES.insert(0, pa.field("as_of", TIME)), ("as_of", "rank")),
    "gaps": (pa.schema([("start", TIME), ("end", TIME), ("reason", pa.string())]), ("start", "end")),
}
_WRITTEN_IN_ORDER = ("posts", "candidates", "events", "merges", "term_volumes")
_ATTEMPTS = 5  # at reading a table while a writer commits

Columns = Sequence[str] | None
Bound = datetime | None


def _frame(name: str) -> "cached_property[pd.DataFrame]":
    return cached_property(lambda result: result.table(name).to_pandas())


class Result:
    """A result folder. Each table is read when it is first asked for.

    `result.events` and its like are pandas frames; `result.table("events")` is an Arrow table.
    """

    events = _frame("events")
    candidates = _frame("candidates")
    clusters = _frame("clusters")
    posts = _frame("posts")
    merges = _frame("merges")
    hashtags = _frame("hashtags")
    rejected = _frame("rejected")
    late = _frame("late")

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._open()

    def __repr__(self) -> str:
        return f"Result({str(self.folder)!r}, posts={self.summary['accepted']})"

    def _open(self) -> None:
        self.stored = Stored(self.folder)
        self.summary: dict[str, Any] = self.stored.summary
        self.commit = self.stored.commit
        self._survivors: Survivors | None = None

    def table(self, name: str, columns: Columns = None, since: Bound = None, until: Bound = None) -> pa.Table:
        """One of TABLES, in a fixed order of rows, with `cluster_id` as all merges left it.

        If a writer has replaced files since this result was opened, it moves on to the latest commit.

        Args:
            columns: Read only these.
            since: In a table with an `hour` or `created_at`, read only from this time...
            until: ...to just before this one.
        """
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._table(name, columns, since, until)
            except ResultChanged:
                self._open()
        return self._table(name, columns, since, until)

    def batches(
        self, name: str, columns: Columns = None, since: Bound = None, until: Bound = None
    ) -> Iterator[pa.Table]:
        """`table` in pieces, for one too large to hold. Raises ResultChanged where `table` would retry."""
        if name not in _WRITTEN_IN_ORDER or not self.stored.is_ordered:
            yield self.table(name, columns, since, until)
            return
        is_empty = True
        for rows in self.stored.tables(name, _needed(columns), since, until):
            if len(rows):
                is_empty = False
                yield self._presented(name, rows, columns)
        if is_empty:
            yield self._presented(name, _STORED[name][0].empty_table(), columns)

    def _table(self, name: str, columns: Columns, since: Bound, until: Bound) -> pa.Table:
        if name == "clusters":
            candidates = self._table("candidates", CLUSTER_CANDIDATE_COLUMNS, None, None)
            rows = cluster_table(candidates, self._table("posts", CLUSTER_POST_COLUMNS, None, None))
        elif name == "hashtags":
            from groundswell.models.hashtags.reading import POST_COLUMNS, hashtag_table
            from groundswell.models.hashtags.stage import STORED

            editions = self._rows(name, STORED, ("hashtag",), None)
            rows = hashtag_table(editions, self._table("posts", POST_COLUMNS, None, None))
        elif name == "seed_changes":
            from groundswell.models.topics.gate import SEED_CHANGES

            rows = self._rows(name, SEED_CHANGES, ("from_hour", "term"), None)
        elif name in _STORED:
            rows = self._rows(name, *_STORED[name], columns, since, until)
        elif name in self.summary.get("tables", ()):
            rows = self._rows(name, pa.schema([]), (), None, since, until)
            rows = rows.sort_by(time) if (time := time_column(rows.schema)) else rows
        else:
            names = dict.fromkeys([*TABLES, *self.summary.get("tables", ())])
            raise GroundswellError(f"there is no table {name!r}; the tables are {', '.join(names)}")
        return self._presented(name, rows, columns)

    def _rows(
        self, name: str, if_empty: pa.Schema, order: Sequence[str], columns: Columns, *bounds: Bound
    ) -> pa.Table:
        if name in _WRITTEN_IN_ORDER and self.stored.is_ordered:
            order = ()
        found = list(self.stored.tables(name, _needed(columns, *order), *bounds)) or [if_empty.empty_table()]
        rows = pa.concat_tables(found, promote_options="default")
        return rows.sort_by([(column, "ascending") for column in order]) if order else rows

    def _presented(self, name: str, rows: pa.Table, columns: Columns) -> pa.Table:
        if "cluster_id_then" in rows.column_names:
            first = _POSTS_FIRST if name == "posts" else CANDIDATES.names
            leading = [column for column in first if column in rows.column_names]
            if self._survivors is None:
                self._survivors = Survivors(self._table("merges", None, None, None))
            rows = self._survivors.added_to(rows.select(list(dict.fromkeys([*leading, *rows.column_names]))))
        if columns is None:
            return rows
        for column in columns:
            if column not in rows.column_names:
                if len(rows):
                    raise GroundswellError(f"the {name} table has no column {column!r}")
                rows = rows.append_column(column, pa.nulls(0))  # features are known only from stored rows
        return rows.select(list(columns))


def _needed(columns: Columns, *more: str) -> Columns:
    if columns is None:
        return None
    return [*more, *("cluster_id_then" if column == "cluster_id" else column for column in columns)]
