"""The graph between a Kafka topic and a result folder."""

import apache_beam as beam

from groundswell.formats.kafka import KafkaTopic
from groundswell.formats.reading import ReadOptions
from groundswell.models.cursor import Cursor, Limits
from groundswell.pipelines.detect import DetectEvents
from groundswell.pipelines.settings import Settings
from groundswell.transforms.commit import STREAM_FILES, CommitHours
from groundswell.transforms.folder import ReadParts, SharedFolder
from groundswell.transforms.kafka import ReadKafka

INHERITED = f"{STREAM_FILES}/inherited"  # a backfill's snapshot and open posts, if the stream continues one


def stream_events(
    pipeline: beam.Pipeline,
    *,
    source: KafkaTopic,
    start: Cursor,
    folder: SharedFolder,
    results: KafkaTopic | None,
    limits: Limits,
    settings: Settings,
    options: ReadOptions,
) -> None:
    """Flink finds a savepoint's state by the labels in this graph, down to the innermost: keep them."""
    snapshots = pipeline | "Inherited" >> ReadParts(folder, INHERITED)
    _ = (
        pipeline
        | ReadKafka(source, start, folder, limits, options)
        | DetectEvents(settings, streaming=True, snapshots=snapshots)
        | CommitHours(folder, results)
    )
