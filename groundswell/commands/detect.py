"""`groundswell detect`: from posts to ranked events."""

import argparse
from pathlib import Path

from groundswell.commands import Commands
from groundswell.commands._input import add_input_options, read_options
from groundswell.commands._settings import add_settings, settings_from


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "detect",
        help="find the events in posts",
        description="Ranks each hour's events, and finds event hashtags.",
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, folder, glob or URL, or -")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the result's folder")
    parser.add_argument("--overwrite", action="store_true", help="replace another result in DIR")
    parser.add_argument("--runner", choices=["direct"], default="direct", help="where the job runs")
    add_settings(parser)
    add_input_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.report.terminal import describe_run
    from groundswell.runners.direct import run_detect

    settings, options = settings_from(arguments), read_options(arguments)
    result = run_detect(
        arguments.inputs, arguments.out, settings, options, overwrite=arguments.overwrite, progress=True
    )
    print(describe_run(result))
