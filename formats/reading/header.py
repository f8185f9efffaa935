"""Finding a delimited file's separator and its header, which may stand under a title."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from groundswell.formats.reading.layout import NotPosts

_SEPARATORS = ",\t;|"
_SEARCHED_LINES = 50


@dataclass(frozen=True)
class Header:
    """How a delimited file is written.

    Attributes:
        line: The number of the line that holds the names.
        time_column: The index of the column of times, if there is one.
        quoted: Whether the file's writer quotes cells. None if its first rows do not show.
    """

    names: Sequence[str]
    separator: str
    line: int
    time_column: int | None = None
    quoted: bool | None = None

    @cached_property
    def needed_cells(self) -> int:
        return _filled(self.names)

    def misfit(self, cells: Sequence[bytes]) -> str | None:
        """Why a row cannot stand under this header. Empty cells at the end of either do not count."""
        if len(cells) < self.needed_cells:
            return "the row has fewer cells than the header"
        return "the row has more cells than the header" if _filled(cells[len(self.names) :]) else None


def _filled(cells: Sequence[str | bytes]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_header(head: bytes, fit: Callable[[Sequence[str]], int]) -> Header:
    """The first line that fits best, by the caller's measure and then by the shape of the lines below."""
    if b"\0" in head[:200]:
        raise NotPosts("this is not UTF-8 text (if it is UTF-16, give --encoding utf-16)")
    lines = re.split(r"\r*\n|\r", head.decode("utf-8-sig", errors="replace"), maxsplit=_SEARCHED_LINES)
    candidates = []
    for separator in _SEPARATORS:
        rows = [_cells(line, separator) for line in lines[:_SEARCHED_LINES]]
        widths = Counter(len(row) for row in rows if any(row))
        for number, row in enumerate(rows, 1):
            if any(row):
                # A title fills one cell of its row, and a remark is not as wide as the table.
                filled = 2 * sum(map(bool, row)) > len(row)
                support = widths[len(row)] if filled and len(row) > 1 else 0
                candidates.append(((fit(row), support, -number), Header(row, separator, number)))
    if not candidates:
        raise NotPosts("the file starts with nothing but empty rows")
    best = max(score[0] for score, _ in candidates)
    fitting = [(score, header) for score, header in candidates if score[0] == best]
    return max(fitting, key=lambda pair: (len(pair[1].names) > 1, pair[0]) if best else (True, pair[0]))[1]


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]
