"""What the actions of `groundswell topic` share."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from groundswell.formats.errors import GroundswellError

if TYPE_CHECKING:
    import pyarrow as pa

    from groundswell.formats.reading import ReadOptions


def read_posts(inputs: Sequence[str], options: "ReadOptions") -> Iterator["pa.Table"]:
    """Yields tables of posts, at least one, and tells the user about every other record."""
    import pyarrow as pa

    from groundswell.formats.reading import check_readable, plan, read
    from groundswell.formats.schema import COUNTS

    counts = [COUNTS.empty_table()]
    notes: dict[str, None] = {}
    accepted = 0
    for piece in plan(inputs, options):
        for name, table in read(piece, options):
            if name == "posts":
                accepted += len(table)
                yield table
            elif name == "counts":
                counts.append(table)
            elif name == "notes":
                notes |= dict.fromkeys(table["note"].to_pylist())
    skipped = pa.concat_tables(counts)
    check_readable(skipped, accepted)
    if not accepted:
        yield options.schema.empty_table()
    reasons: Counter[str] = Counter()
    for row in skipped.to_pylist():
        reasons[f"({row['reason'] or row['outcome']})"] += row["count"]
    for note in [*notes, *([f"Records left out: {listed(reasons)}."] if reasons else [])]:
        print(note, file=sys.stderr)


def require_no_topic(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GroundswellError(f"{folder} exists and is not an empty folder; remove it or choose another")


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
