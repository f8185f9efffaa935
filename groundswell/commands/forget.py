"""`groundswell forget`: remove posts' text from a result."""

import argparse
import sys
from pathlib import Path

from groundswell.commands import Commands
from groundswell.formats.errors import GroundswellError


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "forget",
        help="remove the text of a post or an author from a result",
        description="Erases posts from every table, headlines and reposts included. `watch` may be running.",
    )
    parser.add_argument("result", type=Path, metavar="DIR", help="the result's folder")
    add = parser.add_argument
    add("--post", "--id", action="extend", nargs="+", default=[], metavar="ID", help="as in the posts table")
    add("--author", action="extend", nargs="+", default=[], metavar="NAME", help="as in the posts table")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.models.result import Result
    from groundswell.report.page import write_report
    from groundswell.runners.live.erase import REPORT
    from groundswell.runners.live.forget import forget
    from groundswell.runners.live.notices import Deletion

    deletions = [Deletion("id", post.strip()) for post in arguments.post]
    deletions += [Deletion("author", author.strip()) for author in arguments.author]
    if not deletions or not all(deletion.value.lstrip("@") for deletion in deletions):
        raise GroundswellError("say what to forget, with --post ID or --author NAME")
    report = arguments.result / REPORT
    had_report = report.exists()
    erased = forget(arguments.result, deletions, _say_waiting)
    if had_report and not report.exists():
        write_report(Result(arguments.result))
    if erased:
        print(f"Erased {erased:,} post{'s' * (erased > 1)}. Exports and label files are yours to make again.")
    else:
        print("No stored post matches. `watch` will drop any that arrives.")


def _say_waiting() -> None:
    print("Waiting for the run that is writing to this result.", file=sys.stderr)
