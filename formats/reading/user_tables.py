"""Small tables that people edit and save again, such as labels."""

import os
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.errors import GroundswellError
from groundswell.formats.export import unguarded
from groundswell.formats.reading import archives, json_text, streams
from groundswell.formats.reading.archives import Member
from groundswell.formats.reading.arrow_tables import open_parquet
from groundswell.formats.reading.columns import name_key
from groundswell.formats.reading.delimited import Block, delimited_blocks
from groundswell.formats.reading.files import find_files, open_file
from groundswell.formats.reading.header import find_header
from groundswell.formats.reading.layout import NotPosts, Skip
from groundswell.formats.reading.quoting import with_quoting
from groundswell.formats.reading.streams import Budget, Stream
from groundswell.formats.reading.values import from_python


def read_table(path: str | os.PathLike[str], columns: Sequence[str] = ()) -> pa.Table:
    """Reads a CSV, TSV, JSON or Parquet table whole. A row that cannot be read is an error.

    Names come back in lower case with underscores. CSV cells are trimmed strings, null if empty.

    Args:
        path: The file, which may be compressed.
        columns: Names that the table must have. They also help to find a header under a title.
    """
    files, _ = find_files(os.fspath(path))
    try:
        if len(files) > 1:
            raise NotPosts("expected one file, but this names several")
        with open_file(files[0].path) as file:
            stored = Member(files[0].source, Stream(file.read))
            tables = []
            for item in archives.unpack(stored, Budget(stored.source, files[0].size)):
                if isinstance(item, archives.Damage):
                    raise NotPosts(f"it is cut off or damaged ({item.cause})")
                if isinstance(item, Member):
                    tables.append(_read(item.stream, columns))
        if len(tables) != 1:
            raise NotPosts(f"expected one table, but it holds {len(tables)}")
        expected = {name_key(name): name for name in columns}
        names = [
            expected.get(name_key(name)) or re.sub(r"[\s-]+", "_", name.strip().lower())
            for name in tables[0].column_names
        ]
        if missing := [name for name in columns if name not in names]:
            raise NotPosts(
                f"there is no column {missing[0]!r}; the columns are {', '.join(map(repr, names))}"
            )
    except NotPosts as error:
        raise GroundswellError(f"{path}: {error}") from error
    return tables[0].rename_columns(names)


def _read(stream: Stream, columns: Sequence[str]) -> pa.Table:
    if streams.kind_of(stream.head) == "parquet":
        with streams.seekable_copy(stream) as copy:
            return open_parquet(copy).read()
    return _read_json(stream) if json_text.is_json(stream.head) else _read_delimited(stream, columns)


def _read_json(stream: Stream) -> pa.Table:
    rows = []
    for block in json_text.records(stream):
        if isinstance(block, Skip):
            raise _unreadable(block.position, block.reason)
        for position, record in enumerate(block[1], block[0]):
            try:
                values = json_text.decode(record)
            except ValueError as error:
                raise _unreadable(position, str(error)) from None
            if not all(isinstance(value, dict) for value in values):
                raise _unreadable(position, "the record is not a JSON object")
            rows += [{key.strip().lower(): cell for key, cell in value.items()} for value in values]
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: from_python([row.get(name) for row in rows]) for name in names})


def _read_delimited(stream: Stream, columns: Sequence[str]) -> pa.Table:
    keys = {name_key(name) for name in columns}
    header = find_header(stream.head, lambda names: len(keys.intersection(map(name_key, names))))
    wanted = [index for index, name in enumerate(header.names) if name]
    blocks = [pa.table({str(index): pa.array([], pa.string()) for index in wanted})]
    for block in delimited_blocks(stream, with_quoting(header, stream.head), wanted):
        if isinstance(block, Skip):
            raise _unreadable(block.position, block.reason)
        if isinstance(block, Block):
            blocks.append(block.table)
    cells = [unguarded(pc.utf8_trim_whitespace(column)) for column in pa.concat_tables(blocks).columns]
    names = [header.names[index] for index in wanted]
    return pa.table([pc.if_else(pc.equal(column, ""), None, column) for column in cells], names=names)


def _unreadable(line: int, reason: str) -> NotPosts:
    return NotPosts(f"line {line}: {reason.partition(' (')[0]}")
