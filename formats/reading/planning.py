"""From what the user names to pieces that workers can share."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import arrow_tables
from groundswell.formats.reading.columns import NO_TIME, table_layout
from groundswell.formats.reading.date_order import DateOrder, date_order
from groundswell.formats.reading.dividing import divide
from groundswell.formats.reading.files import File, find_files, open_file
from groundswell.formats.reading.ids import snowflake_times, whole_numbers
from groundswell.formats.reading.layout import NotPosts, Rows
from groundswell.formats.reading.options import BATCH_ROWS, ReadOptions
from groundswell.formats.reading.pieces import Piece, parse, passed_over

_CHECKED_PIECES = 100  # a fault in a later file shows when it is read


def plan(inputs: Any, options: ReadOptions) -> list[Piece]:
    """Divides the input, and fails at once on a missing file or column.

    Args:
        inputs: A path, folder, glob, URL, "-" for standard input, pandas frame or Arrow table, or a
            sequence of these. Pieces that are already planned pass through.
        options: How to read.
    """
    single = isinstance(inputs, str | os.PathLike | Piece) or _is_table(inputs)
    pieces: list[Piece] = []
    for given in [inputs] if single else inputs:
        if isinstance(given, Piece):
            pieces.append(given)
        elif _is_table(given):
            pieces += _plan_table(given, options)
        elif isinstance(given, str | os.PathLike):
            files, others = find_files(os.fspath(given))
            for file in files:
                pieces += _plan_file(file, options, check=len(pieces) < _CHECKED_PIECES)
            if others:
                pieces[-1] = replace(pieces[-1], notes=(*pieces[-1].notes, passed_over(others)))
        else:
            raise GroundswellError(f"an input must be a path or a table, not a {type(given).__name__}")
    if not pieces:
        raise GroundswellError("no input was given")
    return pieces


def _is_table(given: Any) -> bool:
    return hasattr(given, "__arrow_c_stream__")


def _plan_table(frame: Any, options: ReadOptions) -> list[Piece]:
    table = arrow_tables.as_arrow(frame)
    try:
        layout = table_layout("table", table.column_names, options)
        pieces = []
        for start in range(0, max(len(table), 1), BATCH_ROWS):
            data = arrow_tables.to_bytes(table.slice(start, BATCH_ROWS), layout.paths)
            pieces.append(
                Piece("table", len(data), kind="table", first_position=start + 1, layout=layout, data=data)
            )
        return _checked(pieces, options)
    except NotPosts as error:
        raise GroundswellError(f"the table: {error}") from error


def _plan_file(file: File, options: ReadOptions, check: bool) -> list[Piece]:
    whole = Piece(file.source, file.size, file.path, found=file.found)
    try:
        with open_file(file.path) as opened:
            pieces = list(divide(whole, opened, options)) or [whole]
        return _checked(pieces, options) if len(pieces) > 1 or (check and not file.found) else pieces
    except (NotPosts, UnicodeError) as error:
        if file.found:
            return [whole]  # reading it reports the fault
        raise GroundswellError(f"{file.source}: {error}") from error


def _checked(pieces: list[Piece], options: ReadOptions) -> list[Piece]:
    """Tries the first rows, and settles the order of day and month for all of a file's pieces."""
    batches = _plain_batches(pieces, options)
    first = next(batches, None)
    if first is None:
        return pieces
    if options.need_time and "created_at" not in first.columns:
        ids = first.columns["id"]
        if snowflake_times(whole_numbers(ids)).null_count == len(ids) > 0:
            raise NotPosts(f"{NO_TIME}, and the ids are not exact Twitter ids, which would hold it")
    order = date_order(first.columns.get("created_at"))
    if not options.need_time or options.day_first is not None or order == DateOrder() or len(pieces) == 1:
        return pieces
    while not (order.day_first or order.month_first) and (rows := next(batches, None)):
        order = date_order(rows.columns.get("created_at"))
    if bool(order.day_first) == bool(order.month_first):
        return pieces
    return [replace(piece, day_first=bool(order.day_first)) for piece in pieces]


def _plain_batches(pieces: Sequence[Piece], options: ReadOptions) -> Iterator[Rows]:
    for piece in pieces:
        for source, _, parsed in parse(piece, options):
            if source != piece.source:  # an archive's members have nothing in common
                return
            yield from (item for item in parsed if isinstance(item, Rows))
