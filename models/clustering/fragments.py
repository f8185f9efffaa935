"""The stage on each shard: gives every post a fragment, and sums up each fragment's hour for the merge."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.bags import ENTRY, Bags, between, copy_entries, total
from groundswell.models.clustering.assign import FRAGMENT, TALLY, assign
from groundswell.models.clustering.expiry import MAX_LIVE, deadlines_of, evict, renew, reordered
from groundswell.models.clustering.idf import Frequencies, frequencies_of, hour_terms, learn
from groundswell.models.clustering.query import QueryTerms, watch
from groundswell.models.clustering.shelf import MAX_POSTINGS, Shelf, grow, living, look_up, shelve, take
from groundswell.models.kernels import borrowing, kernel
from groundswell.models.stage import Outputs, Tables, in_order, matrix, runs, vectors
from groundswell.models.text import hash_strings

THRESHOLD = 0.27
CENTROID_TERMS = 128
SUMMARY_TERMS, SUMMARY_MARKS = 512, 2048


def by_shard(posts: pa.Table, shards: int) -> Iterator[tuple[int, pa.Table]]:
    if shards == 1:
        yield 0, posts
        return
    buckets = hash_strings(posts["id"]) % shards
    for bucket in np.unique(buckets).tolist():
        yield bucket, posts.filter(buckets == bucket)


class _State(NamedTuple):
    fragments: Array
    centroids: Bags
    frequencies: Frequencies
    query: QueryTerms


class Fragments:
    """Takes tokenised "posts"; yields them as "assigned", with their `fragment`, and "summaries".

    A summary is one fragment's posts of one hour: the sums of their terms, marks and traits.
    """

    def __init__(self, threshold: float = THRESHOLD) -> None:
        self._threshold = threshold
        self._state = _State(np.zeros(0, FRAGMENT), Bags.empty(), Frequencies.empty(), QueryTerms.empty())

    def advance(self, tables: Tables) -> Outputs:
        posts = in_order(tables["posts"])
        hours = posts["hour"].to_numpy()
        founders = np.zeros(len(posts), FRAGMENT)
        founders["id"] = hash_strings(posts["id"]) ^ posts["created_at"].cast(pa.int64()).to_numpy()
        founders["born"] = hours << 32 | posts["order"].to_numpy()
        founders["last_hour"] = hours

        self._state, grown, sums, summary_of = _cluster(
            self._state, Bags.from_arrow(posts["terms"]), founders, runs(hours), self._threshold
        )
        summaries = {
            "hour": grown["last_hour"],
            "language": pa.repeat(posts["language"][0], len(grown)),
            "fragment": grown["id"],
            "born": grown["born"],
            "terms": sums.to_arrow(),
            "marks": total(Bags.from_arrow(posts["marks"]), summary_of, len(grown), SUMMARY_MARKS).to_arrow(),
            "traits": vectors(_sum_rows(matrix(posts["traits"]), summary_of, len(grown))),
        }
        yield "summaries", pa.table(summaries)
        posts = posts.drop_columns(["marks", "traits"])
        yield "assigned", posts.append_column("fragment", pa.array(grown["id"][summary_of]))

    def save(self) -> Arrays:
        fragments, centroids, frequencies, query = self._state
        return {"fragments": fragments} | centroids.save("centroids") | frequencies.save() | query.save()

    def load(self, arrays: Arrays) -> None:
        centroids = Bags.load(arrays, "centroids")
        self._state = _State(
            arrays["fragments"], centroids, Frequencies.load(arrays), QueryTerms.load(arrays)
        )


@kernel
def _cluster(
    state: _State, all_posts: Bags, founders: Array, bounds: Array, threshold: float
) -> tuple[_State, Array, Bags, Array]:
    """Runs the hours between the bounds.

    Returns the new state, each summary's fragment and terms, and each post's summary.
    """
    old, centroids, frequencies, query = state
    count, shelf = len(old), shelve(centroids, deadlines_of(old, len(founders)))
    fragments, tallies = np.concatenate((old, founders)), np.zeros(count + len(founders), TALLY)
    _measure(shelf, np.arange(count), tallies)
    summarised, summary_of = np.empty(len(founders), FRAGMENT), np.empty(len(founders), np.int64)
    offsets, entries = np.zeros(len(founders) + 1, np.int64), np.empty(len(all_posts.entries), ENTRY)
    summaries = hour = 0
    for turn in range(len(bounds) - 1):
        start, stop = bounds[turn], bounds[turn + 1]
        hour, posts = founders[start].last_hour, between(all_posts, start, stop)
        terms = hour_terms(posts.entries)
        query = watch(query, hour, terms.keys, terms.posts, stop - start)
        shelf, postings = look_up(shelf, terms.keys, terms.posts, MAX_POSTINGS, hour)
        chosen, norms, units = assign(
            fragments,
            tallies,
            count,
            postings,
            posts,
            founders[start:stop],
            terms.numbers,
            frequencies_of(frequencies, query, terms.keys),
            frequencies.documents,
            threshold,
        )
        count = max(count, chosen.max() + 1)
        grown, groups = renew(shelf.deadlines, fragments, chosen)
        shelf = grow(shelf, grown, Bags(posts.offsets, units), groups, CENTROID_TERMS, hour)
        _measure(shelf, grown, tallies)
        evict(shelf, hour, MAX_LIVE)

        grown, groups = _by_birth(fragments, grown, groups)  # as the merge takes them
        # The shard's idf is left out of the sums, so that the merge can apply the language's.
        for post, norm in enumerate(norms):
            summary_of[start + post] = summaries + groups[post]
            for at in range(posts.offsets[post], posts.offsets[post + 1]):
                units[at].weight = posts.entries[at].weight / norm
        sums = total(Bags(posts.offsets, units), groups, len(grown), SUMMARY_TERMS)
        frequencies = learn(frequencies, sums.entries, len(grown))
        copy_entries(sums.entries, 0, len(sums.entries), entries, offsets[summaries])
        for row, owner in enumerate(grown):
            summarised[summaries + row] = fragments[owner]
            offsets[summaries + row + 1] = offsets[summaries] + sums.offsets[row + 1]
        summaries += len(grown)

    kept = living(shelf, hour + 1)
    state = _State(fragments[kept], take(shelf, kept), frequencies, query)
    sums = Bags(offsets[: summaries + 1], entries[: offsets[summaries]])
    return state, summarised[:summaries], sums, summary_of


@kernel
def _by_birth(fragments: Array, owners: Array, groups: Array) -> tuple[Array, Array]:
    ages = np.empty(len(owners))
    for at, owner in enumerate(owners):
        ages[at] = -fragments[owner].born
    return reordered(owners, groups, ages)


@borrowing
def _measure(shelf: Shelf, owners: Array, tallies: Array) -> None:
    for owner in owners:
        square = 0.0
        for at in range(shelf.spans[owner].start, shelf.spans[owner].stop):
            square += shelf.entries[at].weight ** 2
        tallies[owner].square = square


@kernel
def _sum_rows(rows: Array, groups: Array, count: int) -> Array:
    sums = np.zeros((count, rows.shape[1]), rows.dtype)
    for row, group in enumerate(groups):
        for column in range(rows.shape[1]):
            sums[group, column] += rows[row, column]
    return sums
