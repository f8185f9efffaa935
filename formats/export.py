"""Tables as files for other programs: Parquet, CSV and JSON Lines."""

import codecs
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from groundswell.formats.errors import GroundswellError

_BATCH_ROWS = 65_536
# A spreadsheet takes a cell for a formula if it starts like this. Apostrophes that are already there
# count too, so that the guard can be taken off again.
_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])"


def write_table(table: pa.Table | Iterable[pa.Table], path: str | os.PathLike[str]) -> None:
    """Writes a table, or its pieces, as the name's ending says. The file appears whole or not at all."""
    path = Path(path)
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise GroundswellError(f"cannot write {path}: the name must end in .parquet, .csv or .jsonl")
    if path.is_dir():
        raise GroundswellError(f"cannot write {path}: it is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            write(iter([table] if isinstance(table, pa.Table) else table), file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def guarded(texts: pa.Array) -> pa.Array:
    """Puts an apostrophe before text that a spreadsheet would run."""
    return pc.replace_substring_regex(texts, f"^({_FORMULA})", r"'\1", max_replacements=1)


def unguarded(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1", max_replacements=1)


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table, row_group_size=4 * _BATCH_ROWS)


def _write_csv(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    file.write(codecs.BOM_UTF8)  # without it Excel reads a legacy encoding
    for index, batch in enumerate(_batches(tables)):
        names = guarded(pa.array(batch.column_names, pa.string())).to_pylist()
        cells = pa.table([_cells(column) for column in batch.columns], names=names)
        pyarrow.csv.write_csv(cells, file, pyarrow.csv.WriteOptions(include_header=index == 0))


def _write_json_lines(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    encoder = msgspec.json.Encoder()
    for batch in _batches(tables):
        plain = pa.table([_spell_times(column) for column in batch.columns], names=batch.column_names)
        file.write(encoder.encode_lines(plain.to_pylist()))


def _batches(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        yield from (table.slice(start, _BATCH_ROWS) for start in range(0, max(len(table), 1), _BATCH_ROWS))


def _spell_times(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """ISO 8601 in UTC, with the same number of digits in every row."""
    if not pa.types.is_timestamp(column.type):
        return column
    spelled = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
    return pc.binary_join_element_wise(pc.binary_replace_slice(spelled, 10, 11, "T"), "Z", "")


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_primitive(column.type):
        return _spell_times(column)
    if pa.types.is_nested(column.type):  # as JSON, which keeps items that hold commas apart
        values = column.to_pylist()
        return pa.array([None if v is None else msgspec.json.encode(v) for v in values], pa.string())
    return guarded(column.cast(pa.string()))


_WRITERS: dict[str, Callable[[Iterator[pa.Table], BinaryIO], None]] = {
    ".parquet": _write_parquet,
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
}
