"""`groundswell detect`: from posts to ranked events."""

import argparse
import contextlib
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from groundswell.commands import Commands
from groundswell.commands._input import add_input_options, read_options
from groundswell.commands._live import add_every
from groundswell.commands._settings import add_settings, settings_from
from groundswell.formats.errors import GroundswellError
from groundswell.runners import flink

if TYPE_CHECKING:
    from groundswell.models.result import Result

FLINK_SLICE_POSTS = 1_000_000  # each slice is a job, and a job takes long to start


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "detect",
        help="find the events in posts",
        description="Ranks each hour's events, and finds event hashtags."
        " Run it again to resume, or with further inputs to add them to the result.",
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, folder, glob or URL, or -")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the result's folder")
    parser.add_argument("--overwrite", action="store_true", help="delete the result in DIR and start afresh")
    parser.add_argument("--runner", choices=["direct", "flink"], default="direct", help="where the job runs")
    add_settings(parser)
    add_every(parser)
    add_input_options(parser)
    add = parser.add_argument_group("archives").add_argument
    add("--since", metavar="TIME", help="the first hour to report, in UTC: 2024-03-01 or 2024-03-01T18:00")
    add("--until", metavar="TIME", help="leave out posts from this time on")
    add("--warm-up", metavar="SPAN", help="how long before --since posts build history (default: 7d)")
    add("--retain", metavar="SPAN", help="keep only the posts of this last stretch, such as 30d; events stay")
    add("--scratch", metavar="DIR", help="where to stage the input (default: in the result's folder)")
    add("--slice-posts", type=int, metavar="N", help="posts to work on at a time; fewer need less memory")
    flink.add_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.runners.backfill import Backfill, run_detect

    settings, options = settings_from(arguments), read_options(arguments)
    is_flink, slice_posts = arguments.runner == "flink", arguments.slice_posts
    if not is_flink and (arguments.flink_master or arguments.beam_option):
        raise GroundswellError("--flink-master and --beam-option go with --runner flink")
    backfill = Backfill.of(
        arguments.since,
        arguments.until,
        arguments.warm_up,
        arguments.retain,
        arguments.scratch,
        FLINK_SLICE_POSTS if is_flink and slice_posts is None else slice_posts,
        arguments.every and timedelta(seconds=arguments.every),
    )
    with flink.batch_runner(arguments) if is_flink else contextlib.nullcontext() as runner:
        out, overwrite = arguments.out, arguments.overwrite
        result = run_detect(
            arguments.inputs, out, settings, options, backfill, overwrite=overwrite, runner=runner
        )
    conclude(result)


def conclude(result: "Result") -> None:
    from groundswell.report.page import write_report
    from groundswell.report.terminal import describe_run

    with ThreadPoolExecutor(1) as beside:
        told = beside.submit(lambda: print(describe_run(result), flush=True))
        report = write_report(result)
    told.result()
    print(f"To browse it, open {report}")
