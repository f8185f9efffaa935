"""Reading one piece of the input."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import pyarrow as pa

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import archives, arrow_tables, json_text, streams
from groundswell.formats.reading.accounts import Named, tabulate
from groundswell.formats.reading.archives import Damage, Member, PassedOver
from groundswell.formats.reading.delimited import parse_delimited
from groundswell.formats.reading.files import STANDARD_INPUT, open_file
from groundswell.formats.reading.header import Header
from groundswell.formats.reading.json_records import parse_json, sorted_rows
from groundswell.formats.reading.json_sorter import Sorter
from groundswell.formats.reading.layout import Layout, Note, NotPosts, Parsed, Skip
from groundswell.formats.reading.normalise import Normalised, normalise
from groundswell.formats.reading.options import HEAD_BYTES, ReadOptions
from groundswell.formats.reading.streams import Budget, Stream


@dataclass(frozen=True)
class Piece:
    """One worker's share of the input.

    Attributes:
        source: The input's name for the user.
        size: The piece's stored size in bytes.
        path: Where to open it.
        kind: How it is divided, and so what `start` and `stop` count. "parquet": row groups. "zip":
            members. "bytes", "lines" of JSON and "rows" under `header`: bytes. "table": it is in `data`.
        first_position: The number of its first line or row.
        found: Only its folder was named, so it may turn out to hold no posts.
        notes: What planning has to tell the user.
        day_first: The order that the dates of the whole file showed.
    """

    source: str
    size: int
    path: str = ""
    kind: str = "bytes"
    start: int = 0
    stop: int | None = None
    first_position: int = 1
    header: Header | None = None
    found: bool = False
    notes: tuple[str, ...] = ()
    layout: Layout | None = field(default=None, repr=False)
    data: bytes = field(default=b"", repr=False)
    day_first: bool | None = None


def read(piece: Piece, options: ReadOptions) -> Iterator[Named]:
    """Yields tables named "posts", "rejected" (REJECTED), "counts" (COUNTS) and "notes" (NOTES).

    Counts cover the outcomes notices, filtered and rejected.
    """
    return tabulate(normalised(piece, options))


def read_records(records: Sequence[bytes], source: str, options: ReadOptions) -> Iterator[Named]:
    """Like `read`, for JSON messages of any known format, as a stream delivers them."""
    sorter = Sorter(options)
    sorter.add(records, 1)
    items = normalise(sorted_rows(sorter, options), source, "", options)
    return tabulate((source, item) for item in items)


def normalised(piece: Piece, options: ReadOptions) -> Iterator[tuple[str, Normalised]]:
    """Everything that a piece holds, each with the name of its file."""
    if piece.day_first is not None:
        options = replace(options, day_first=piece.day_first)
    yield from ((piece.source, Note(note)) for note in piece.notes)
    folder = (
        posixpath.dirname(piece.path) if piece.path and piece.source != STANDARD_INPUT else str(Path.cwd())
    )
    for source, optional, parsed in parse(piece, options):
        try:
            for item in normalise(parsed, source, folder, options):
                yield source, item
        except (NotPosts, UnicodeError) as error:
            if not optional:
                raise GroundswellError(f"{source}: {error}") from error
            yield source, Skip("rejected", error.reason if isinstance(error, NotPosts) else str(error))
            yield source, Note(f"{source} was not read: {error}")


def parse(piece: Piece, options: ReadOptions) -> Iterator[tuple[str, bool, Iterable[Parsed]]]:
    """Each plain file in a piece: its name, whether it may hold something else, and its records."""
    if piece.layout:
        table = pa.ipc.open_stream(piece.data).read_all()
        yield piece.source, False, [arrow_tables.table_rows(table, piece.layout, piece.first_position)]
        return
    with open_file(piece.path) as file:
        if piece.kind == "parquet":
            groups = slice(piece.start, piece.stop)
            yield (
                piece.source,
                piece.found,
                arrow_tables.parse_parquet(file, options, groups, piece.first_position),
            )
            return
        others = []
        try:
            for item in _unpack(piece, file):
                if isinstance(item, PassedOver):
                    others.append(item.source)
                elif isinstance(item, Damage):
                    yield item.source, False, _damage(item)
                else:
                    yield item.source, piece.found or item.archived, _parse_plain(item.stream, piece, options)
        except NotPosts as error:
            yield piece.source, piece.found, _raise(error)
        if others:
            yield piece.source, False, [Note(passed_over(others))]


def passed_over(names: Sequence[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return f"Passed over, as not named like files of posts: {', '.join(names[:3])}{more}."


def _raise(error: Exception) -> Iterator[Parsed]:
    raise error
    yield


def _damage(damage: Damage) -> list[Parsed]:
    return [
        Skip("rejected", "the rest of the file is cut off or damaged", record=damage.cause),
        Note(f"{damage.source} is cut off or damaged ({damage.cause}). What precedes the damage was read."),
    ]


def _unpack(piece: Piece, file: IO[bytes]) -> Iterable[archives.Unpacked]:
    budget = Budget(piece.source, piece.size)
    if piece.kind == "zip":
        return archives.zip_members(piece.source, file, slice(piece.start, piece.stop), budget, depth=1)
    file.seek(piece.start)
    whole = Member(piece.source, Stream(file.read, None if piece.stop is None else piece.stop - piece.start))
    return archives.unpack(whole, budget) if piece.kind == "bytes" else [whole]


def _parse_plain(stream: Stream, piece: Piece, options: ReadOptions) -> Iterator[Parsed]:
    if piece.kind == "lines":
        yield from parse_json(json_text.line_records(stream, piece.first_position), options)
    elif piece.kind == "rows":
        yield from parse_delimited(stream, options, piece.header, piece.first_position)
    elif streams.kind_of(stream.head) == "parquet":
        with streams.seekable_copy(stream) as copy:
            yield from arrow_tables.parse_parquet(copy, options)
    else:
        text = streams.as_utf8(stream, options.encoding)
        if json_text.is_json(text.head):
            yield from parse_json(json_text.records(text), options)
        elif text.head.strip(b"\xef\xbb\xbf \t\r\n") or len(text.head) == HEAD_BYTES:
            yield from parse_delimited(text, options)
