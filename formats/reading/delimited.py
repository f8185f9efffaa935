"""CSV and TSV.

Arrow's parser is fast, but one stray quote makes it swallow the rows that follow. So runs of rows that
are strictly well formed go to it as they are, and any other row is first spelled again or rejected.
"""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from groundswell.formats.reading.columns import header_fit, table_layout, time_column
from groundswell.formats.reading.header import Header, find_header
from groundswell.formats.reading.layout import CUT, NOT_UTF8, Note, NotPosts, Parsed, Rows, Skip
from groundswell.formats.reading.mending import mend
from groundswell.formats.reading.options import MAX_ROW_BYTES, MIB, ReadOptions
from groundswell.formats.reading.quoting import could_be_rows, with_quoting
from groundswell.formats.reading.streams import LongLine, Stream, line_blocks

_JOINED = Note(
    "Some quoted cells hold lines that look like whole rows. They were read as text; if they are rows,"
    " a stray quotation mark joined them, and the file should be saved again with quoting."
)
_ABOVE_JSON = re.compile(rb'(?:[^\n]*\n){1,20}?(?=\s*(?:\[\s*)?\{\s*")')
_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]")


@dataclass(frozen=True)
class Block:
    """Parsed rows, with the line on which each starts and its bytes in `data`."""

    table: pa.Table
    lines: NDArray[np.int64]
    data: bytes
    spans: NDArray[np.int64]

    def record(self, index: int) -> bytes:
        start, stop = self.spans[index]
        return self.data[start:stop]


def parse_delimited(
    stream: Stream, options: ReadOptions, header: Header | None = None, first_line: int = 1
) -> Iterator[Parsed]:
    """Reads a file or, given its header, a part that starts further down."""
    header = header or posts_header(stream.head, options)
    layout = table_layout("TSV" if header.separator == "\t" else "CSV", header.names, options)
    wanted = [header.names.index(name) for name in layout.paths]
    for block in delimited_blocks(stream, header, wanted, first_line):
        if isinstance(block, Skip | Note):
            yield block
        else:
            found = dict(zip(layout.paths, (c.combine_chunks() for c in block.table.columns), strict=True))
            yield Rows(layout, layout.extract(found.__getitem__), pa.array(block.lines), block.record)


def posts_header(head: bytes, options: ReadOptions) -> Header:
    header = find_header(head, lambda names: header_fit(names, options))
    above = _ABOVE_JSON.match(head)
    if above and (header.line > above[0].count(b"\n") or not header_fit(header.names, options)):
        raise NotPosts("other text stands above the JSON in this file; remove that text")
    time = time_column(header.names, options)
    return with_quoting(replace(header, time_column=time), head)


def delimited_blocks(
    stream: Stream, header: Header, wanted: Sequence[int], line: int = 1
) -> Iterator[Block | Skip | Note]:
    """The columns at the `wanted` indices, as strings. `line` is the number of the stream's first."""
    if b"\n" not in stream.head and b"\r" in stream.head:  # Excel's "Macintosh" CSV
        classic = stream
        stream = Stream(lambda size: classic.read(size).replace(b"\r", b"\n"))
    rest = cut = b""
    for block in itertools.chain(line_blocks(stream, MAX_ROW_BYTES), [None]):
        lines = block if isinstance(block, list) else []
        if lines and stream.damage and not lines[-1].endswith(b"\n"):
            cut = lines.pop()  # its last cell may look whole
        data, more = b"".join([rest, *lines]), bool(lines)
        if data.isspace() and lines:
            line += len(lines)
            continue
        while line <= header.line and data:
            data, line = data.partition(b"\n")[2], line + 1
        mended, rest, remarks = mend(data, header, line, more)
        yield from remarks
        if mended:
            yield from _parse(mended, header, wanted, line)
            line += mended.count(b"\n")
        if isinstance(block, LongLine):
            yield Skip("rejected", f"the row is longer than {MAX_ROW_BYTES // MIB} MiB", line, block.start)
            line += 1
    if cut:
        yield Skip("rejected", CUT, line, cut)


def _parse(data: bytes, header: Header, wanted: Sequence[int], line: int) -> Iterator[Block | Skip | Note]:
    valid = _is_utf8(data)
    if not valid:
        data = _SURROGATE.sub("\ufffd".encode(), data)
    names = [str(index) for index in range(len(header.names))]
    table = pyarrow.csv.read_csv(
        io.BytesIO(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=header.separator, newlines_in_values=True, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[index] for index in wanted],
        ),
    )
    octets = np.frombuffer(data, np.uint8)
    line_ends = np.flatnonzero(octets == ord("\n"))
    last_lines = np.arange(len(line_ends))
    if len(line_ends) > len(table):  # a row ends only where its quotes are paired
        last_lines = np.flatnonzero(np.searchsorted(np.flatnonzero(octets == ord('"')), line_ends) % 2 == 0)
    stops = line_ends[last_lines] + 1
    lines = line + np.append(0, last_lines[:-1] + 1)
    block = Block(table, lines, data, np.column_stack([np.append(0, stops[:-1]), stops]))

    if header.time_column is not None or header.quoted is None:
        spanning = block.spans[np.diff(last_lines, prepend=-1) > 1].tolist()
        if any(could_be_rows(data[start:stop], header) for start, stop in spanning):
            yield _JOINED

    usable = np.ones(len(table), bool)
    blank = pc.equal(pc.ascii_trim_whitespace(table.column(0)), "").to_numpy()
    for index in np.flatnonzero(blank).tolist():
        usable[index] = bool(block.record(index).strip(b' \t\r\n"' + header.separator.encode()))
    for index in range(0 if valid else len(table)):
        if not _is_utf8(block.record(index)):
            usable[index] = False
            yield Skip("rejected", NOT_UTF8, int(lines[index]), block.record(index))
    if usable.all():
        yield block
    elif usable.any():
        yield Block(table.filter(usable), lines[usable], data, block.spans[usable])


def _is_utf8(data: bytes) -> bool:
    try:
        pa.array([data]).cast(pa.string())
    except pa.ArrowInvalid:
        return False
    return True
