"""Named arrays as versioned bytes: the format of models and stage state. Loading runs no code."""

import io
import zipfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from groundswell.formats.errors import GroundswellError

Array = NDArray[Any]
Arrays = dict[str, Array]
_LONG_RUN = 500  # rows. Runs that stay together are then cheaper to share than to copy.


def binary_buffers(values: pa.Array | pa.ChunkedArray) -> tuple[Array, Array]:
    """The offsets and bytes of strings or binary values, for a kernel to read. Nulls are empty."""
    values = values.cast(pa.large_binary())
    values = whole(values.fill_null(b"") if values.null_count else values)
    _, ends, data = values.buffers()
    offsets = np.frombuffer(ends, np.int64)[values.offset : values.offset + len(values) + 1]
    used = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return offsets - offsets[0], np.require(used, requirements="W")  # or Numba compiles each kernel twice


def one_value(data: bytes | pa.Buffer) -> pa.Array:
    """A binary column of one row, without a copy."""
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), 1, buffers)


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one array. `combine_chunks` would copy even a single chunk."""
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def rewrite(values: pa.Array, where: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Applies a costly change to only the values that need it."""
    if not where.true_count:
        return values
    where = where.fill_null(False)
    return pc.replace_with_mask(values, where, change(values.filter(where)))


def sorted_by(table: pa.Table, columns: Sequence[str]) -> pa.Table:
    """In ascending order. Most tables are so already, or nearly, and are spared a copy."""
    is_in_order = np.ones(max(len(table) - 1, 0), bool)
    for name in reversed(columns):
        before, after = table[name][:-1], table[name][1:]
        is_less, is_equal = (np.asarray(test(before, after).fill_null(False)) for test in (pc.less, pc.equal))
        is_in_order = is_less | is_equal & is_in_order
    if is_in_order.all():
        return table
    order = pc.sort_indices(table, [(name, "ascending") for name in columns]).to_numpy().astype(np.int64)
    starts = np.flatnonzero(np.diff(order, prepend=-2) != 1)
    if len(starts) * _LONG_RUN > len(table):
        return table.take(order)
    sizes = np.diff(starts, append=len(table))
    return pa.concat_tables(map(table.slice, order[starts].tolist(), sizes.tolist()))


def pack(arrays: Mapping[str, Array], kind: str, version: int, *, compress: bool = False) -> bytes:
    """Writes a NumPy .npz archive that says what it holds."""
    buffer = io.BytesIO()
    save = np.savez_compressed if compress else np.savez
    save(buffer, allow_pickle=False, _kind=np.array(kind), _version=np.array(version), **arrays)
    return buffer.getvalue()


def unpack(data: bytes, kind: str, version: int) -> Arrays:
    """Reads what `pack` wrote, refusing another kind or a version that this release does not know."""
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = dict(archive)
        found_kind, found_version = str(arrays.pop("_kind")), int(arrays.pop("_version"))
    except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise GroundswellError(f"this is not a Groundswell {kind}, or it is damaged") from error
    if found_kind != kind:
        raise GroundswellError(f"expected a Groundswell {kind}, but this is a {found_kind}")
    if found_version != version:
        raise GroundswellError(
            f"this {kind} has format version {found_version}; this release reads version {version}"
        )
    return arrays
