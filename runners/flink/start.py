"""Where a new stream begins: its offsets, and what it inherits from a backfill."""

import re
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from groundswell.formats.errors import GroundswellError
from groundswell.formats.kafka import KafkaTopic
from groundswell.formats.kafka_reader import KafkaReader
from groundswell.formats.reading import ReadOptions
from groundswell.pipelines.settings import Settings
from groundswell.runners.continuity import check_unchanged, fixed_settings
from groundswell.runners.direct import Named
from groundswell.runners.writer import open_writer


def start_offsets(topic: KafkaTopic, start: str) -> dict[int, int]:
    """Turns "earliest", "latest", a time or "0=120,1=95" into an offset for each partition."""
    with closing(KafkaReader(topic)) as reader:
        bounds = {number: reader.bounds(number) for number in reader.partitions()}
        if start.lower() in ("earliest", "latest"):
            return {number: ends[start.lower() == "latest"] for number, ends in bounds.items()}
        if "=" in start:
            return _given_offsets(start.replace(" ", ""), bounds)
        try:
            time = datetime.fromisoformat(start)
        except ValueError:
            raise GroundswellError(
                f"--kafka-start takes earliest, latest, a time such as 2024-03-01T18:00, or offsets"
                f" such as 0=120,1=95, not {start!r}"
            ) from None
        seconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        return {number: reader.offset_at(number, seconds) for number in bounds}


def _given_offsets(text: str, bounds: dict[int, tuple[int, int]]) -> dict[int, int]:
    pairs = [re.fullmatch(r"(\d+)=(\d+)", pair) for pair in text.split(",")]
    offsets = {int(pair[1]): int(pair[2]) for pair in pairs if pair}
    if len(offsets) != len(pairs) or offsets.keys() != bounds.keys():
        raise GroundswellError(f"--kafka-start needs PARTITION=OFFSET once for each of {sorted(bounds)}")
    for number, (low, high) in bounds.items():
        if not low <= offsets[number] <= high:
            raise GroundswellError(f"partition {number} has offsets {low} to {high}, not {offsets[number]}")
    return offsets


def inheritance(
    result: Path, settings: Settings, options: ReadOptions
) -> tuple[list[Named], int | None, float | None]:
    """A backfill's snapshot and open posts, its last closed hour and its clustering threshold."""
    with open_writer(result) as writer:
        if writer.spool.waiting:
            raise GroundswellError(f"the backfill in {result} is unfinished: run its command again first")
        check_unchanged(result, writer.fixed, fixed_settings(settings, options))
        return writer.carried, writer.closed_hour, writer.settings.threshold
