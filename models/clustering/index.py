"""An inverted index of centroids, built for the terms of one hour."""

from typing import NamedTuple

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import Bags, number, slot_of
from groundswell.models.kernels import kernel

POSTING = np.dtype([("row", np.int32), ("weight", np.float32)])
MAX_POSTINGS = 128  # a term lists the centroids that used it last, so a dense hour costs no more per post


class Index(NamedTuple):
    """Term t's postings are `postings[starts[t]:ends[t]]`, oldest first, with room up to `starts[t + 1]`."""

    terms: Array  # the number of each of the keys that the index was built for
    starts: Array
    ends: Array
    postings: Array


@kernel
def build_index(centroids: Bags, keys: Array, limit: int) -> Index:
    """Indexes the centroids under the given keys, leaving room for one more posting for each key."""
    table, slots, terms = number(keys)
    # Most entries are of other terms. A sieve turns them away without a branch to mispredict.
    sieve = np.zeros(8 * len(table), np.uint8)
    for key in keys:
        sieve[key >> 3 & len(sieve) - 1] = 1
    offsets, entries = centroids
    places, rows = np.empty(len(entries) + 1, np.int32), np.empty(len(entries) + 1, np.int32)
    count = 0
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            places[count], rows[count] = at, row
            count += sieve[entries[at].key >> 3 & len(sieve) - 1]
    wanted, hits = np.zeros(len(keys) + 1, np.int64), np.empty(count, np.int32)
    for hit in range(count):
        hits[hit] = slots[slot_of(table, entries[places[hit]].key)]
        wanted[hits[hit]] += 1  # a miss lands in the spare last place
    ends = np.zeros(len(keys), np.int64)
    for term in range(len(keys)):
        ends[term] = min(wanted[term], limit)
    for term in terms:
        wanted[term] += 1
    starts = np.zeros(len(keys) + 1, np.int64)
    for term in range(len(keys)):
        starts[term + 1] = starts[term] + min(wanted[term], limit)
        ends[term] += starts[term]

    postings = np.empty(starts[-1], POSTING)
    free = ends.copy()
    for hit in range(count - 1, -1, -1):
        term = hits[hit]
        if term >= 0 and free[term] > starts[term]:
            free[term] -= 1
            postings[free[term]].row, postings[free[term]].weight = rows[hit], entries[places[hit]].weight
    return Index(terms, starts, ends, postings)
