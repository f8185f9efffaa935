"""`groundswell label`: judge sampled clusters or hashtags, at the keyboard or in a table."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from groundswell.commands import Commands
from groundswell.commands._labels import label_file
from groundswell.formats.errors import GroundswellError

if TYPE_CHECKING:
    import pyarrow as pa

_SKIP, _BACK, _QUIT = " ", "b", "q"


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "label",
        help="label clusters or hashtags for training",
        description="Shows sampled items and takes one key for each. Run it again to go on.",
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a result")
    add("--hashtags", action="store_true", help="label hashtags, not clusters")
    add("--count", type=int, default=100, metavar="N", help="items in all (default: 100)")
    add("--seed", type=int, default=0, help="chooses the sample (default: 0)")
    add("--labels", type=Path, metavar="FILE", help="the label file (default: one in DIR)")
    add("--source", metavar="NAME", help="the stream's name in reports (default: DIR's name)")
    table = parser.add_mutually_exclusive_group().add_argument
    table("--export", type=Path, metavar="FILE", help="write key, label and card as a table, and stop")
    table("--import", dest="import_", type=Path, metavar="FILE", help="take a table's labels, and stop")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.formats.export import write_table
    from groundswell.formats.labels import add_items, read_labels, write_labels
    from groundswell.models.events import labelling
    from groundswell.models.hashtags import training
    from groundswell.models.result import Result

    if arguments.count < 1:
        raise GroundswellError("--count must be at least 1")
    result = Result(arguments.folder)
    subject = training if arguments.hashtags else labelling
    path = arguments.labels or label_file(result.folder, hashtags=arguments.hashtags)
    if path.exists() and (arguments.import_ or len(read_labels(path)) >= arguments.count):
        rows = read_labels(path)
    else:
        items = subject.sample(result, arguments.count, arguments.seed)
        rows = add_items(
            path, items, arguments.source or labelling.source_name(result.folder), arguments.count
        )
        write_labels(rows, path)

    if arguments.export:
        write_table(rows.select(["key", "label", "card"]), arguments.export)
    elif arguments.import_:
        write_labels(rows := _imported(rows, arguments.import_, subject.LABELS), path)
    else:
        rows = _ask(rows, path, subject.LABELS)
    print(f"{len(rows) - rows['label'].null_count:,} of {len(rows):,} items are labelled in {path}")


def _imported(rows: "pa.Table", table: Path, labels: Sequence[str]) -> "pa.Table":
    from groundswell.formats.labels import with_labels
    from groundswell.formats.reading import read_table

    spellings = {spelling: label for label in labels for spelling in (label, label[0])}
    spellings |= {"platform activity": "platform"} if "platform" in labels else {}
    keys, given = set(rows["key"].to_pylist()), dict[str, str]()
    for row in read_table(table, ("key", "label")).select(["key", "label"]).to_pylist():
        if not (written := str(row["label"] or "").strip().lower()):
            continue
        if row["key"] not in keys:
            raise GroundswellError(f"{table}: the key {row['key']!r} is not among the sampled items")
        if written not in spellings:
            raise GroundswellError(
                f"{table}: {row['key']} has the label {written!r}; use {', '.join(labels)}"
            )
        if given.setdefault(row["key"], spellings[written]) != spellings[written]:
            raise GroundswellError(f"{table}: {row['key']} has two different labels")
    return with_labels(rows, given)


def _ask(rows: "pa.Table", path: Path, labels: Sequence[str]) -> "pa.Table":
    """Saves after every answer."""
    import click

    from groundswell.formats.labels import with_labels, write_labels

    by_key = {label[0]: label for label in labels}
    prompt = "  ".join(
        [*(f"[{label[0]}]{label[1:]}" for label in labels), "[space] skip", "[b]ack", "[q]uit"]
    )
    pending = [row for row in rows.select(["key", "label", "card"]).to_pylist() if row["label"] is None]
    at = 0
    while at < len(pending):
        print(f"\n{at + 1} of {len(pending)}\n{pending[at]['card']}\n{prompt}", flush=True)
        key = None
        while key not in (*by_key, _SKIP, _BACK, _QUIT):
            try:
                key = (click.getchar() if sys.stdin.isatty() else sys.stdin.read(1)).lower() or _QUIT
            except EOFError:
                key = _QUIT
        if key == _QUIT:
            break
        if key in by_key:
            write_labels(rows := with_labels(rows, {pending[at]["key"]: by_key[key]}), path)
        at = max(at - 1, 0) if key == _BACK else at + 1
    return rows
