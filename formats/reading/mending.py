"""Spelling a delimited file's irregular rows again, so that a strict parser can read them all."""

import re
from functools import cache

from groundswell.formats.reading.header import Header
from groundswell.formats.reading.layout import CUT, FENCE, Note, Skip
from groundswell.formats.reading.options import MAX_ROW_BYTES
from groundswell.formats.reading.quoting import QUOTED_CELL, certain_rows, quotes_are_text, row_pattern

_UNCLOSED = re.compile(rb'\s*+"[^"]*+(?:""[^"]*+)*+\Z')
_SPLIT = Note(
    "Some quotation marks could enclose a cell of several lines. They were read as text,"
    " since those lines are whole rows."
)


def mend(data: bytes, header: Header, line: int, more: bool) -> tuple[bytes, bytes, list[Skip | Note]]:
    """Well-formed rows on the same lines as in `data`, the part that must wait for more, and remarks."""
    certain, separator, width = certain_rows(header), header.separator.encode(), len(header.names)
    parts, at = [], 0
    remarks: list[Skip | Note] = []
    while run := certain.match(data, at):
        parts.append(run[0])
        at = run.end()
        if at == len(data):
            break
        cells, stop, unclosed = _loose_row(data, at, separator)
        if unclosed and more and len(data) - at < MAX_ROW_BYTES:
            break
        line += run[0].count(b"\n")
        # A quote that stays open up to an unfinished last line is usually a cell that was cut off.
        cut = unclosed and not data.endswith(b"\n") and not re.compile(row_pattern(header)).match(data, stop)
        stop = len(data) if cut else stop
        if quotes_are_text(data[at:stop], header):
            line_end = data.find(b"\n", at) + 1 or len(data)
            if line_end < stop and not cut and header.quoted is None:
                remarks.append(_SPLIT)
            cells, stop, cut = data[at:line_end].rstrip(b"\r\n").split(separator), line_end, False
        row = data[at:stop]
        lines = row.removesuffix(b"\n").count(b"\n") + 1
        fault = CUT if cut else header.misfit(cells)
        if not fault:
            quoted = [b'"%s"' % cell.replace(b'"', b'""') for cell in cells[:width]]
            parts.append(separator.join(quoted + [b""] * (width - len(cells))) + b"\n")
        else:
            parts.append((separator * (width - 1) + b"\n") * lines)
            if any(map(bytes.strip, cells)) and not re.fullmatch(FENCE, row.strip()):
                remarks.append(Skip("rejected", fault if row.endswith(b"\n") else CUT, line, row))
        at, line = stop, line + lines
    return b"".join(parts), data[at:], remarks


def _loose_row(data: bytes, at: int, separator: bytes) -> tuple[list[bytes], int, bool]:
    """A row's cells, its end, and whether a quote stays open. Quotes that enclose no cell are text."""
    cells, unclosed = [], False
    while match := _loose_cell(separator).match(data, at):
        quoted, bare, ending = match.groups()
        cells.append(quoted[1:-1].replace(b'""', b'"') if quoted else bare)
        unclosed = unclosed or (not quoted and b'"' in bare and bool(_UNCLOSED.match(data, at)))
        at = match.end()
        if ending != separator:
            break
    return cells, at, unclosed


@cache
def _loose_cell(separator: bytes) -> re.Pattern[bytes]:
    escaped = re.escape(separator)
    return re.compile(rb"(?: *+(%s) *+|([^\n%s]*?))(%s|\r*\n|\r*\Z)" % (QUOTED_CELL, escaped, escaped))
