"""What a stream's folder keeps of its first start."""

import pytest

from groundswell import GroundswellError, ReadOptions, Settings, detect
from groundswell.formats.kafka import KafkaTopic
from groundswell.models.cursor import Cursor, Partition
from groundswell.pipelines.stream import INHERITED
from groundswell.runners.flink import record
from groundswell.transforms.folder import SharedFolder, read_part
from support import START_HOUR, stream, table

SOURCE = KafkaTopic("127.0.0.1:9092", "posts")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "start_offsets", lambda *_: {0: 7, 1: 0})
    return SharedFolder(str(tmp_path / "stream"))


def test_a_later_job_begins_alike_and_cannot_change_what_is_fixed(folder):
    assert record.read_record(folder) is None
    first = record.begin_record(folder, SOURCE, Settings(shards=2), ReadOptions(), "latest", None)
    found = record.read_record(folder)
    assert (found.name, found.threshold) == (first.name, first.threshold)
    assert found.start == first.start == Cursor({0: Partition(7), 1: Partition(0)})

    record.check_record(found, folder, SOURCE, Settings(shards=2, top=3), ReadOptions(), None, None)
    for shards, start, named in ((3, None, "--shards"), (2, "earliest", "--kafka-start")):
        with pytest.raises(GroundswellError, match=f"{named} cannot change"):
            record.check_record(found, folder, SOURCE, Settings(shards=shards), ReadOptions(), start, None)


def test_a_backfill_is_continued_only_in_a_new_folder(folder, tmp_path):
    backfill = str(detect(table(stream(count=60, hours=3)), tmp_path / "backfill", progress=False).folder)
    with pytest.raises(GroundswellError, match="is not empty"):
        record.begin_record(SharedFolder(backfill), SOURCE, Settings(), ReadOptions(), None, None)
    record.begin_record(folder, SOURCE, Settings(), ReadOptions(), None, backfill)
    assert record.read_record(folder).start.closed == START_HOUR + 1
    assert {read_part(path).name for path in folder.find(f"{INHERITED}/*")} == {"snapshot", "open posts"}
