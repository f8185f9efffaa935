"""Sparse rows of hashed keys: the vectors of posts and centroids, and the counts of marks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, Arrays, binary_buffers
from groundswell.models.hashing import first_slot, table_size
from groundswell.models.kernels import borrowing, kernel

ENTRY = np.dtype([("key", np.int64), ("weight", np.float32), ("posts", np.int32)])
ANY_WIDTH = 2**31


class Bags(NamedTuple):
    """Row i is `entries[offsets[i]:offsets[i + 1]]`: distinct keys, each with a weight and a post count."""

    offsets: Array
    entries: Array

    @staticmethod
    def empty() -> "Bags":
        return Bags(np.zeros(1, np.int64), np.zeros(0, ENTRY))

    @staticmethod
    def from_arrow(column: pa.ChunkedArray) -> "Bags":
        """The entries may be the column's own, so they are not to be changed."""
        offsets, data = binary_buffers(column)
        return Bags(offsets // ENTRY.itemsize, data.view(ENTRY))

    def to_arrow(self) -> pa.Array:
        """One binary value a row, without copying the entries."""
        buffers = [
            None,
            pa.py_buffer(self.offsets * ENTRY.itemsize),
            pa.py_buffer(self.entries.view(np.uint8)),
        ]
        return pa.Array.from_buffers(pa.large_binary(), len(self.offsets) - 1, buffers)

    @staticmethod
    def load(arrays: Arrays, name: str) -> "Bags":
        return Bags(arrays[f"{name}_offsets"], arrays[f"{name}_entries"])

    def save(self, name: str) -> Arrays:
        return {f"{name}_offsets": self.offsets, f"{name}_entries": self.entries}


@kernel
def between(bags: Bags, start: int, stop: int) -> Bags:
    """Some rows, which share the entries of the whole."""
    offsets = bags.offsets[start : stop + 1]
    return Bags(offsets - offsets[0], bags.entries[offsets[0] : offsets[-1]])


@borrowing
def copy_entries(source: Array, start: int, stop: int, target: Array, at: int) -> None:
    """Numba's assignment of slices is several times as slow."""
    for step in range(np.uint64(stop - start)):
        target[np.uint64(at) + step] = source[np.uint64(start) + step]


@kernel
def total(bags: Bags, groups: Array, count: int, width: int) -> Bags:
    """Sums the rows into `count` rows, as `groups` directs, and keeps each sum's `width` heaviest keys."""
    sources = bags.entries
    firsts, following, sizes = np.full(count, -1), np.empty(len(groups), np.int64), np.zeros(count, np.int64)
    for row in range(len(groups) - 1, -1, -1):
        following[row], firsts[groups[row]] = firsts[groups[row]], row
        sizes[groups[row]] += bags.offsets[row + 1] - bags.offsets[row]
    offsets, entries = np.zeros(count + 1, np.int64), np.empty(len(sources), ENTRY)
    # The table is never cleared. It counts keys across groups, so a number below `base` is a free slot.
    table = np.full(table_size(2 * sizes.max() if count else 0), -1, np.int32)
    base = 0
    for group in range(count):
        start, row, size = offsets[group], firsts[group], 0
        if row >= 0 and following[row] < 0:
            copy_entries(sources, bags.offsets[row], bags.offsets[row + 1], entries, start)
            row, size = -1, sizes[group]
        slots = table_size(2 * sizes[group]) if row >= 0 else 0
        while row >= 0:
            for at in range(bags.offsets[row], bags.offsets[row + 1]):
                slot = first_slot(sources[at].key, slots)
                while table[slot] >= base and entries[start + table[slot] - base].key != sources[at].key:
                    slot = slot + 1 & slots - 1
                if table[slot] >= base:
                    entries[start + table[slot] - base].weight += sources[at].weight
                    entries[start + table[slot] - base].posts += sources[at].posts
                else:
                    table[slot], entries[start + size] = base + size, sources[at]
                    size += 1
            row = following[row]
        if size > width:
            _keep_heaviest(entries[start : start + size], width)
        offsets[group + 1] = start + min(size, width)
        base += size
    return Bags(offsets, entries[: offsets[-1]])


@kernel
def _keep_heaviest(entries: Array, count: int) -> None:
    """Moves the heaviest entries to the front."""
    whole, weights = entries.copy(), np.empty(len(entries))
    for at in range(len(entries)):
        weights[at] = entries[at].weight
    for rank, at in enumerate(largest(weights, count)):
        entries[rank] = whole[at]


@kernel
def largest(values: Array, count: int) -> Array:
    """The places of the largest values, largest first. Ties keep their order."""
    order = np.empty(min(count, len(values)), np.int64)
    moves = 0
    for at, value in enumerate(values):  # by insertion, since most bags are small or nearly in order
        place = min(at, len(order))
        while place and values[order[place - 1]] < value:
            if place < len(order):
                order[place] = order[place - 1]
            place -= 1
            moves += 1
        if place < len(order):
            order[place] = at
        if moves > 32 * len(values):
            return np.argsort(-values, kind="mergesort")[:count]
    return order


def stack(parts: Sequence[Bags]) -> Bags:
    """The rows of all the parts."""
    sizes = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    return Bags(np.cumsum(sizes), join([part.entries for part in parts]))


def join(records: Sequence[Array]) -> Array:
    """Concatenates structured arrays as bytes. NumPy would copy them field by field, which is slow."""
    return np.concatenate([part.view(np.uint8) for part in records]).view(records[0].dtype)
