"""The tables that are worked out on reading, because later merges change them and stored rows never do."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.schema import POST, TIME

MERGES = pa.schema([("hour", TIME), ("old_id", pa.string()), ("surviving_id", pa.string())])
TERM_VOLUMES = pa.schema(
    {
        "hour": TIME,
        "posts": pa.int64(),
        "terms": pa.list_(pa.int64()),
        "counts": pa.list_(pa.int32()),
        "language": pa.string(),
    }
)
STORED_POSTS = pa.schema([*POST, ("hashtags", pa.list_(pa.string())), ("cluster_id_then", pa.string())])
# A candidate's leading columns. Its features follow.
CANDIDATES = pa.schema(
    [
        ("hour", TIME),
        ("rank", pa.int64()),
        ("language", pa.string()),
        ("language_rank", pa.int64()),
        ("cluster_id_then", pa.string()),
        ("probability", pa.float64()),
        ("is_event", pa.bool_()),
        ("score", pa.float64()),
        ("size", pa.int64()),
        ("growth", pa.int64()),
        ("authors", pa.int64()),
        ("terms", pa.list_(pa.string())),
        ("headline", pa.string()),
        ("headline_id", pa.string()),
        ("why", pa.string()),
    ]
)
_BEST = ["cluster_id", "language", "terms", "headline", "score", "hour", "rank"]
CLUSTER_CANDIDATE_COLUMNS = [*_BEST, "probability", "is_event", "size", "authors"]
CLUSTER_POST_COLUMNS = ["cluster_id", "created_at", "author"]


class Survivors:
    """What became of each merged cluster."""

    def __init__(self, merges: pa.Table) -> None:
        self._old, surviving = merges["old_id"].combine_chunks(), merges["surviving_id"].combine_chunks()
        rows = np.arange(len(merges))
        last = pc.coalesce(pc.index_in(surviving, self._old), rows).to_numpy()  # the next merge, else itself
        while (last[last] != last).any():  # ends, since a survivor is always older
            last = last[last]
        self._final = surviving.take(last)

    def added_to(self, table: pa.Table) -> pa.Table:
        """Adds `cluster_id` before `cluster_id_then`: that id with all merges applied."""
        then = table["cluster_id_then"]
        now = pc.coalesce(self._final.take(pc.index_in(then, self._old)), then)
        return table.add_column(table.column_names.index("cluster_id_then"), "cluster_id", now)


def with_cluster_id(table: pa.Table, merges: pa.Table) -> pa.Table:
    return Survivors(merges).added_to(table)


def cluster_table(candidates: pa.Table, posts: pa.Table) -> pa.Table:
    """A row for each cluster that was ever scored. Its headline is from its highest-scoring hour.

    Where its posts are no longer kept, the hours in which it was scored stand in for them.
    """
    order = [("score", "descending"), ("hour", "ascending"), ("rank", "ascending")]
    best = _firsts(candidates.select(_BEST), order)
    posts = posts.filter(pc.is_in(posts["cluster_id"], best["cluster_id"].combine_chunks()))
    posts = posts.select(CLUSTER_POST_COLUMNS)
    hourly = (
        posts.append_column("hour", pc.floor_temporal(posts["created_at"], unit="hour"))
        .group_by(["cluster_id", "hour"])
        .aggregate([([], "count_all")])
    )
    peaks = _firsts(hourly, [("count_all", "descending"), ("hour", "ascending")])
    spans = posts.group_by("cluster_id").aggregate(
        [("created_at", "min"), ("created_at", "max"), ([], "count_all"), ("author", "count_distinct")]
    )
    verdicts = candidates.group_by("cluster_id").aggregate(
        [
            ("probability", "max"),
            ("is_event", "any"),
            ("hour", "min"),
            ("hour", "max"),
            ("size", "max"),
            ("authors", "max"),
        ]
    )

    def aligned(table: pa.Table, name: str) -> pa.ChunkedArray:
        return table[name].take(pc.index_in(best["cluster_id"], table["cluster_id"].combine_chunks()))

    # A cluster has at least the posts that it was scored with, unless some have been deleted since.
    is_whole = pc.greater_equal(aligned(spans, "count_all"), aligned(verdicts, "size_max")).fill_null(False)

    def counted(from_posts: pa.ChunkedArray, from_scores: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.if_else(is_whole, from_posts, from_scores)

    columns = {
        "cluster_id": best["cluster_id"],
        "language": best["language"],
        "start": counted(aligned(spans, "created_at_min"), aligned(verdicts, "hour_min")),
        "peak": counted(aligned(peaks, "hour"), best["hour"]),
        "end": pc.coalesce(aligned(spans, "created_at_max"), aligned(verdicts, "hour_max")),
        "size": counted(aligned(spans, "count_all"), aligned(verdicts, "size_max")),
        "authors": counted(aligned(spans, "author_count_distinct"), aligned(verdicts, "authors_max")),
        "best_probability": aligned(verdicts, "probability_max"),
        "is_event": aligned(verdicts, "is_event_any"),
        "terms": best["terms"],
        "headline": best["headline"],
    }
    return pa.table(columns).sort_by([("start", "ascending"), ("cluster_id", "ascending")])


def _firsts(table: pa.Table, order: list[tuple[str, str]]) -> pa.Table:
    """Each cluster's first row in that order."""
    table = table.sort_by(order)
    ids = table["cluster_id"].combine_chunks()
    return table.take(pc.index_in(pc.unique(ids), ids))
