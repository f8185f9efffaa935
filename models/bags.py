"""Sparse rows of hashed keys: the vectors of posts and centroids, and the counts of marks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.kernels import kernel

ENTRY = np.dtype([("key", np.int64), ("weight", np.float32), ("posts", np.int32)])


class Bags(NamedTuple):
    """Row i is `entries[offsets[i]:offsets[i + 1]]`: distinct keys, each with a weight and a post count."""

    offsets: Array
    entries: Array

    @staticmethod
    def empty() -> "Bags":
        return Bags(np.zeros(1, np.int64), np.zeros(0, ENTRY))

    @staticmethod
    def of_posts(keys: pa.ChunkedArray, weights: pa.ChunkedArray | None = None) -> "Bags":
        """From list columns with a row for each post."""
        lists = keys.combine_chunks()
        offsets = lists.offsets.to_numpy().astype(np.int64)
        entries = np.empty(offsets[-1] - offsets[0], ENTRY)
        entries["key"], entries["posts"] = lists.flatten(), 1
        entries["weight"] = 1 if weights is None else weights.combine_chunks().flatten()
        return Bags(offsets - offsets[0], entries)

    @staticmethod
    def from_arrow(column: pa.ChunkedArray) -> "Bags":
        rows = column.combine_chunks()
        _, ends, data = rows.buffers()
        offsets = np.frombuffer(ends, np.int64)[rows.offset : rows.offset + len(rows) + 1]
        return Bags(offsets // ENTRY.itemsize, np.frombuffer(data or b"", ENTRY).copy())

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

    def rows(self, start: int, stop: int) -> "Bags":
        offsets = self.offsets[start : stop + 1]
        return Bags(offsets - offsets[0], self.entries[offsets[0] : offsets[-1]])


@kernel
def table_size(count: int) -> int:
    """Slots for an open-addressing table that stays at most half full."""
    size = 16
    while size < 2 * count:
        size *= 2
    return size


@kernel
def slot_of(table: Array, key: int) -> int:
    """Where a key is, or would go, in an open-addressing table in which 0 is a free slot."""
    mask = len(table) - 1
    slot = (key >> 3 ^ key >> 32) & mask
    while table[slot] != key and table[slot] != 0:
        slot = (slot + 1) & mask
    return slot


@kernel
def descending(values: Array) -> Array:
    """The order of values from largest to smallest; ties keep theirs."""
    return np.argsort(-values, kind="mergesort")


@kernel
def pool(first: Bags, second: Bags, groups: Array, count: int, width: int) -> Bags:
    """Sums the rows of both into `count` rows, keeping each sum's `width` heaviest keys.

    `groups` gives the target of each row of `first`, then of `second`; -1 drops the row.
    """
    split = len(first.offsets) - 1
    starts, members = np.zeros(count + 1, np.int64), np.zeros(count, np.int64)
    for row, group in enumerate(groups):
        if group >= 0:
            members[group] += 1
            if row < split:
                starts[group + 1] += first.offsets[row + 1] - first.offsets[row]
            else:
                starts[group + 1] += second.offsets[row - split + 1] - second.offsets[row - split]
    widest = starts.max()
    for group in range(count):
        starts[group + 1] += starts[group]
    entries, ends = np.empty(starts[-1], ENTRY), starts[:-1].copy()
    _deal(first, groups[:split], entries, ends)
    _deal(second, groups[split:], entries, ends)

    # Each group's rows now lie side by side. Sum them in place, closing the gaps.
    offsets = np.zeros(count + 1, np.int64)
    table, places = np.empty(table_size(widest), np.int64), np.empty(table_size(widest), np.int64)
    end = 0
    for group in range(count):
        start, size = end, ends[group] - starts[group]
        if members[group] > 1:
            seen = table[: table_size(size)]
            seen[:] = 0
            for source in range(starts[group], ends[group]):
                slot = slot_of(seen, entries[source].key)
                if seen[slot]:
                    entries[places[slot]].weight += entries[source].weight
                    entries[places[slot]].posts += entries[source].posts
                else:
                    seen[slot], places[slot] = entries[source].key, end
                    entries[end] = entries[source]
                    end += 1
        else:
            for step in range(size if start != starts[group] else 0):
                entries[start + step] = entries[starts[group] + step]
            end += size
        if end - start > width:
            _keep_heaviest(entries[start:end], width)
            end = start + width
        offsets[group + 1] = end
    return Bags(offsets, entries[:end].copy() if 2 * end < len(entries) else entries[:end])


@kernel
def _deal(bags: Bags, groups: Array, entries: Array, ends: Array) -> None:
    offsets, sources = bags
    for row, group in enumerate(groups):
        if group >= 0:
            end = ends[group]
            for source in range(offsets[row], offsets[row + 1]):
                entries[end] = sources[source]
                end += 1
            ends[group] = end


@kernel
def _keep_heaviest(entries: Array, count: int) -> None:
    """Moves the heaviest entries to the front."""
    whole, weights = entries.copy(), np.empty(len(entries))
    for at in range(len(entries)):
        weights[at] = entries[at].weight
    for rank, at in enumerate(descending(weights)[:count]):
        entries[rank] = whole[at]


@kernel
def number(keys: Array) -> tuple[Array, Array, Array]:
    """Numbers the distinct keys in order of appearance: a table of them, each slot's number, each key's."""
    table = np.zeros(table_size(2 * len(keys)), np.int64)  # roomy, since most look-ups will miss
    slots, numbers = np.full(len(table), -1), np.empty(len(keys), np.int64)
    count = 0
    for at, key in enumerate(keys):
        slot = slot_of(table, key)
        if slots[slot] < 0:
            table[slot], slots[slot] = key, count
            count += 1
        numbers[at] = slots[slot]
    return table, slots, numbers


@kernel
def positions(needles: Array, haystack: Array) -> Array:
    """Where each needle is in the haystack, or -1."""
    table, slots, numbers = number(needles)
    found = np.full(len(needles), -1)
    for at, key in enumerate(haystack):
        known = slots[slot_of(table, key)]
        if known >= 0:
            found[known] = at
    for at in range(len(needles) - 1, -1, -1):  # a number never exceeds its position
        found[at] = found[numbers[at]]
    return found


def stack(parts: Sequence[Bags]) -> Bags:
    """The rows of all the parts."""
    sizes = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    return Bags(np.cumsum(sizes), join([part.entries for part in parts]))


def total(bags: Bags, groups: Array, count: int, width: int = 2**31) -> Bags:
    """`pool` for the rows of one set of bags."""
    return pool(bags, Bags.empty(), groups, count, width)


def join(records: Sequence[Array]) -> Array:
    """Concatenates structured arrays as bytes. NumPy would compare their fields first, which is slow."""
    return np.concatenate([part.view(np.uint8) for part in records]).view(records[0].dtype)
