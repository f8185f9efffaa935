"""`groundswell export`: one of a result's tables as a file."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from groundswell.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "export", help="write a table of a result", description="Writes a table, with all merges applied."
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="a result")
    parser.add_argument(
        "table", metavar="TABLE", help="events, candidates, clusters, posts, merges, hashtags, rejected, ..."
    )
    parser.add_argument("--to", required=True, type=Path, metavar="FILE", help=".parquet, .csv or .jsonl")
    parser.add_argument("--redact", action="store_true", help="leave out authors and the text of posts")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.formats.export import write_table
    from groundswell.models.result import Result

    sizes = []

    def batches() -> Iterator[Any]:
        for table in Result(arguments.folder).batches(arguments.table):
            if arguments.redact:
                from groundswell.report.redaction import redact

                table = redact(arguments.table, table)
            sizes.append(len(table))
            yield table

    write_table(batches(), arguments.to)
    print(f"Wrote {sum(sizes):,} rows to {arguments.to}")
