"""A look at an input: its formats, their mappings, its time span and its first posts."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.reading.layout import Layout, Note, Skip
from groundswell.formats.reading.normalise import Normalised
from groundswell.formats.reading.options import ReadOptions
from groundswell.formats.reading.pieces import Piece, normalised
from groundswell.formats.schema import COUNTS


@dataclass
class Survey:
    """What reading found. Duplicates are still among the posts."""

    layouts: list[Layout] = field(default_factory=list)
    post_count: int = 0
    span: list[datetime] = field(default_factory=list)
    first_posts: list[dict[str, Any]] = field(default_factory=list)
    skipped: Counter[tuple[str, str]] = field(default_factory=Counter)
    first_skipped: dict[tuple[str, str], tuple[str, Skip]] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    complete: bool = True

    @property
    def counts(self) -> pa.Table:
        rows = [dict(zip(COUNTS.names, (*key, count), strict=True)) for key, count in self.skipped.items()]
        return pa.Table.from_pylist(rows, COUNTS)


def survey(pieces: Sequence[Piece], options: ReadOptions, posts: int, seconds: float) -> Survey:
    """Keeps the first `posts` posts, and stops early once it has found some and `seconds` have passed."""
    found = Survey()
    deadline = time.monotonic() + seconds
    items: Iterator[tuple[str, Normalised]] = (
        item for piece in pieces for item in normalised(piece, options)
    )
    for source, item in items:
        if isinstance(item, Layout):  # a batch begins
            if found.post_count and time.monotonic() > deadline:
                found.complete = False
                break
            if item not in found.layouts:
                found.layouts.append(item)
        elif isinstance(item, Note):
            found.notes[item.text] = None
        elif isinstance(item, Skip):
            found.skipped[item.outcome, item.reason] += 1
            found.first_skipped.setdefault((item.outcome, item.reason), (source, item))
        else:
            found.post_count += len(item)
            found.first_posts += item.slice(0, posts - len(found.first_posts)).to_pylist()
            ends = [*found.span, *filter(None, pc.min_max(item["created_at"]).as_py().values())]
            found.span = [min(ends), max(ends)] if ends else []
    return found
