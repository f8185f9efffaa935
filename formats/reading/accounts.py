"""The tables that a reader yields."""

from collections import Counter
from collections.abc import Iterable, Iterator

import pyarrow as pa

from groundswell.formats.reading.layout import Note, Skip
from groundswell.formats.reading.normalise import Normalised
from groundswell.formats.reading.options import BATCH_ROWS, BLOCK_BYTES
from groundswell.formats.schema import COUNTS, REJECTED

NOTES = pa.schema([("note", pa.string())])

Named = tuple[str, pa.Table]


def tabulate(items: Iterable[tuple[str, Normalised]]) -> Iterator[Named]:
    """Gathers each source's posts, skipped records and notes into a few large tables."""
    posts: list[pa.Table] = []
    rejected: list[tuple[str, int, str, str]] = []
    post_count = rejected_size = 0
    counts: Counter[tuple[str, str]] = Counter()
    notes: dict[str, None] = {}
    for source, item in items:
        if isinstance(item, Note):
            notes[item.text] = None
        elif isinstance(item, Skip):
            counts[item.outcome, item.reason] += 1
            if item.outcome == "rejected":
                rejected.append((source, item.position, item.reason, _printable(item.record)))
                rejected_size += len(item.record)
        elif isinstance(item, pa.Table):
            posts.append(item)
            post_count += len(item)
        if post_count > 0.9 * BATCH_ROWS:
            yield "posts", pa.concat_tables(posts).combine_chunks()
            posts, post_count = [], 0
        if len(rejected) >= BATCH_ROWS or rejected_size > BLOCK_BYTES:
            yield "rejected", _table(rejected, REJECTED)
            rejected, rejected_size = [], 0
    if post_count:
        yield "posts", pa.concat_tables(posts).combine_chunks()
    if rejected:
        yield "rejected", _table(rejected, REJECTED)
    if counts:
        yield "counts", _table([(*key, count) for key, count in counts.items()], COUNTS)
    if notes:
        yield "notes", _table([(note,) for note in notes], NOTES)


def _table(rows: Iterable[tuple[object, ...]], schema: pa.Schema) -> pa.Table:
    return pa.table([list(column) for column in zip(*rows, strict=True)], schema=schema)


def _printable(record: str | bytes) -> str:
    data = record.encode(errors="backslashreplace") if isinstance(record, str) else record
    return data.decode(errors="backslashreplace").rstrip("\r\n")
