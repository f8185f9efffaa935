"""`groundswell rescore`: a result's rankings under another model or K."""

import argparse
from pathlib import Path

from groundswell.commands import Commands
from groundswell.commands.detect import conclude


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "rescore",
        help="rank a result again with another model or K",
        description="Scores the stored candidates again and replaces the rankings. Clusters and ids stay.",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="a result")
    add = parser.add_argument
    add("--model", type=Path, metavar="FILE", help="an event model (default: the last run's)")
    add("--top", type=int, metavar="K", help="events for each language and hour (default: the last run's)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.runners.rescore import run_rescore

    conclude(run_rescore(arguments.folder, arguments.model, arguments.top))
