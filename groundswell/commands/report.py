"""`groundswell report`: the event browser as one file."""

import argparse
from pathlib import Path

from groundswell.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "report",
        help="write a result's event browser as one file",
        description="Writes one HTML file that opens offline. Every run does so too, as DIR/report.html.",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="a result")
    parser.add_argument(
        "--to", type=Path, metavar="FILE", help="default: DIR/report.html, or DIR/report-redacted.html"
    )
    parser.add_argument("--redact", action="store_true", help="leave out authors and the text of posts")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.models.result import Result
    from groundswell.report.page import write_report

    path = write_report(Result(arguments.folder), arguments.to, redacted=arguments.redact)
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")
