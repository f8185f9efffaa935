"""Running on Apache Flink. Importing this imports neither Beam nor Kafka's client."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from groundswell.formats.reading import ReadOptions
    from groundswell.pipelines.settings import Settings
    from groundswell.runners.direct import Runner
    from groundswell.runners.flink.session import Session


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("with --runner flink").add_argument
    add(
        "--flink-master", metavar="HOST:PORT", help="your JobManager (default: that of `groundswell cluster`)"
    )
    add("--parallelism", type=int, default=2, metavar="N", help="Flink slots to use (default: 2)")
    add(
        "--beam-option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a Beam pipeline option, such as setup_file=./setup.py; may be repeated",
    )


def add_stream_options(parser: argparse.ArgumentParser) -> None:
    add_options(parser)
    add = parser.add_argument_group("Kafka").add_argument
    add("--kafka-config", metavar="FILE", help="librdkafka settings for SASL and TLS; workers need it too")
    add("--kafka-start", metavar="WHERE", help="earliest (default), latest, a time, or offsets as 0=120,1=95")
    add("--results-topic", metavar="NAME", help="also send each hour's events to this topic")
    add("--from-result", metavar="DIR", help="continue from this backfill's snapshot")
    add("--idle", type=float, default=60, metavar="SECONDS", help="silence that makes a partition idle (60)")
    add("--detach", action="store_true", help="return once the job runs, and leave it running")


@contextlib.contextmanager
def batch_runner(arguments: argparse.Namespace) -> Iterator["Runner"]:
    session = _connect(arguments)
    from groundswell.runners.flink.batch import FlinkRunner

    yield FlinkRunner(session, arguments.out)


def watch(arguments: argparse.Namespace, settings: "Settings", options: "ReadOptions") -> None:
    """Starts or resumes the streaming job, and follows it until Ctrl-C stops it with a savepoint."""
    from groundswell.formats.kafka import KafkaTopic
    from groundswell.models.cursor import Limits

    source = KafkaTopic.parse(arguments.source, arguments.kafka_config)
    limits = Limits(arguments.lateness, arguments.idle, arguments.max_hour)
    session = _connect(arguments)
    from groundswell.runners.flink.stream import Stream

    stream = Stream(session, str(arguments.out))
    job = stream.start(
        source,
        settings,
        options,
        limits,
        start=arguments.kafka_start,
        results_topic=arguments.results_topic,
        from_result=arguments.from_result,
    )
    if not arguments.detach:
        stream.follow(job)


def _connect(arguments: argparse.Namespace) -> "Session":
    from groundswell.runners.direct import import_beam

    import_beam()
    from groundswell.runners.flink.session import Session

    return Session.connect(arguments.flink_master, arguments.parallelism, arguments.beam_option)
