"""A finished run's tables."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from groundswell.formats.errors import GroundswellError
from groundswell.formats.schema import POST, REJECTED
from groundswell.formats.store import read_rows, read_summary
from groundswell.models.tables import CANDIDATES, MERGES, STORED_POSTS, cluster_table, with_cluster_id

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
        self.summary: dict[str, Any] = read_summary(self.folder)

    def __repr__(self) -> str:
        return f"Result({str(self.folder)!r}, posts={self.summary['accepted']})"

    def table(self, name: str) -> pa.Table:
        """One of TABLES, in a fixed order of rows, with `cluster_id` as all merges left it."""
        match name:
            case "posts":
                return self._posts()
            case "events" | "candidates":
                rows = _leading(self._stored(name, CANDIDATES, "hour", "rank"), CANDIDATES.names)
                return with_cluster_id(rows, self.table("merges"))
            case "clusters":
                return cluster_table(self.table("candidates"), self._posts())
            case "merges":
                return self._stored(name, MERGES, "hour", "old_id")
            case "rejected":
                return self._stored(name, REJECTED, "file", "position", "reason")
            case "late":
                return self._stored(name, POST, "created_at", "id", "source", "position")
            case "hashtags":
                from groundswell.models.hashtags.reading import STORED, hashtag_table

                return hashtag_table(self._stored(name, STORED, "hashtag"), self._posts())
            case "seed_changes":
                from groundswell.models.topics.gate import SEED_CHANGES

                return self._stored(name, SEED_CHANGES, "from_hour", "term")
        raise GroundswellError(f"there is no table {name!r}; the tables are {', '.join(TABLES)}")

    def _posts(self) -> pa.Table:
        rows = _leading(self._stored("posts", STORED_POSTS, "created_at", "id"), _POSTS_FIRST)
        return with_cluster_id(rows, self.table("merges"))

    def _stored(self, name: str, if_empty: pa.Schema, *order: str) -> pa.Table:
        rows = read_rows(self.folder, name)
        if rows is None:
            return if_empty.empty_table()
        return rows.sort_by([(column, "ascending") for column in order])


def _leading(table: pa.Table, names: list[str]) -> pa.Table:
    return table.select([*names, *(name for name in table.column_names if name not in names)])
