"""`groundswell watch`: follow a feed."""

import argparse
import contextlib
import functools
import logging
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from threading import Event, Thread

from groundswell.commands import Commands
from groundswell.commands._input import add_input_options, read_options
from groundswell.commands._live import add_conditions, add_every, conditions_from, seconds
from groundswell.commands._settings import add_settings, settings_from
from groundswell.formats.errors import GroundswellError
from groundswell.runners import flink

_ONLY_DIRECT = (
    *("every", "retain", "overwrite", "webhook", "stale_after", "max_lag", "min_disk"),
    *("min_probability", "min_authors", "language", "keyword", "min_history"),
)
_ONLY_FLINK = (
    *("flink_master", "parallelism", "beam_option"),
    *("kafka_start", "results_topic", "from_result", "idle", "detach"),
)


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "watch",
        help="find events as they happen",
        description="Follows a feed, ranks each hour as it ends, and prints alerts as JSON lines."
        " Ctrl-C stops, and the same command goes on from there.",
    )
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a folder, -, bluesky, or a Jetstream, Mastodon or Kafka URL")
    add("--out", required=True, metavar="DIR", help="the result's folder, new or to be continued")
    add("--overwrite", action="store_true", help="delete the result in DIR and start afresh")
    add("--runner", choices=["direct", "flink"], default="direct", help="where the job runs")
    add_every(parser)
    add("--lateness", type=seconds, default="1m", metavar="SPAN", help="an hour's wait for its posts (1m)")
    add("--silence", type=seconds, default="45s", metavar="SPAN", help="when a silent socket is dead (45s)")
    add("--retain", metavar="SPAN", help="keep only the posts of this last stretch, such as 30d; events stay")
    add("--max-hour", type=int, default=1_000_000, metavar="N", help="sample a larger hour (1000000 posts)")
    add("--to-kafka", metavar="URL", help="only copy SOURCE to this topic, with its cursor in DIR")
    add = add_conditions(parser).add_argument
    add("--webhook", metavar="URL", help="also post alerts here (default: $GROUNDSWELL_WEBHOOK)")
    add("--stale-after", type=seconds, default="10m", metavar="SPAN", help="alert after no post for (10m)")
    add("--max-lag", type=seconds, default="10m", metavar="SPAN", help="alert when lag grows past (10m)")
    add("--min-disk", type=float, default=2, metavar="GB", help="alert when less disk is free (2)")
    add_settings(parser)
    add_input_options(parser)
    flink.add_stream_options(parser)
    parser.set_defaults(run=functools.partial(run, parser))


def run(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    def refuse(names: tuple[str, ...], why: str) -> None:
        for name in names:
            default = parser.get_default(name)
            if getattr(arguments, name) != (seconds(default) if isinstance(default, str) else default):
                raise GroundswellError(f"--{name.replace('_', '-')} {why}")

    for name in ("max_hour", "silence", "stale_after", "max_lag"):
        if getattr(arguments, name) <= 0:
            raise GroundswellError(f"--{name.replace('_', '-')} must be more than 0")
    if arguments.runner == "flink":
        refuse((*_ONLY_DIRECT, "to_kafka", "silence"), "does not go with --runner flink")
        flink.watch(arguments, settings_from(arguments), read_options(arguments))
        return
    refuse(_ONLY_FLINK, "goes with --runner flink")
    if arguments.source.startswith("kafka://") or "://" in arguments.out:
        raise GroundswellError("a Kafka source, or a URL as --out, goes with --runner flink")
    if arguments.to_kafka:
        refuse(_ONLY_DIRECT, "does not go with --to-kafka, which only copies the feed")
        _relay(arguments)
    else:
        _watch(arguments)


def _watch(arguments: argparse.Namespace) -> None:
    from groundswell.models.result import Result
    from groundswell.report.page import write_report
    from groundswell.report.terminal import describe_run
    from groundswell.runners.backfill.options import parse_duration
    from groundswell.runners.live.health import Limits
    from groundswell.runners.live.options import Live
    from groundswell.runners.live.outbox import webhook_url
    from groundswell.runners.live.sources import open_feed
    from groundswell.runners.live.watch import watch

    settings, options, out = settings_from(arguments), read_options(arguments), Path(arguments.out)
    live = Live(
        every=arguments.every,
        lateness=arguments.lateness,
        max_hour=arguments.max_hour,
        retain=parse_duration(arguments.retain) if arguments.retain else None,
        overwrite=arguments.overwrite,
        conditions=conditions_from(arguments),
        limits=Limits(arguments.stale_after, arguments.max_lag, arguments.min_disk * 1e9),
        webhook=webhook_url(arguments.webhook),
    )
    feed = open_feed(arguments.source, options, silence=arguments.silence, result=out)
    with _running() as stop:
        watch(feed, out, settings, options, live, stop)
    result = Result(out)
    print(describe_run(result), file=sys.stderr)  # standard output is for alerts alone
    print(f"To browse it, open {write_report(result)}", file=sys.stderr)


def _relay(arguments: argparse.Namespace) -> None:
    from groundswell.formats.kafka import KafkaTopic
    from groundswell.runners.live.relay import relay
    from groundswell.runners.live.sources import open_feed

    topic = KafkaTopic.parse(arguments.to_kafka, arguments.kafka_config)
    feed = open_feed(arguments.source, silence=arguments.silence)
    with _running() as stop:
        relay(feed, topic, Path(arguments.out), stop)


@contextlib.contextmanager
def _running() -> Iterator[Event]:
    """Logs to standard error. The first Ctrl-C or SIGTERM sets the event, and a second ends the program."""
    logger, handler, stop = logging.getLogger("groundswell.live"), logging.StreamHandler(), Event()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)

    def on_signal(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        Thread(target=stop.set).start()  # the interrupted thread may be holding the event's lock

    earlier = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        logger.removeHandler(handler)
        for number, action in earlier.items():
            signal.signal(number, action)
