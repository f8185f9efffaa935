"""Keeps the posts about one topic."""

import functools
from pathlib import Path

import apache_beam as beam

from groundswell.models.topics import Topic, TopicGate
from groundswell.models.topics.topic import read_files
from groundswell.transforms.hourly import GATE_DELAY, Keyed, RunStage
from groundswell.transforms.parts import Part

Files = tuple[tuple[str, bytes], ...]


class KeepTopic(beam.PTransform):
    """From parts of "posts" to the relevant "posts", "counts" of the rest, "seed_changes" and "images".

    Args:
        topic: A shipped topic's name, or a folder. It is read now and travels with the pipeline.
        streaming: As for RunStage.
        snapshots: As for RunStage.
    """

    def __init__(
        self, topic: str | Path, *, streaming: bool = False, snapshots: beam.PCollection | None = None
    ) -> None:
        super().__init__()
        files = tuple(read_files(topic).items())
        _parse(files)  # a fault in the settings shows before the job starts
        make_gate = functools.partial(_make_gate, files)
        self._stage = RunStage("topic", make_gate, GATE_DELAY, streaming=streaming, snapshots=snapshots)

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        # The seeds are shared by the whole stream, so there is one key.
        return parts | "One key" >> beam.Map(_keyed).with_output_types(Keyed) | self._stage


def _keyed(part: Part) -> Keyed:
    return "", part


def _make_gate(files: Files, _key: str) -> TopicGate:
    return TopicGate(_parse(files))


@functools.lru_cache(maxsize=4)
def _parse(files: Files) -> Topic:
    return Topic.from_files(dict(files))
