"""What a stream's folder keeps of its first start, so that every later job begins alike."""

import dataclasses
import uuid
from importlib.metadata import version
from pathlib import Path

import msgspec

from groundswell.formats.errors import GroundswellError
from groundswell.formats.kafka import KafkaTopic
from groundswell.formats.reading import ReadOptions
from groundswell.formats.schema import COUNTS
from groundswell.formats.store import FORMAT, SUMMARY, Json, summarise
from groundswell.models.cursor import Cursor, Limits, Partition
from groundswell.models.events.classifier import read_model
from groundswell.pipelines.settings import Settings
from groundswell.pipelines.stream import INHERITED
from groundswell.runners.continuity import fixed_settings
from groundswell.runners.flink.start import inheritance, start_offsets
from groundswell.transforms.commit import STREAM_FILES
from groundswell.transforms.folder import SharedFolder
from groundswell.transforms.parts import Part

VERSION = 1
_FILE = f"{STREAM_FILES}/stream.json"


class Record(msgspec.Struct):
    """Stored as JSON.

    Attributes:
        name: That of all its Flink jobs.
        fixed: The settings that cannot change, by their flags.
        start: Where a job without a checkpoint begins.
    """

    version: int
    name: str
    fixed: Json
    threshold: float
    start: Cursor


def read_record(folder: SharedFolder) -> Record | None:
    if not (found := folder.read_json(_FILE)):
        return None
    if found["version"] > VERSION:
        raise GroundswellError(f"{folder.root} is from a later release")
    return msgspec.convert(found, Record, str_keys=True)


def begin_record(
    folder: SharedFolder,
    source: KafkaTopic,
    settings: Settings,
    options: ReadOptions,
    start: str | None,
    from_result: str | None,
) -> Record:
    """Makes an empty folder a stream's, with what it inherits from a backfill."""
    if any(not path.startswith(folder.path(STREAM_FILES)) for path in folder.find("**")):
        raise GroundswellError(
            f"{folder.root} is not empty: choose a new folder."
            " To continue a backfill, name that with --from-result"
        )
    offsets = start_offsets(source, start or "earliest")
    carried, closed, threshold = (
        inheritance(Path(from_result), settings, options) if from_result else ([], None, None)
    )
    folder.delete(INHERITED)
    for name, table in carried:
        folder.write_part(INHERITED, Part(name, table))
    partitions = {number: Partition(offset) for number, offset in offsets.items()}
    record = Record(
        VERSION,
        f"groundswell-{source.name}-{uuid.uuid4().hex[:12]}",
        _fixed(source, settings, options) | {"--kafka-start": start, "--from-result": from_result},
        threshold or settings.threshold or read_model(settings.model_bytes()).threshold,
        Cursor(partitions, closings=[] if closed is None else [closed]),
    )
    folder.write_json(_FILE, msgspec.to_builtins(record))
    return record


def check_record(
    record: Record,
    folder: SharedFolder,
    source: KafkaTopic,
    settings: Settings,
    options: ReadOptions,
    start: str | None,
    from_result: str | None,
) -> None:
    """Refuses settings that differ from the first. Where the stream began need not be said again."""
    beginning = {"--kafka-start": start, "--from-result": from_result}
    given = _fixed(source, settings, options) | {name: value for name, value in beginning.items() if value}
    for name, value in given.items():
        if (earlier := record.fixed.get(name, value)) != value:
            raise GroundswellError(
                f"{name} cannot change within a result: {folder.root} was made with"
                f" {earlier or 'the default'}. Use the same, or choose another folder"
            )


def describe_job(
    folder: SharedFolder, source: KafkaTopic, settings: Settings, limits: Limits, model: str
) -> None:
    """Puts the coming job's settings into the summary, which the sink keeps from then on."""
    empty: Json = {**summarise(COUNTS.empty_table()), "closed_until": None, "notes": [], "tables": []}
    about = {
        "versions": {"format": FORMAT} | {name: version(name) for name in ("groundswell", "apache-beam")},
        "settings": dataclasses.asdict(settings),
        "model": model,
        "inputs": [{"source": str(source)}],
        "stream": dataclasses.asdict(limits),
    }
    folder.write_json(SUMMARY, (folder.read_json(SUMMARY) or empty) | about)


def _fixed(source: KafkaTopic, settings: Settings, options: ReadOptions) -> Json:
    return {"the Kafka topic": source.name} | {
        f"--{name.replace('_', '-')}": value for name, value in fixed_settings(settings, options).items()
    }
