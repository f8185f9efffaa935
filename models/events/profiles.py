"""Runs a language's merge over many hours, and notes how each cluster worth scoring stood after each."""

from typing import NamedTuple

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import ENTRY
from groundswell.models.clustering.clusters import (
    CLUSTER,
    Clusters,
    Merging,
    Summaries,
    absorb,
    close_clusters,
    open_clusters,
)
from groundswell.models.clustering.idf import frequencies_of, idf
from groundswell.models.clustering.link import survivor
from groundswell.models.hashing import number
from groundswell.models.kernels import borrowing, kernel
from groundswell.models.text import marks as kinds

TOP_TERMS = 20  # kept with each candidate
TRENDING_TERMS = 5  # whose history is measured
MIN_FLOOR, MAX_FLOOR = 3, 100
VOLUME_KEPT_PER_HOUR = 0.9
_TALLIES = 4  # for each kind of mark: distinct marks, their posts, the top one's posts, the top one


class Profiles(NamedTuple):
    """Some clusters as they stood at the end of an hour."""

    records: Array
    top_terms: Array  # entries, most frequent first; key 0 pads
    norms: Array  # of the sums of their posts' unit vectors
    tallies: Array
    rarities: Array  # each top term's idf, as a share of an unseen term's
    volumes: Array  # the language's posts in that hour


@kernel
def size_floor(posts_per_hour: float) -> int:
    """The posts that a cluster needs to be scored: the paper's 100, or fewer in a thinner stream."""
    return min(max(round(posts_per_hour**0.5 / 4), MIN_FLOOR), MAX_FLOOR)


@kernel
def merge_hours(
    clusters: Clusters, summaries: Summaries, bounds: Array, volume: Array, threshold: float, min_size: int
) -> tuple[Clusters, Array, Array, Profiles]:
    """Runs the hours between the bounds.

    Args:
        volume: The decayed posts and hours so far, which are brought up to date.
        min_size: The posts that a cluster needs for a profile, or 0 to follow the volume.

    Returns:
        The clusters, each summary's cluster id, (hour, old id, surviving id) rows, and the profiles.
    """
    merging, most = open_clusters(clusters, summaries), len(summaries.ids)
    records, ids = merging.records, np.empty(most, np.int64)
    merges = np.empty((len(records), 3), np.int64)
    found = Profiles(
        np.empty(most, CLUSTER),
        np.empty((most, TOP_TERMS), ENTRY),
        np.empty(most),
        np.zeros((most, kinds.OPENING + 1, _TALLIES), np.int64),
        np.empty((most, TRENDING_TERMS)),
        np.empty(most),
    )
    merged = count = 0
    for turn in range(len(bounds) - 1):
        start, stop = bounds[turn], bounds[turn + 1]
        posts = summaries.traits[start:stop, 0].astype(np.int64).sum()
        merging, rows, youngers = absorb(merging, summaries, start, stop, posts, threshold)
        for at, row in enumerate(rows):
            ids[start + at] = records[row].id
        for younger in youngers:
            merges[merged, 0], merges[merged, 1] = summaries.hours[start], records[younger].id
            merges[merged, 2] = records[survivor(merging.elders, younger)].id
            merged += 1

        volume[0], volume[1] = volume[0] * VOLUME_KEPT_PER_HOUR + posts, volume[1] * VOLUME_KEPT_PER_HOUR + 1
        floor, first = min_size or size_floor(volume[0] / volume[1]), count
        terms, marks = merging.terms, merging.marks
        for key in number(rows << 3)[0]:
            if records[key >> 3].size >= floor:
                found.records[count], found.volumes[count] = records[key >> 3], posts
                span = terms.spans[key >> 3]
                found.norms[count] = _top_terms(terms.entries[span.start : span.stop], found.top_terms[count])
                span = marks.spans[key >> 3]
                _tally(marks.entries[span.start : span.stop], found.tallies[count])
                count += 1
        _rate_terms(merging, found.top_terms[first:count], found.rarities[first:count])

    profiles = Profiles(
        found.records[:count],
        found.top_terms[:count],
        found.norms[:count],
        found.tallies[:count],
        found.rarities[:count],
        found.volumes[:count],
    )
    return close_clusters(merging, summaries.hours[-1]), ids, merges[:merged], profiles


@borrowing
def _top_terms(entries: Array, top: Array) -> float:
    """Fills `top` with the terms of most posts, and of those the heaviest. Returns the norm of all."""
    square, count = 0.0, 0
    for entry in entries:
        square += entry.weight**2
        rank = count
        while rank and (top[rank - 1].posts, top[rank - 1].weight) < (entry.posts, entry.weight):
            if rank < len(top):
                top[rank] = top[rank - 1]
            rank -= 1
        if rank < len(top):
            top[rank] = entry
        count = min(count + 1, len(top))
    for rank in range(count, len(top)):
        top[rank].key = top[rank].weight = top[rank].posts = 0
    return float(np.sqrt(square))


@borrowing
def _tally(entries: Array, tallies: Array) -> None:
    for entry in entries:
        kind = entry.key & kinds.KIND_MASK
        tallies[kind, 0] += 1
        tallies[kind, 1] += entry.posts
        if entry.posts > tallies[kind, 2] and kind != kinds.CAPITALS:
            tallies[kind, 2], tallies[kind, 3] = entry.posts, entry.key
    top_tag = tallies[kinds.HASHTAG, 3] & kinds.TAG_MASK
    for entry in entries:  # the top tag's commonest spelling with several capitals
        is_spelling = entry.key & (kinds.TAG_MASK | kinds.KIND_MASK) == top_tag | kinds.CAPITALS
        if is_spelling and entry.posts > tallies[kinds.CAPITALS, 2]:
            tallies[kinds.CAPITALS, 2], tallies[kinds.CAPITALS, 3] = entry.posts, entry.key


@kernel
def _rate_terms(merging: Merging, top_terms: Array, rarities: Array) -> None:
    keys, documents = np.empty(rarities.size, np.int64), merging.frequencies.documents
    for at in range(len(keys)):
        keys[at] = top_terms[at // TRENDING_TERMS, at % TRENDING_TERMS].key
    unseen = idf(0.0, documents)
    for at, frequency in enumerate(frequencies_of(merging.frequencies, merging.query, keys)):
        rarities[at // TRENDING_TERMS, at % TRENDING_TERMS] = idf(frequency, documents) / unseen
