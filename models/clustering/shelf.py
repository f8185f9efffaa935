"""The bags of live fragments or clusters, with an inverted index, at a cost that follows what changes.

A bag that grows is written again at the end, and its old copy is left behind until room runs short. So the
bags lie in the order of their last growth, and that order is all the state there is besides the bags.
"""

from typing import NamedTuple

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import ENTRY, Bags, copy_entries, total
from groundswell.models.hashing import slot_among, table_size
from groundswell.models.kernels import kernel

SPAN = np.dtype([("start", np.int32), ("stop", np.int32)])
LINK = np.dtype([("owner", np.int32), ("earlier", np.int32)])  # the term's entry before this one, or -1
_CHAIN = np.dtype([("term", np.uint32), ("at", np.int32), ("later", np.int32)])
POSTING = np.dtype([("owner", np.int32), ("weight", np.float32)])
MAX_POSTINGS = 128  # a term lists the owners that used it last, so a dense hour costs no more per post
GONE = np.iinfo(np.int64).min
SPARE_ENTRIES = 10_000


class Shelf(NamedTuple):
    """Owners are numbered from 0. The numbers differ between runs, so no outcome may depend on them."""

    deadlines: Array  # each owner's last hour of life, or GONE. The caller sets them.
    spans: Array  # of each owner's entries
    entries: Array
    links: Array
    latest: Array  # a table of each term's last entry
    filled: int
    indexed: int  # the entries that `latest` and the links know of


class Postings(NamedTuple):
    """Term t's are `found[starts[t]:ends[t]]`, oldest first, with room up to `starts[t + 1]`."""

    starts: Array
    ends: Array
    found: Array


@kernel
def shelve(bags: Bags, deadlines: Array) -> Shelf:
    """A shelf on which the first owners have these bags."""
    shelf = _empty(deadlines, np.zeros(len(deadlines), SPAN), len(bags.entries))
    return _append(shelf, np.arange(len(bags.offsets) - 1), bags)


@kernel
def take(shelf: Shelf, owners: Array) -> Bags:
    return _gather(shelf, owners, Bags(np.zeros(1, np.int64), shelf.entries[:0]))


@kernel
def grow(shelf: Shelf, owners: Array, additions: Bags, groups: Array, width: int, hour: int) -> Shelf:
    """Adds each row to the bag of `owners[group]`, and moves those bags to the end in this order."""
    groups = np.concatenate((np.arange(len(owners)), groups))
    sums = total(_gather(shelf, owners, additions), groups, len(owners), width)
    if shelf.filled + len(sums.entries) > len(shelf.entries):
        kept = living(shelf, hour)
        bags = take(shelf, kept)
        room = 2 * len(bags.entries) + len(sums.entries)
        shelf = _append(_empty(shelf.deadlines, shelf.spans, room), kept, bags)
    return _append(shelf, owners, sums)


@kernel
def living(shelf: Shelf, hour: int) -> Array:
    """The owners that have any entries and are alive in an hour, in order."""
    owners, spans = np.empty(min(shelf.filled, len(shelf.spans)), np.int64), shelf.spans
    count = 0
    for at in range(shelf.filled):
        owner = shelf.links[at].owner
        if spans[owner].start == at and shelf.deadlines[owner] >= hour:
            owners[count] = owner
            count += 1
    return owners[:count]


@kernel
def look_up(shelf: Shelf, keys: Array, room: Array, limit: int, hour: int) -> tuple[Shelf, Postings]:
    """Each key's postings among the living, with room for some more, up to the limit."""
    deadlines, spans, entries, links, latest, filled, indexed = shelf
    terms = entries["key"]
    if not indexed:
        latest = np.full(table_size(len(entries)), -1, np.int32)
    for at in range(indexed, filled):
        slot = slot_among(latest, terms, terms[at])
        links[at].earlier, latest[slot] = latest[slot], at

    # All the chains advance together, a step at a time, so that none waits on memory or on a branch.
    chains, walking = np.empty(len(keys), _CHAIN), 0
    for term, key in enumerate(keys):
        chains[walking].term = term
        chains[walking].at = chains[walking].later = latest[slot_among(latest, terms, key)]
        walking += chains[walking].at >= 0
    counts, most = np.zeros(len(keys), np.int64), min(filled, limit * len(keys))
    hits, hit = np.empty((most + 1, 2), np.uint32), np.uint64(0)
    while walking:
        steps, walking = walking, 0
        for step in range(steps):
            term, link, later = chains[step].term, np.uint32(chains[step].at), np.uint32(chains[step].later)
            owner, earlier = np.uint32(links[link].owner), links[link].earlier
            is_live = (spans[owner].start <= link) & (deadlines[owner] >= hour)
            hits[hit, 0], hits[hit, 1] = term, link
            hit += np.uint64(is_live)
            counts[term] += is_live
            later = link if is_live else later
            links[later].earlier = earlier  # which cuts a dead entry out
            chain = chains[np.uint64(walking)]
            chain.term, chain.at, chain.later = term, earlier, later
            walking += (earlier >= 0) & (counts[term] < limit)

    starts, ends = np.zeros(len(keys) + 1, np.int64), np.empty(len(keys), np.int64)
    for term, count in enumerate(counts):
        starts[term + 1] = starts[term] + min(count + room[term], limit)
        counts[term] = ends[term] = starts[term] + count
    found = np.empty(starts[-1], POSTING)
    for newest_first in range(hit):
        term, at = hits[newest_first, 0], hits[newest_first, 1]
        counts[term] -= 1
        posting = found[np.uint64(counts[term])]
        posting.owner, posting.weight = links[at].owner, entries[at].weight
    return Shelf(deadlines, spans, entries, links, latest, filled, filled), Postings(starts, ends, found)


@kernel
def _empty(deadlines: Array, spans: Array, room: int) -> Shelf:
    entries, links = np.empty(room + SPARE_ENTRIES, ENTRY), np.empty(room + SPARE_ENTRIES, LINK)
    return Shelf(deadlines, spans, entries, links, np.empty(0, np.int32), 0, 0)


@kernel
def _append(shelf: Shelf, owners: Array, bags: Bags) -> Shelf:
    deadlines, spans, entries, links, latest, filled, indexed = shelf
    copy_entries(bags.entries, 0, len(bags.entries), entries, filled)
    for row, owner in enumerate(owners):
        spans[owner].start, spans[owner].stop = filled + bags.offsets[row], filled + bags.offsets[row + 1]
        for at in range(spans[owner].start, spans[owner].stop):
            links[at].owner = owner
    return Shelf(deadlines, spans, entries, links, latest, filled + len(bags.entries), indexed)


@kernel
def _gather(shelf: Shelf, owners: Array, more: Bags) -> Bags:
    """The owners' bags, and then some more."""
    spans, offsets = shelf.spans, np.zeros(len(owners) + len(more.offsets), np.int64)
    for row, owner in enumerate(owners):
        offsets[row + 1] = offsets[row] + spans[owner].stop - spans[owner].start
    split = offsets[len(owners)]
    entries = np.empty(split + len(more.entries), ENTRY)
    for row, owner in enumerate(owners):
        copy_entries(shelf.entries, spans[owner].start, spans[owner].stop, entries, offsets[row])
    for row, offset in enumerate(more.offsets):
        offsets[len(owners) + row] = split + offset
    copy_entries(more.entries, 0, len(more.entries), entries, split)
    return Bags(offsets, entries)
