"""Addresses, messages, and the streaming graph as it is submitted."""

import json
import random

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions

from groundswell import GroundswellError, ReadOptions, Settings
from groundswell.formats.kafka import KafkaTopic, read_messages
from groundswell.models.cursor import Cursor, Limits
from groundswell.pipelines.stream import stream_events
from groundswell.transforms.folder import SharedFolder


@pytest.mark.parametrize("address", ["kafka://host:9092", "host:9092/posts", "kafka://me:hunter2@host/posts"])
def test_a_wrong_address_is_refused_and_no_password_is_repeated(address):
    with pytest.raises(GroundswellError, match="Kafka") as raised:
        KafkaTopic.parse(address)
    assert "hunter2" not in str(raised.value)


def test_every_damaged_message_has_one_outcome_and_keeps_its_offset():
    rng, values = random.Random(0), []
    for number in range(400):
        value = bytearray(json.dumps({"id": number, "created_at": "2024-05-01T10:00", "text": "hi"}).encode())
        if number % 2:
            value[rng.randrange(len(value))] = rng.randrange(256)
        values.append(bytes(value) if number % 50 else None)
    tables = list(read_messages(values, range(1000, 1800, 2), "posts/0", ReadOptions()))

    rows = {
        name: [row for n, table in tables if n == name for row in table.to_pylist()] for name, _ in tables
    }
    assert len(rows["posts"]) + sum(row["count"] for row in rows["counts"]) == 400
    places = sorted(row["position"] for row in rows["posts"] + rows["rejected"])
    assert places == [1000 + 2 * number for number in range(400) if number % 50]


def test_labels_do_not_depend_on_line_numbers_as_savepoints_rely_on_them(tmp_path):
    pipeline = beam.Pipeline(options=PipelineOptions([], streaming=True))
    stream_events(
        pipeline,
        source=KafkaTopic("127.0.0.1:9092", "posts"),
        start=Cursor({}),
        folder=SharedFolder(str(tmp_path)),
        results=None,
        limits=Limits(),
        settings=Settings(topic="food"),
        options=ReadOptions(),
    )
    assert "DetectEvents/AcceptPosts/intake/Advance" in pipeline.applied_labels
    assert not [label for label in pipeline.applied_labels if "lambda" in label]
