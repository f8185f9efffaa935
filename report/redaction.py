"""Tables that are fit to share: no authors, no posts' text, and nothing that leads back to a post."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_TABLES_OF_POSTS = ("posts", "late", "overflow")
# Text is dropped unless it is listed here, so a column that is added later cannot leak.
_TEXT_OF_POSTS = {"language", "cluster_id", "cluster_id_then", "hashtags"}
_TEXT = _TEXT_OF_POSTS | {
    "terms", "why", "looks_like", "model", "old_id", "surviving_id", "reason", "term", "change",
    "hashtag", "spelling", "kind", "period", "weekday", "note", "time_zone", "cluster_ids",
}  # fmt: skip


def redact(name: str, table: pa.Table) -> pa.Table:
    """One of a result's tables with only its numbers, times, cluster ids, terms and verdicts."""
    text = _TEXT_OF_POSTS if name in _TABLES_OF_POSTS else _TEXT  # a kept column may have any name
    table = table.select(
        [
            field.name
            for field in table.schema
            if field.name in text or (pa.types.is_primitive(field.type) and field.name != "position")
        ]
    )
    if "term" in table.column_names:
        table = table.filter(pc.invert(is_account(table["term"])))
    for column, change in (("terms", without_accounts), ("created_at", _to_the_minute)):
        if column in table.column_names:
            table = table.set_column(table.column_names.index(column), column, change(table[column]))
    return table


def is_account(terms: Any) -> Any:
    return pc.match_substring(terms, "@")


def without_accounts(terms: pa.ChunkedArray) -> pa.Array:
    lists = terms.combine_chunks()
    is_kept = ~np.asarray(is_account(lists.flatten()))
    offsets = np.concatenate([[0], np.cumsum(is_kept)])[np.asarray(lists.offsets) - lists.offsets[0].as_py()]
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), lists.flatten().filter(is_kept))


def _to_the_minute(times: pa.ChunkedArray) -> pa.ChunkedArray:
    """A time to the microsecond is as good as a post's id."""
    return pc.floor_temporal(times, unit="minute")
