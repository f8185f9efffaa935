"""Where a file of each kind can be cut into pieces."""

import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import IO

import numpy as np

from groundswell.formats.reading import archives, arrow_tables, json_text, streams
from groundswell.formats.reading.delimited import posts_header
from groundswell.formats.reading.header import Header
from groundswell.formats.reading.options import HEAD_BYTES, MAX_TEXT_BYTES, ReadOptions
from groundswell.formats.reading.pieces import Piece
from groundswell.formats.reading.quoting import row_pattern


def divide(whole: Piece, file: IO[bytes], options: ReadOptions) -> Iterator[Piece]:
    """Yields nothing for a file that is small or cannot be cut."""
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
