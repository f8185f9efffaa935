"""Which fragments and clusters stay in memory, and in what order."""

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import largest
from groundswell.models.clustering.shelf import GONE, Shelf, living
from groundswell.models.hashing import number
from groundswell.models.kernels import kernel

LONE_HOURS = 12  # that a single post waits for company
IDLE_HOURS = 48
MAX_LIVE = 200_000
MIDDLE_AGE_HOURS = 144


@kernel
def youth(born: int, hour: int) -> float:
    """A factor on one's similarity to anything new: 1 at birth, a half at MIDDLE_AGE_HOURS, then less.

    Without it a broad subject ("Trump", "police") would live for ever and swallow each day's stories.
    """
    return 1 / (1 + ((hour - (born >> 32)) / MIDDLE_AGE_HOURS) ** 3)


@kernel
def deadlines_of(records: Array, room: int) -> Array:
    """Each record's last hour of life, followed by room for some more."""
    deadlines = np.full(len(records) + room, GONE)
    for owner, record in enumerate(records):
        deadlines[owner] = _deadline(record.size, record.last_hour)
    return deadlines


@kernel
def renew(deadlines: Array, records: Array, owners: Array) -> tuple[Array, Array]:
    """Extends the lives of owners that just grew. Returns the distinct ones, and each one's place in them.

    They are in order of size, so that a full posting list drops the smallest first.
    """
    distinct, numbers, _ = number(owners << 3)
    smallness = np.empty(len(distinct))
    for at in range(len(distinct)):
        distinct[at] >>= 3
        record = records[distinct[at]]
        smallness[at], deadlines[distinct[at]] = -record.size, _deadline(record.size, record.last_hour)
    return reordered(distinct, numbers, smallness)


@kernel
def reordered(owners: Array, groups: Array, ranks: Array) -> tuple[Array, Array]:
    """The owners from the highest rank down, and the groups, which are places among them, to match."""
    order, places = largest(ranks, len(owners)), np.empty(len(owners), np.int64)
    for place, at in enumerate(order):
        places[at] = place
    return owners[order], places[groups]


@kernel
def evict(shelf: Shelf, hour: int, limit: int) -> None:
    """Of those that would live into the next hour, ends the lives that end soonest, down to the limit."""
    if shelf.filled > limit:
        latest_first = living(shelf, hour + 1)[::-1]
        if len(latest_first) > limit:
            deadlines = shelf.deadlines[latest_first].astype(np.float64)
            for at in largest(deadlines, len(deadlines))[limit:]:
                shelf.deadlines[latest_first[at]] = GONE


@kernel
def _deadline(size: int, last_hour: int) -> int:
    return last_hour + (IDLE_HOURS if size > 1 else LONE_HOURS)
