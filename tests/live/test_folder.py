import gzip
import json
import os
import random
import threading

import pyarrow.parquet as pq
import pytest

from groundswell.runners.live.sources import growing, open_feed
from support import post, table


def line(number):
    return (
        json.dumps({"id": str(number), "created_at": "2024-05-01T10:00:00Z", "text": f"é {number}"}).encode()
        + b"\n"
    )


@pytest.fixture(autouse=True)
def files_settle_only_when_aged(monkeypatch):
    monkeypatch.setattr(growing, "SETTLE_SECONDS", 3600)
    monkeypatch.setattr(growing, "ABANDON_SECONDS", 7200)


def age(path):
    os.utime(path, (path.stat().st_mtime - 86_400,) * 2)


@pytest.fixture
def look(tmp_path):
    """Reads what is new in the folder. Each look is a fresh start from the last cursor."""
    state = {"cursor": None}

    def new_rows(column="id"):
        found, state["batches"] = [], []
        for batch in open_feed(str(tmp_path), result=tmp_path / "out").batches(
            state["cursor"], threading.Event()
        ):
            state["batches"].append(batch)
            if batch.cursor is None:
                return found
            state["cursor"] = json.loads(json.dumps(batch.cursor))
            assert "rejected" not in dict(batch.tables)
            found += [
                value for name, rows in batch.tables if name == "posts" for value in rows[column].to_pylist()
            ]
        raise AssertionError

    new_rows.state = state
    return new_rows


def csv_row(number):
    text = ['"two\nlines, and ""quotes"""', 'a 5" nail', "plain"][number % 3]
    return f"{number},2024-05-01 10:00,{text}\r\n".encode()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.jsonl", b"".join(map(line, range(30)))),
        ("a.csv", b"id,created_at,text\r\n" + b"".join(map(csv_row, range(30)))),
    ],
    ids=["json", "csv"],
)
def test_a_file_that_grows_by_any_bytes_gives_each_post_once(tmp_path, look, name, data):
    rng, found, at = random.Random(1), [], 0
    while at < len(data):
        with (tmp_path / name).open("ab") as file:
            at += file.write(data[at : at + rng.choice([3, 11, 40, 150])])
        found += look()
    assert found == [str(number) for number in range(30)]


def test_positions_are_line_numbers_and_a_last_line_needs_no_end(tmp_path, look):
    (path := tmp_path / "a.jsonl").write_bytes(line(0) + line(1))
    assert look("position") == [1, 2]
    path.write_bytes(line(0) + line(1) + line(2).strip())
    assert look("position") == [3]
    path.write_bytes(b"".join(map(line, range(4))))
    assert look("position") == [4]


def test_rotation_and_replacement(tmp_path, look):
    (path := tmp_path / "a.jsonl").write_bytes(line(0))
    assert look() == ["0"]
    path.write_bytes(line(0) + line(1))
    path.rename(tmp_path / "a.jsonl.1")
    path.write_bytes(line(2))
    assert sorted(look()) == ["1", "2"]
    path.write_bytes(line(3) + line(4))
    assert look() == ["3", "4"]


def test_whole_files_wait_until_they_settle_and_may_grow(tmp_path, look):
    pq.write_table(table([post("p", 0, "text")]), tmp_path / "b.parquet")
    (packed := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(line(0)))
    assert look() == []
    assert look.state["batches"][-1].is_behind
    age(packed), age(tmp_path / "b.parquet")
    assert look() == ["0", "p"]
    with packed.open("ab") as file:
        file.write(gzip.compress(line(1) + b'{"delete": {"status": {"id_str": "0"}}}\n'))
    age(packed)
    assert look() == ["1"]
    assert [found for batch in look.state["batches"] for found in batch.deletions] == [("id", "0")]
    assert look() == []


def test_a_bad_file_is_named_and_the_result_is_not_input(tmp_path, look, caplog):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "x.jsonl").write_bytes(line(9))
    (tmp_path / "a.csv").write_text("id,created_at,text\n1,01/02/2024 10:00,hello\n")
    (tmp_path / "b.jsonl").write_bytes(line(2))
    assert look() == ["2"]
    assert "a.csv is passed over" in caplog.text and "--day-first" in caplog.text
