"""Copies a feed into Kafka, for a cluster to read."""

import json
import logging
from pathlib import Path
from threading import Event

from groundswell.formats.commits import durable, locked
from groundswell.formats.errors import GroundswellError
from groundswell.formats.hours import iso
from groundswell.formats.kafka import KafkaFeed, KafkaTopic
from groundswell.formats.store import PRIVATE
from groundswell.runners.live.sources import Feed

LOGGER = logging.getLogger("groundswell.live")
GAPS = "gaps.jsonl"


def relay(feed: Feed, topic: KafkaTopic, folder: Path, stop: Event) -> None:
    """Keeps the feed's cursor and gaps in the folder. A kill may repeat the last batch, but loses none."""
    if feed.kind == "folder":
        raise GroundswellError("--to-kafka takes a stream or standard input, not a folder")
    saved = folder / PRIVATE / f"{feed.kind}-cursor.json"
    with locked(folder), KafkaFeed(topic) as kafka:
        LOGGER.info("Copying %s to %s. Ctrl-C stops.", feed.name, topic)
        for batch in feed.batches(json.loads(saved.read_bytes()) if saved.exists() else None, stop):
            kafka.send(batch.records)
            for start, end, reason in batch.gaps:
                with (folder / GAPS).open("a") as file:
                    print(json.dumps({"start": iso(start), "end": iso(end), "reason": reason}), file=file)
            if batch.cursor is not None:
                with durable(draft := saved.with_suffix(".draft")) as cursor:
                    cursor.write(json.dumps(batch.cursor).encode())
                draft.replace(saved)
