"""CSV and TSV.

Arrow's parser is fast, but one stray quote makes it swallow the rows that follow. So runs of rows that
are strictly well formed go to it as they are, and any other row is first spelled again or rejected.
"""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from groundswell.formats.reading.columns import header_fit, table_layout
from groundswell.formats.reading.header import Header, find_header
from groundswell.formats.reading.layout import CUT, NOT_UTF8, Parsed, Rows, Skip
from groundswell.formats.reading.options import MAX_ROW_BYTES, MIB, ReadOptions
from groundswell.formats.reading.streams import LongLine, Stream, line_blocks

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_UNCLOSED = re.compile(rb'"[^"]*+(?:""[^"]*+)*+\Z')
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
        if isinstance(block, Skip):
            yield block
        else:
            found = dict(zip(layout.paths, (c.combine_chunks() for c in block.table.columns), strict=True))
            yield Rows(layout, layout.extract(found.__getitem__), pa.array(block.lines), block.record)


def posts_header(head: bytes, options: ReadOptions) -> Header:
    return find_header(head, lambda names: header_fit(names, options))


def well_formed_rows(header: Header) -> re.Pattern[bytes]:
    separator = re.escape(header.separator.encode())
    cell = rb'(?:%s|[^"\r\n%s]*+)' % (_QUOTED, separator)
    return re.compile(rb"(?:(?:%s%s){%d}+%s\r?\n)*+" % (cell, separator, len(header.names) - 1, cell))


def delimited_blocks(
    stream: Stream, header: Header, wanted: Sequence[int], line: int = 1
) -> Iterator[Block | Skip]:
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
        mended, rest, faults = _mend(data, header, line, more)
        yield from faults
        if mended:
            yield from _parse(mended, header, wanted, line)
            line += mended.count(b"\n")
        if isinstance(block, LongLine):
            yield Skip("rejected", f"the row is longer than {MAX_ROW_BYTES // MIB} MiB", line, block.start)
            line += 1
    if cut:
        yield Skip("rejected", CUT, line, cut)


def _mend(data: bytes, header: Header, line: int, more: bool) -> tuple[bytes, bytes, list[Skip]]:
    """Well-formed rows on the same lines as in `data`, the part that must wait for more, and rejections."""
    strict, separator, width = well_formed_rows(header), header.separator.encode(), len(header.names)
    named = max(index + 1 for index, name in enumerate(header.names) if name)
    parts, faults, at = [], [], 0
    while run := strict.match(data, at):
        parts.append(run[0])
        at = run.end()
        if at == len(data):
            break
        cells, stop, unclosed = _loose_row(data, at, separator)
        if unclosed and more and len(data) - at < MAX_ROW_BYTES:
            break
        line += run[0].count(b"\n")
        filled = max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)
        fits = filled <= width and len(cells) >= named
        if unclosed and not data.endswith(b"\n") and not strict.match(data, stop)[0]:  # type: ignore[index]
            fits, stop = False, len(data)
        row = data[at:stop]
        lines = row.removesuffix(b"\n").count(b"\n") + 1
        if fits:
            quoted = [b'"%s"' % cell.replace(b'"', b'""') for cell in cells[:width]]
            parts.append(separator.join(quoted + [b""] * (width - len(cells))) + b"\n")
        else:
            parts.append((separator * (width - 1) + b"\n") * lines)
            if filled:
                misfit = f"the row has {'more' if filled > width else 'fewer'} cells than the header"
                faults.append(Skip("rejected", misfit if row.endswith(b"\n") else CUT, line, row))
        at, line = stop, line + lines
    return b"".join(parts), data[at:], faults


def _loose_row(data: bytes, at: int, separator: bytes) -> tuple[list[bytes], int, bool]:
    """A row's cells, its end, and whether a quote stays open. Quotes that enclose no cell are text."""
    cell = re.compile(rb"(?: *+(%s) *+|([^\n%s]*?))(%s|\r*\n|\r*\Z)" % (_QUOTED, *[re.escape(separator)] * 2))
    cells, unclosed = [], False
    while match := cell.match(data, at):
        quoted, bare, ending = match.groups()
        cells.append(quoted[1:-1].replace(b'""', b'"') if quoted else bare)
        unclosed = unclosed or (
            not quoted and bool(_UNCLOSED.match(data, at + len(bare) - len(bare.lstrip())))
        )
        at = match.end()
        if ending != separator:
            break
    return cells, at, unclosed


def _parse(data: bytes, header: Header, wanted: Sequence[int], line: int) -> Iterator[Block | Skip]:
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
