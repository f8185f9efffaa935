"""Whether a quotation mark in a delimited file encloses a cell or is text.

In a file written without quoting, one text may open with a mark and a later one end with it. The lines
between are then a well-formed quoted cell, and only their content shows that they are rows.
"""

import re
from dataclasses import replace

from groundswell.formats.reading.header import Header
from groundswell.formats.reading.spelled_times import is_time

QUOTED_CELL = rb'"[^"]*+(?:""[^"]*+)*+"'
_QUOTED_LINE = rb'"[^"\n]*+(?:""[^"\n]*+)*+"'
_NEXT_QUOTE = re.compile(rb'(?:[^"\n]*+\n)*+(?P<line>[^\n]*+\n)(?=(?P<next>[^\n]*+))')
_WEIGHED_ROWS = 200


def row_pattern(header: Header, quoted_cell: bytes = QUOTED_CELL) -> bytes:
    """A strictly well-formed row, with its line end."""
    separator = re.escape(header.separator.encode())
    cell = rb'(?:%s|[^"\r\n%s]*+)' % (quoted_cell, separator)
    return rb"(?:%s%s){%d}+%s\r?\n" % (cell, separator, len(header.names) - 1, cell)


def certain_rows(header: Header) -> re.Pattern[bytes]:
    """A run of well-formed rows in which no mark can be text."""
    if header.quoted is False:
        quoted_cell = rb"(?!)"
    else:
        quoted_cell = _QUOTED_LINE if _prefers_rows(header) else QUOTED_CELL
    return re.compile(rb"(?:%s)*+" % row_pattern(header, quoted_cell))


def quotes_are_text(row: bytes, header: Header) -> bool:
    """Whether the first line of what reads as one quoted row is better read without regard to quotes."""
    if b"\n" in row.rstrip():
        return _prefers_rows(header) and could_be_rows(row, header)
    return header.quoted is False and _is_row(row, header)


def could_be_rows(row: bytes, header: Header) -> bool:
    """Whether several lines are rows by themselves. A real row has its time on only one."""
    if row.count(header.separator.encode()) < 2 * (header.needed_cells - 1):
        return False
    are_rows = [_is_row(line, header) for line in row.split(b"\n") if line.strip()]
    return sum(are_rows) > 1 and (header.time_column is not None or all(are_rows))


def with_quoting(header: Header, head: bytes) -> Header:
    """The header with what the file's first rows show of its quoting."""
    *above, body = (head if b"\n" in head else head.replace(b"\r", b"\n")).split(b"\n", header.line)
    if above and b'"' in above[-1]:
        return replace(header, quoted=True)
    separator = re.escape(header.separator.encode())
    cell = rb'(?: *+%s *+|[^"\n%s]*+)' % (QUOTED_CELL, separator)
    well_quoted = re.compile(rb"(?:%s%s)*+%s\r?\n" % (cell, separator, cell))
    needed = needless = stray = at = 0  # rows whose marks enclose cells, for a reason or not, or are text
    for _ in range(_WEIGHED_ROWS):
        if not (found := _NEXT_QUOTE.match(body, at)):
            break
        row = well_quoted.match(body, found.start("line"))
        if not row or could_be_rows(row[0], header):
            # A quoted cell that is cut off has a lone mark too, but no row below it.
            below = found["next"].strip() and not _is_row(found["next"], header)
            stray += not row and not below and _is_row(found["line"], header)
        elif row[0] == found["line"] and b'""' not in row[0] and _is_row(row[0], header):
            needless += 1
        else:
            needed += 1
        at = (row or found).end()
    if needed > stray:
        return replace(header, quoted=True)
    return replace(header, quoted=False) if not needed and stray >= max(needless, 1) else header


def _prefers_rows(header: Header) -> bool:
    """Without a time to go by, a text's commas often make its lines look like rows. Its tabs seldom do."""
    if header.quoted is None:
        return header.time_column is not None or header.separator == "\t"
    return not header.quoted


def _is_row(line: bytes, header: Header) -> bool:
    cells = line.split(header.separator.encode())
    if header.misfit(cells):
        return False
    return header.time_column is None or is_time(cells[header.time_column].strip().decode(errors="replace"))
