"""`groundswell demo`: the whole job on a small synthetic stream."""

import argparse
from pathlib import Path

from groundswell.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "demo", help="run on a synthetic stream", description="Runs `detect` on generated posts."
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the result's folder")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell import ReadOptions, detect
    from groundswell.models.demo import EVENTS, MEMES, demo_posts
    from groundswell.report.terminal import describe_run

    print(
        f"A synthetic stream: {len(EVENTS)} planted events among {len(MEMES)} memes, a spam bot and chatter."
    )
    print(describe_run(detect(demo_posts(), arguments.out, reading=ReadOptions(keep=("planted",)))))
    print(f"To browse it, open {arguments.out / 'report.html'}")
