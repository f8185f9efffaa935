"""From what the user names to pieces that workers can share."""

import os
import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import archives, arrow_tables, json_text, streams
from groundswell.formats.reading.columns import NO_TIME, table_layout
from groundswell.formats.reading.delimited import posts_header
from groundswell.formats.reading.files import File, find_files, open_file
from groundswell.formats.reading.header import Header
from groundswell.formats.reading.layout import NotPosts, Rows
from groundswell.formats.reading.options import (
    BATCH_ROWS,
    HEAD_BYTES,
    MAX_TEXT_BYTES,
    ReadOptions,
)
from groundswell.formats.reading.pieces import Piece, parse, passed_over
from groundswell.formats.reading.quoting import row_pattern
from groundswell.formats.reading.times import DateOrder, date_order, snowflake_times
from groundswell.formats.reading.values import whole_numbers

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
            pieces = list(_divide(whole, opened, options)) or [whole]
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


def _divide(whole: Piece, file: IO[bytes], options: ReadOptions) -> Iterator[Piece]:
    head = file.read(HEAD_BYTES)
    file.seek(0)
    kind = streams.kind_of(head)
    if kind == "parquet":
        yield from _divide_parquet(whole, file, options)
    elif kind == "zip":
        index = archives.zip_index(file)
        sizes = [entry.compress_size for entry in index.infolist()] if index else []
        for start, stop in _runs(sizes, options.piece_bytes // 4):
            yield replace(whole, kind="zip", start=start, stop=stop, size=sum(sizes[start:stop]))
    elif whole.size <= options.piece_bytes:
        return
    elif kind == "tar":
        yield from _divide_tar(whole, file, options)
    elif kind == "text" and options.encoding == "utf-8":
        if not json_text.is_json(head):
            header = posts_header(head, options)
            yield from _divide_text(replace(whole, kind="rows", header=header), file, options)
        elif json_text.is_json_lines(head):
            yield from _divide_text(replace(whole, kind="lines"), file, options)


def _runs(sizes: Sequence[int], target: int) -> Iterable[tuple[int, int]]:
    """Ranges of neighbours whose sizes add up to about the target."""
    start = total = 0
    for stop, size in enumerate(sizes, 1):
        total += size
        if total >= target or stop == len(sizes):
            yield start, stop
            start, total = stop, 0


def _divide_parquet(whole: Piece, file: IO[bytes], options: ReadOptions) -> Iterator[Piece]:
    parquet = arrow_tables.open_parquet(file)
    arrow_tables.parquet_layout(parquet, options)
    rows = [parquet.metadata.row_group(group).num_rows for group in range(parquet.num_row_groups)]
    total, done = max(sum(rows), 1), 0
    for start, stop in _runs(rows, options.piece_bytes // 512 or 1):  # a post takes 512 bytes to work on
        count = sum(rows[start:stop])
        size = whole.size * (done + count) // total - whole.size * done // total
        yield replace(whole, kind="parquet", start=start, stop=stop, size=size, first_position=done + 1)
        done += count


def _divide_tar(whole: Piece, file: IO[bytes], options: ReadOptions) -> Iterator[Piece]:
    """A stretch of a tar file from one header to another is a tar file itself."""
    start = 0
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for entry in archive:
                if entry.offset - start >= options.piece_bytes // 4:  # its members are usually compressed
                    yield replace(whole, start=start, stop=entry.offset, size=entry.offset - start)
                    start = entry.offset
    except tarfile.TarError:
        pass  # the last piece reports the damage
    yield replace(whole, start=start, size=whole.size - start)


def _divide_text(whole: Piece, file: IO[bytes], options: ReadOptions) -> Iterator[Piece]:
    """Cuts between records, counting the lines so that every piece knows its line numbers."""
    start, line = 0, 1
    while start < whole.size:
        stop = _next_record(file, start + options.piece_bytes, whole.header) or whole.size
        yield replace(whole, start=start, stop=stop, size=stop - start, first_position=line)
        file.seek(start)
        while start < stop < whole.size:
            block = file.read(min(HEAD_BYTES, stop - start))
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            start = start + len(block) if block else stop
        start = stop


def _next_record(file: IO[bytes], at: int, header: Header | None) -> int | None:
    """Where a record starts after `at`.

    A line of CSV may lie inside a quoted cell. Read from there, the cell's closing quote is out of place,
    so a line that starts a long run of well-formed rows is the start of a row.
    """
    rows = re.compile(rb"(?:%s)*+" % row_pattern(header)) if header else None
    file.seek(at)
    while window := file.read(2 * MAX_TEXT_BYTES + HEAD_BYTES):
        for line_end in re.finditer(b"\n", window[:HEAD_BYTES]):
            run = rows.match(window, line_end.end()) if rows else None
            if not run or len(run[0]) > MAX_TEXT_BYTES:
                return at + line_end.end()
            if len(run[0]) > HEAD_BYTES // 64:
                break
        at += len(window)
    return None
