"""Parquet files and tables in memory."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from groundswell.formats.reading.columns import table_layout
from groundswell.formats.reading.layout import KEPT, Layout, NotPosts, Parsed, Rows, Skip
from groundswell.formats.reading.options import BATCH_ROWS, ReadOptions
from groundswell.formats.reading.values import from_python


def open_parquet(file: IO[bytes]) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(file)
    except (pa.ArrowException, OSError) as error:
        raise NotPosts("the Parquet file is cut short or damaged: its index is missing") from error


def parquet_layout(parquet: pq.ParquetFile, options: ReadOptions) -> Layout:
    return table_layout("Parquet", _flat(parquet.schema_arrow.empty_table()).column_names, options)


def parse_parquet(
    file: IO[bytes], options: ReadOptions, groups: slice = slice(None), row: int = 1
) -> Iterator[Parsed]:
    """Reads the row groups in `groups`, whose first row has the number `row`."""
    parquet = open_parquet(file)
    layout = parquet_layout(parquet, options)
    for group in range(parquet.num_row_groups)[groups]:
        stop = row + parquet.metadata.row_group(group).num_rows
        try:
            for batch in parquet.iter_batches(BATCH_ROWS, [group], layout.paths, use_threads=False):
                yield table_rows(pa.table(batch), layout, row)
                row += len(batch)
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None):
                raise
            for lost in range(row, stop):
                yield Skip("rejected", "the row is in a damaged part of the Parquet file", lost)
        row = stop


def table_rows(table: pa.Table, layout: Layout, row: int) -> Rows:
    table = _flat(table)
    kept = {path for name, paths in layout.fields.items() if name.startswith(KEPT) for path in paths}

    @cache
    def column(name: str) -> pa.Array:
        values = table.column(table.column_names.index(name))
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
        if pa.types.is_dictionary(values.type):
            return values.dictionary_decode()
        if name not in kept and (pa.types.is_list(values.type) or pa.types.is_large_list(values.type)):
            return pc.list_element(pc.if_else(pc.greater(pc.list_value_length(values), 0), values, None), 0)
        return values

    def record(index: int) -> str:
        cells = {name: _plain(column(name)[index]) for name in layout.paths}
        return json.dumps(cells, ensure_ascii=False, default=str)

    return Rows(layout, layout.extract(column), pa.array(np.arange(row, row + len(table))), record)


def _plain(cell: pa.Scalar) -> Any:
    try:
        return cell.as_py()
    except (OverflowError, ValueError):  # a time outside Python's years
        return cell.value


def _flat(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def as_arrow(frame: Any) -> pa.Table:
    """A pandas frame, or anything with Arrow's stream interface, with nested columns flattened."""
    if not hasattr(frame, "iloc"):
        return _flat(pa.table(frame))
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = [_from_series(frame.iloc[:, index]) for index in range(frame.shape[1])]
    return _flat(pa.table(columns, names=[str(name) for name in frame.columns]))


def _from_series(series: Any) -> pa.Array:
    # Arrow would give times of different zones, and times with none, the zone of the first.
    if series.dtype != object or not hasattr(next(iter(series.dropna()), None), "tzinfo"):
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, UnicodeError, OverflowError, TypeError):
            return from_python(series.where(series.notna(), None).tolist())
    return pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)


def to_bytes(table: pa.Table, names: Sequence[str]) -> bytes:
    """The named columns in Arrow's stream format. A pickled slice would carry the whole table."""
    table = table.select([table.column_names.index(name) for name in names])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())
