"""Reads a result a large batch at a time, so that memory does not grow with its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.formats.hours import hour_start
from groundswell.formats.schema import HOUR_MICROS
from groundswell.models.result import Result

Json: TypeAlias = dict[str, Any]
BATCH_ROWS, BATCH_BYTES = 100_000, 100_000_000


@dataclass(frozen=True)
class Span:
    """Whole hours since 1970, from `start` up to `stop`. None leaves that end open."""

    start: int | None = None
    stop: int | None = None


ALWAYS = Span()


def batches(result: Result, name: str, columns: list[str] | None, span: Span = ALWAYS) -> Iterator[pa.Table]:
    """A table's rows in order of file. Small files are joined, since each batch has a fixed cost."""
    since, until = (None if hour is None else hour_start(hour) for hour in (span.start, span.stop))
    waiting: list[pa.Table] = []
    for table in result.batches(name, columns, since=since, until=until):
        waiting.append(table)
        if sum(map(len, waiting)) >= BATCH_ROWS or sum(table.nbytes for table in waiting) >= BATCH_BYTES:
            yield pa.concat_tables(waiting)
            waiting = []
    if any(map(len, waiting)):
        yield pa.concat_tables(waiting)


def to_hours(times: pa.ChunkedArray) -> Array:
    return np.asarray(times.cast(pa.int64()).to_numpy() // HOUR_MICROS)


def members(table: pa.Table, ids: pa.Array) -> tuple[Array, Array]:
    """The rows that belong to one of some stories, and the place of each one's story in `ids`.

    A story is a cluster together with all that ever merged into it.
    """
    stories = pc.index_in(table["cluster_id"], ids).fill_null(-1).to_numpy()
    rows = np.flatnonzero(stories >= 0)
    return rows, stories[rows].astype(np.int64)


def add_up(tables: Sequence[pa.Table], keys: list[str]) -> pa.Table:
    """Sums every other column over equal keys."""
    rows = pa.concat_tables(tables)
    values = [name for name in rows.column_names if name not in keys]
    sums = rows.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in values])
    return sums.select([*keys, *(f"{name}_sum" for name in values)]).rename_columns([*keys, *values])


def firsts(table: pa.Table, key: str, order: list[tuple[str, str]]) -> pa.Table:
    """Each key's first row in that order."""
    places = pc.sort_indices(table, order)
    keys = table[key].take(places).combine_chunks()
    return table.take(places.take(pc.index_in(pc.unique(keys), keys)))
