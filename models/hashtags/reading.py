"""The `hashtags` table as users read it.

Whatever concerns single posts (spelling, authors, clusters, an example) is looked up in the posts table
here. So the branch stores no text, author or post id, and a deleted post is gone from this table too.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.models.hashtags.days import count_days, local_days, to_day, uses
from groundswell.models.hashtags.histograms import MAX_DAYS, Histograms
from groundswell.models.hashtags.stage import STORED

POST_COLUMNS = ["id", "created_at", "author", "text", "is_repost", "cluster_id", "hashtags"]
MAX_CLUSTERS = 10
FROM_POSTS = pa.schema(
    [
        ("spelling", pa.string()),
        ("authors", pa.int64()),
        ("post_id", pa.string()),
        ("post_text", pa.string()),
        ("cluster_ids", pa.list_(pa.string())),
    ]
)
HASHTAG_TABLE = pa.schema([*(field for field in STORED if field.name != "as_of_posts"), *FROM_POSTS])


def latest(stored: pa.Table) -> pa.Table:
    """The last edition among stored rows: events first, then by posts."""
    for column in ("as_of", "as_of_posts"):
        stored = stored.filter(pc.equal(stored[column], pc.max(stored[column])))
    stored = stored.take(pc.index_in(pc.unique(stored["hashtag"]), stored["hashtag"]))  # a resume repeats one
    ranked = stored.append_column("is_event", pc.not_equal(stored["kind"], "none"))
    ranked = ranked.sort_by([("is_event", "descending"), ("posts", "descending"), ("hashtag", "ascending")])
    return ranked.select(STORED.names)


def hashtag_table(stored: pa.Table, posts: pa.Table) -> pa.Table:
    """HASHTAG_TABLE as of the last day, from all stored `hashtags` rows and the posts' POST_COLUMNS."""
    if not len(stored):
        return HASHTAG_TABLE.empty_table()
    table = latest(stored)
    days = local_days(posts["created_at"], table["time_zone"][0].as_py())
    age = to_day(table["as_of"][0].as_py()) - days
    used = uses(posts)
    used = used.append_column("tag", pc.index_in(used["hashtag"], table["hashtag"])).drop_null()
    used = used.filter(((age >= 0) & (age < MAX_DAYS))[used["row"].to_numpy()])
    tags, rows, size = used["tag"].to_numpy(), used["row"].to_numpy(), len(table)

    authors = _tally(tags, posts["author"].take(rows))["tag"].to_numpy()
    distinct_authors = np.bincount(authors, minlength=size)
    example = _representatives(tags, rows, days, posts, size)
    added = [
        pc.coalesce(_commonest(tags, used["spelling"].cast(pa.string()), size), table["hashtag"]),
        pa.array(distinct_authors, mask=distinct_authors == 0),
        posts["id"].take(example),
        posts["text"].take(example),
        _main_clusters(tags, posts["cluster_id"].take(rows), size),
    ]
    return pa.table(table.drop_columns("as_of_posts").columns + added, schema=HASHTAG_TABLE)


def histograms(table: pa.Table, posts: pa.Table) -> Histograms:
    """The daily histograms behind a hashtags table that has rows. Posts need `created_at` and `hashtags`."""
    counts = count_days(posts, table["time_zone"][0].as_py())
    return Histograms.from_counts(counts.filter(pc.field("day") <= to_day(table["as_of"][0].as_py())))


def _tally(tags: Array, values: pa.ChunkedArray) -> pa.Table:
    """Each tag's distinct values, the commonest first."""
    pairs = pa.table({"tag": tags, "value": values}).drop_null()
    counted = pairs.group_by(["tag", "value"]).aggregate([([], "count_all")])
    return counted.sort_by([("tag", "ascending"), ("count_all", "descending"), ("value", "ascending")])


def _first_of_each(sorted_tags: Array, size: int) -> pa.Array:
    """Where each tag first appears. Null for a tag whose posts have all been deleted."""
    return pa.array(
        np.searchsorted(sorted_tags, np.arange(size)), mask=~np.isin(np.arange(size), sorted_tags)
    )


def _commonest(tags: Array, values: pa.ChunkedArray, size: int) -> pa.ChunkedArray:
    tally = _tally(tags, values)
    return tally["value"].take(_first_of_each(tally["tag"].to_numpy(), size))


def _main_clusters(tags: Array, cluster_ids: pa.ChunkedArray, size: int) -> pa.Array:
    tally = _tally(tags, cluster_ids)
    offsets = np.searchsorted(tally["tag"].to_numpy(), np.arange(size + 1)).astype(np.int32)
    return pc.list_slice(pa.ListArray.from_arrays(offsets, tally["value"].combine_chunks()), 0, MAX_CLUSTERS)


def _representatives(tags: Array, rows: Array, days: Array, posts: pa.Table, size: int) -> pa.Array:
    """For each tag, a post of its busiest day: an original, with few other tags, and the earliest such."""
    busiest = _commonest(tags, pa.chunked_array([days[rows]]), size).fill_null(0).to_numpy()
    on_the_day = days[rows] == busiest[tags]
    tags, rows = tags[on_the_day], rows[on_the_day]
    preferences = {
        "tag": tags,
        "is_repost": posts["is_repost"].take(rows).fill_null(False),
        "other_tags": pc.list_value_length(posts["hashtags"]).take(rows),
        "created_at": posts["created_at"].take(rows),
        "id": posts["id"].take(rows),
    }
    order = pc.sort_indices(pa.table(preferences), [(name, "ascending") for name in preferences]).to_numpy()
    return pa.array(rows[order]).take(_first_of_each(tags[order], size))
