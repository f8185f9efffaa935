"""Finds the clusters that are fragments of one story."""

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import Bags, largest, total
from groundswell.models.clustering.expiry import youth
from groundswell.models.clustering.shelf import MAX_POSTINGS, Shelf, look_up
from groundswell.models.hashing import first_slot, number, table_size
from groundswell.models.kernels import borrowing, kernel

NEIGHBOURS = 8  # compared exactly for each cluster that grew
SLIGHT = 0.06  # a term with less of a unit centroid is not searched by, though it counts in the comparison
NEAR = 0.8  # of the threshold: a merge nearby may yet lift such a pair over it
# The norm of a cluster's flattened centroid and, during a search, its dot product with the searcher's.
TALLY = np.dtype([("norm", np.float32), ("dot", np.float32)])


@kernel
def flatten(weight: float) -> float:
    """The power 3/4. Two centroids must then agree on more than their one leading word."""
    root = np.sqrt(weight)
    return float(root * np.sqrt(root))


@borrowing
def measure(shelf: Shelf, owners: Array, tallies: Array) -> None:
    """Sets the norms of clusters whose terms have changed."""
    for owner in owners:
        tallies[owner].norm = _norm(shelf.entries, shelf.spans[owner].start, shelf.spans[owner].stop)


@kernel
def link(
    shelf: Shelf,
    tallies: Array,
    elders: Array,
    born: Array,
    grown: Array,
    hour: int,
    threshold: float,
    width: int,
) -> tuple[Shelf, Array]:
    """Merges pairs of which one grew, most similar first. Returns the younger of each, and sets its elder.

    Each pair is compared again as the clusters stand after earlier merges, so likeness does not chain.
    """
    shelf, similarities, firsts, seconds = _near_pairs(shelf, tallies, grown, hour, threshold * NEAR)
    entries, spans, table = shelf.entries, shelf.spans, np.empty(table_size(2 * width), np.int16)
    merged = {-1: entries[:0]}  # the centroids that this hour's merges have made
    youngers, count = np.empty(len(firsts), np.int64), 0
    for pair in largest(similarities, len(similarities)):
        elder, younger = survivor(elders, firsts[pair]), survivor(elders, seconds[pair])
        if elder == younger:
            continue
        if born[younger] < born[elder]:
            elder, younger = younger, elder
        one = merged[elder] if elder in merged else entries[spans[elder].start : spans[elder].stop]
        other = merged[younger] if younger in merged else entries[spans[younger].start : spans[younger].stop]
        cosine = _dot(one, other, table) / (tallies[elder].norm * tallies[younger].norm)
        if cosine * youth(born[elder], hour) > threshold:
            pooled = Bags(np.array([0, len(one), len(one) + len(other)]), np.concatenate((one, other)))
            both = merged[elder] = total(pooled, np.zeros(2, np.int64), 1, width).entries
            tallies[elder].norm = _norm(both, 0, len(both))
            elders[younger], youngers[count] = elder, younger
            count += 1
    return shelf, youngers[:count]


@borrowing
def survivor(elders: Array, owner: int) -> int:
    """The cluster that this one is now part of."""
    while elders[owner] != owner:
        elders[owner] = elders[elders[owner]]
        owner = elders[owner]
    return owner


@borrowing
def _dot(one: Array, other: Array, table: Array) -> float:
    """Of two flattened centroids. One word in common is coincidence, unless it is all they say."""
    for slot in range(len(table)):
        table[slot] = -1
    for at in range(len(one)):
        slot = first_slot(one[at].key, len(table))
        while table[slot] >= 0:
            slot = slot + 1 & len(table) - 1
        table[slot] = at
    dot, shared = 0.0, 0
    for entry in other:
        slot = first_slot(entry.key, len(table))
        while table[slot] >= 0 and one[table[slot]].key != entry.key:
            slot = slot + 1 & len(table) - 1
        if table[slot] >= 0:
            dot += flatten(entry.weight * one[table[slot]].weight)
            shared += 1
    return 0.0 if shared == 1 and max(len(one), len(other)) > 1 else dot


@borrowing
def _norm(entries: Array, start: int, stop: int) -> float:
    square = 0.0
    for at in range(start, stop):
        square += entries[at].weight * np.sqrt(entries[at].weight)
    return float(np.sqrt(square))


@kernel
def _leading_terms(entries: Array, spans: Array, tallies: Array, owners: Array) -> tuple[Array, Array, Array]:
    """Offsets, keys and flattened unit weights."""
    most = 1
    for owner in owners:
        most += spans[owner].stop - spans[owner].start
    offsets, keys, weights = (
        np.zeros(len(owners) + 1, np.int64),
        np.empty(most, np.int64),
        np.empty(most, np.float32),
    )
    count = 0
    for row, owner in enumerate(owners):
        for at in range(spans[owner].start, spans[owner].stop):
            keys[count], weights[count] = entries[at].key, flatten(entries[at].weight) / tallies[owner].norm
            count += weights[count] >= SLIGHT
        offsets[row + 1] = count
    return offsets, keys[:count], weights


@kernel
def _near_pairs(
    shelf: Shelf, tallies: Array, grown: Array, hour: int, floor: float
) -> tuple[Shelf, Array, Array, Array]:
    """The nearest neighbours that the index knows for each cluster that grew."""
    offsets, sought, weights = _leading_terms(shelf.entries, shelf.spans, tallies, grown)
    keys, terms, _ = number(sought)
    shelf, (starts, ends, found) = look_up(shelf, keys, np.zeros(len(keys), np.int64), MAX_POSTINGS, hour)
    for posting in found[: starts[-1]]:
        posting.weight = flatten(posting.weight) / tallies[posting.owner].norm

    touched = np.empty(starts[-1] + 1, np.uint32)
    room, count = NEIGHBOURS * len(grown), 0
    similarities, firsts, seconds = np.empty(room), np.empty(room, np.int64), np.empty(room, np.int64)
    for row, owner in enumerate(grown):
        rivals = np.uint64(0)
        for at in range(offsets[row], offsets[row + 1]):
            weight = weights[at]
            for place in range(np.uint64(starts[terms[at]]), np.uint64(ends[terms[at]])):
                other = touched[rivals] = np.uint32(found[place].owner)
                rivals += np.uint64(tallies[other].dot == 0)
                tallies[other].dot += weight * found[place].weight
        start = count
        for rival in range(rivals):
            other = touched[rival]
            dot, tallies[other].dot = tallies[other].dot, 0
            if dot > floor and other != owner:
                place = count
                if count - start < NEIGHBOURS:
                    count += 1
                else:
                    place = start
                    for rank in range(start + 1, count):
                        place = rank if similarities[rank] < similarities[place] else place
                    if similarities[place] >= dot:
                        continue
                similarities[place], firsts[place], seconds[place] = dot, owner, other
    return shelf, similarities[:count], firsts[:count], seconds[:count]
