"""Open-addressing tables of 64-bit hashes, for kernels."""

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.kernels import borrowing, kernel


@kernel
def table_size(count: int) -> int:
    """Slots for a table that stays at most half full."""
    size = 16
    while size < 2 * count:
        size *= 2
    return size


@kernel
def first_slot(key: int, size: int) -> int:
    return (key >> 3 ^ key >> 32) & size - 1


@borrowing
def slot_of(table: Array, key: int) -> int:
    """Where a key is, or would go, in a table in which 0 is a free slot."""
    slot = first_slot(key, len(table))
    while table[slot] != key and table[slot] != 0:
        slot = slot + 1 & len(table) - 1
    return slot


@borrowing
def slot_among(places: Array, keys: Array, key: int) -> int:
    """The same for a table of places in `keys`, in which -1 is a free slot."""
    slot = first_slot(key, len(places))
    while places[slot] >= 0 and keys[places[slot]] != key:
        slot = slot + 1 & len(places) - 1
    return slot


@kernel
def number(keys: Array) -> tuple[Array, Array, Array]:
    """The distinct keys in order of appearance, each key's place among them, and a table of those places."""
    distinct, numbers = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    count = done = 0
    while True:  # the table grows as needed, since most of a long input repeats itself
        room = min(count + len(keys) - done, max(4 * count, 1 << 15))
        places = np.full(table_size(2 * room), -1, np.int32)  # roomy, as each collision is mispredicted
        for place in range(count):
            places[slot_among(places, distinct, distinct[place])] = place
        while done < len(keys) and count < room:
            slot = slot_among(places, distinct, keys[done])
            if places[slot] < 0:
                places[slot], distinct[count] = count, keys[done]
                count += 1
            numbers[done] = places[slot]
            done += 1
        if done == len(keys):
            return distinct[:count], numbers, places


@kernel
def positions(needles: Array, haystack: Array) -> Array:
    """Where each needle is among the distinct keys of the haystack, or -1."""
    distinct, _, places = number(haystack)
    found = np.empty(len(needles), np.int64)
    for at, key in enumerate(needles):
        found[at] = places[slot_among(places, distinct, key)]
    return found
