"""Finds the clusters that are fragments of one story."""

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import Bags, descending, number, pool, slot_of
from groundswell.models.clustering.index import build_index
from groundswell.models.kernels import kernel

NEIGHBOURS = 8  # compared exactly for each cluster that grew
NEAR = 0.8  # of the threshold: a merge nearby may yet lift such a pair over it


@kernel
def flatten(weight: float) -> float:
    """The power 3/4. Two centroids must then agree on more than their one leading word."""
    root = np.sqrt(weight)
    return float(root * np.sqrt(root))


@kernel
def link(
    centroids: Bags,
    norms: Array,
    grown: Array,
    born: Array,
    youth: Array,
    threshold: float,
    width: int,
    max_postings: int,
) -> Array:
    """Merges pairs of which one grew, most similar first. Returns each row's survivor, the eldest.

    Each pair is compared again as the clusters stand after earlier merges, so likeness does not chain.
    `norms` caches the flattened centroids' norms from hour to hour; those that are 0 are filled in.
    """
    survivors = np.arange(len(born))
    similarities, firsts, seconds = _near_pairs(centroids, norms, grown, threshold * NEAR, max_postings)
    merged = [centroids]
    holders, rows = np.zeros(len(born), np.int64), survivors.copy()  # where each row's centroid is now
    together = np.zeros(2, np.int64)
    for pair in descending(similarities):
        elder, younger = _root(survivors, firsts[pair]), _root(survivors, seconds[pair])
        if elder == younger:
            continue
        if born[younger] < born[elder]:
            elder, younger = younger, elder
        one, other = _row(merged[holders[elder]], rows[elder]), _row(merged[holders[younger]], rows[younger])
        if similarity(one.entries, other.entries) * min(youth[elder], youth[younger]) > threshold:
            survivors[younger] = elder
            both = pool(one, other, together, 1, width)
            if holders[elder]:
                merged[holders[elder]] = both
            else:
                holders[elder], rows[elder] = len(merged), 0
                merged.append(both)
    for row in range(len(survivors)):
        survivors[row] = _root(survivors, row)
    return survivors


@kernel
def similarity(one: Array, other: Array) -> float:
    """The cosine of two flattened centroids. One word in common is coincidence, unless it is all they say."""
    table, slots, _ = number(one["key"].copy())
    dot, shared = 0.0, 0
    for entry in other:
        at = slots[slot_of(table, entry.key)]
        if at >= 0:
            dot += flatten(entry.weight * one[at].weight)
            shared += 1
    if shared == 1 and max(len(one), len(other)) > 1:
        return 0.0
    return dot / (_norm(one, 0, len(one)) * _norm(other, 0, len(other)))


@kernel
def _norm(entries: Array, start: int, stop: int) -> float:
    square = 0.0
    for at in range(start, stop):
        square += entries[at].weight * np.sqrt(entries[at].weight)
    return float(np.sqrt(square))


@kernel
def _row(bags: Bags, row: int) -> Bags:
    start, stop = bags.offsets[row], bags.offsets[row + 1]
    return Bags(np.array([0, stop - start]), bags.entries[start:stop])


@kernel
def _root(parents: Array, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def _near_pairs(
    centroids: Bags, norms: Array, grown: Array, floor: float, max_postings: int
) -> tuple[Array, Array, Array]:
    """The nearest neighbours that the index knows for each row that grew."""
    offsets, entries = centroids
    keys = np.empty(sum([offsets[row + 1] - offsets[row] for row in grown]), np.int64)
    query = 0
    for row in grown:
        for at in range(offsets[row], offsets[row + 1]):
            keys[query] = entries[at].key
            query += 1
    terms, starts, ends, postings = build_index(centroids, keys, max_postings)
    for row in range(len(norms)):
        if not norms[row]:
            norms[row] = _norm(entries, offsets[row], offsets[row + 1])
    for term in range(len(ends)):
        for place in range(starts[term], ends[term]):
            postings[place].weight = flatten(postings[place].weight) / norms[postings[place].row]

    dots, touched = np.zeros(len(norms), np.float32), np.empty(len(norms) + 1, np.int64)
    room = NEIGHBOURS * len(grown)
    similarities, firsts, seconds = np.empty(room), np.empty(room, np.int64), np.empty(room, np.int64)
    query = count = 0
    for row in grown:
        found = 0
        for at in range(offsets[row], offsets[row + 1]):
            weight = flatten(entries[at].weight) / norms[row]
            for place in range(starts[terms[query]], ends[terms[query]]):
                other = postings[place].row
                touched[found] = other
                found += dots[other] == 0
                dots[other] += weight * postings[place].weight
            query += 1
        start = count
        for other in touched[:found]:
            dot, dots[other] = dots[other], 0
            if other != row and dot > floor:
                place = count
                if count - start < NEIGHBOURS:
                    count += 1
                else:
                    place = start + int(similarities[start:count].argmin())
                    if similarities[place] >= dot:
                        continue
                similarities[place], firsts[place], seconds[place] = dot, row, other
    return similarities[:count], firsts[:count], seconds[:count]
