"""Brings an hour's posts and clusters together: posts get their cluster, candidates a headline and terms."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.formats.schema import WORKING_COLUMNS, cluster_ids, counted
from groundswell.models.bags import Bags
from groundswell.models.hashing import positions
from groundswell.models.kernels import kernel
from groundswell.models.stage import Outputs, Stateless, Tables, in_order, matrix

SHOWN_TERMS = 10
HEADLINE_PADDING = 10.0  # words added to each post's length, or two bare key words would always win
STRAY_TERMS, STRAY_AGE_HOURS = 3, 24


class Describe(Stateless):
    """Turns "assigned" posts, "members" and "measured" into "posts" to store, "counts" and "described".

    Headline and terms come from the cluster's posts of that hour, so no stage has to remember any text.
    """

    def advance(self, tables: Tables) -> Outputs:
        if "assigned" not in tables:
            return
        posts = in_order(tables["assigned"])
        stored = posts.select([name for name in posts.column_names if name not in WORKING_COLUMNS])
        clusters = np.array(posts["fragment"])
        if "members" in tables:
            members = tables["members"]
            found = positions(_keys(posts, clusters), _keys(members, members["fragment"].to_numpy()))
            clusters = np.where(found >= 0, members["cluster"].to_numpy()[found], clusters)
        yield "posts", stored.append_column("cluster_id_then", cluster_ids(clusters))
        yield "counts", counted("accepted", len(posts))
        if "measured" in tables:
            yield "described", _describe(tables["measured"], posts, clusters)


def _keys(table: pa.Table, ids: Array) -> Array:
    """One number for an id in an hour."""
    return np.asarray(ids + table["hour"].to_numpy() * 0x1E3779B97F4A7C15)


def _describe(candidates: pa.Table, posts: pa.Table, clusters: Array) -> pa.Table:
    ids = candidates["cluster"].to_numpy()
    owners = positions(_keys(posts, clusters), _keys(candidates, ids))
    terms = Bags.from_arrow(posts["terms"])
    central, uses = _central_posts(
        terms, owners, matrix(candidates["term_ids"]), matrix(candidates["term_weights"])
    )

    is_shown = (uses >= 0) & (np.cumsum(uses >= 0, axis=1) <= SHOWN_TERMS)
    spellings = pc.utf8_lower(pc.list_flatten(posts["spellings"]).take(uses[is_shown])).combine_chunks()
    offsets = np.concatenate([[0], np.cumsum(is_shown.sum(axis=1))]).astype(np.int32)
    headlines = posts.select(["id", "text", "is_sensitive"]).take(np.maximum(central, 0))
    columns = {
        "cluster_id_then": cluster_ids(ids),
        "terms": pa.ListArray.from_arrays(offsets, spellings),
        "term_places": pa.ListArray.from_arrays(offsets, np.nonzero(is_shown)[1].astype(np.int8)),
        "headline": headlines["text"],
        "is_sensitive": headlines["is_sensitive"],
        "headline_id": headlines["id"],
    }
    for name, column in columns.items():
        candidates = candidates.append_column(name, column)
    # One post that shares a few words with yesterday's story does not bring that story back.
    is_old = candidates["age_hours"].to_numpy() >= STRAY_AGE_HOURS
    is_stray = is_old & (candidates["growth"].to_numpy() == 1) & (np.diff(offsets) <= STRAY_TERMS)
    return candidates.drop_columns("cluster").filter((central >= 0) & ~is_stray)


@kernel
def _central_posts(posts: Bags, owners: Array, term_ids: Array, term_weights: Array) -> tuple[Array, Array]:
    """Each candidate's post nearest to its centroid, and an entry that spells each top term (-1 if none)."""
    central, nearest = np.full(len(term_ids), -1), np.full(len(term_ids), -1.0)
    uses, fitness = np.full(term_ids.shape, -1), np.full(term_ids.shape, -1.0)
    ranks, posts_with = np.full(len(posts.entries), -1, np.int8), np.zeros(term_ids.shape)
    for post, owner in enumerate(owners):
        for at in range(posts.offsets[post], posts.offsets[post + 1] if owner >= 0 else 0):
            key, found = posts.entries[at].key, -1
            for rank in range(term_ids.shape[1]):  # without a branch, so that it is vectorised
                found += (rank + 1) * (term_ids[np.uint64(owner), rank] == key)
            ranks[at] = found
            posts_with[owner, max(found, 0)] += found >= 0
    centroids = np.sqrt(term_weights * posts_with)  # what the story is about, and what is new in it
    for post, owner in enumerate(owners):
        if owner < 0:
            continue
        dot = square = 0.0
        for at in range(posts.offsets[post], posts.offsets[post + 1]):
            weight = min(posts.entries[at].weight, 1)  # a hashtag makes no better headline
            square += weight**2
            if ranks[at] >= 0:
                dot += weight * centroids[owner, ranks[at]]
        closeness = dot / np.sqrt(square + HEADLINE_PADDING)
        if closeness > nearest[owner]:
            central[owner], nearest[owner] = post, closeness
        for at in range(posts.offsets[post], posts.offsets[post + 1]):
            if ranks[at] >= 0 and closeness > fitness[owner, ranks[at]]:
                uses[owner, ranks[at]], fitness[owner, ranks[at]] = at, closeness
    return central, uses
