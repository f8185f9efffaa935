"""What a stateful step of the job looks like, with Beam left out."""

from collections.abc import Iterator, Mapping
from typing import Protocol

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, Arrays, sorted_by, whole

STATE_VERSION = 1  # of what stages save
Tables = Mapping[str, pa.Table]
Outputs = Iterator[tuple[str, pa.Table]]


class Stage(Protocol):
    """Consumes whole hours in order. How hours are grouped into calls never changes its output."""

    def advance(self, tables: Tables) -> Outputs:
        """Takes named tables that hold one or more whole hours, in any row order, and yields named tables.

        A name is absent when it has no rows in these hours.
        """

    def save(self) -> Arrays:
        """All that the stage remembers."""

    def load(self, arrays: Arrays) -> None:
        """Continues from what `save` returned."""


def runs(*columns: Array) -> Array:
    """Offsets at which any of the sorted columns changes, with both ends: [5, 5, 7] gives [0, 2, 3]."""
    size = len(columns[0])
    edge = np.zeros(size + 1, bool)
    edge[[0, size]] = True
    for column in columns:
        edge[1:size] |= column[1:] != column[:-1]
    return np.flatnonzero(edge)


def in_order(table: pa.Table, within_hour: str = "order") -> pa.Table:
    """Sorted by hour and then by a column, in one chunk."""
    return sorted_by(table, ["hour", within_hour]).combine_chunks()


def matrix(column: pa.ChunkedArray) -> Array:
    """A column of fixed-size lists as a two-dimensional array, which is not to be changed."""
    return np.asarray(whole(column).flatten()).reshape(len(column), column.type.list_size)


def vectors(rows: Array) -> pa.Array:
    """The inverse of `matrix`."""
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


class Stateless:
    """A base for stages that need whole hours but remember nothing."""

    def save(self) -> Arrays:
        return {}

    def load(self, arrays: Arrays) -> None:
        pass
