"""Seeded properties, against the standard library's writers."""

import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from groundswell.formats.errors import GroundswellError

FRAGMENTS = [
    '"',
    '""',
    ",",
    ";",
    "\t",
    "\n",
    "\n\n",
    "\\",
    "{",
    "}",
    "[",
    " ",
    "&amp;",
    "é",
    "🌊",
    "=1",
    "word",
]


def random_posts(seed, count):
    chance = random.Random(seed)
    start = datetime(2020, 1, 1, tzinfo=UTC)
    return [
        {
            "id": str(chance.getrandbits(62)),
            "created_at": (start + timedelta(microseconds=chance.getrandbits(45))).isoformat(),
            "text": "".join(
                [*chance.choices(FRAGMENTS, k=chance.randrange(30)), "x", chance.choice(FRAGMENTS)]
            ),
            "author": chance.choice([None, "ann", "12"]),
            "reply_to_id": chance.choice([None, "7"]),
            "label": chance.choice([None, "a", "b"]),
        }
        for _ in range(count)
    ]


def as_csv(posts, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, posts[0], **dialect)
    writer.writeheader()
    writer.writerows(posts)
    return text.getvalue()


@pytest.mark.parametrize("seed", range(8))
def test_every_format_gives_the_posts_that_were_written(load, load_file, seed):
    posts = random_posts(seed, 60)
    parquet = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(posts), parquet, row_group_size=7)
    expected = load(pa.Table.from_pylist(posts), keep=["label"])
    assert expected["text"] == [post["text"].strip().replace("&amp;", "&") for post in posts]
    assert expected["created_at"] == [datetime.fromisoformat(post["created_at"]) for post in posts]
    saved = [posts, json.dumps(posts, indent=seed % 3 or None), parquet.getvalue()]
    saved += [as_csv(posts, delimiter=separator, quoting=seed % 2) for separator in ",;\t|"]
    for content in saved:
        assert load_file(content, keep=["label"], piece_bytes=5000).content == expected.content


@pytest.mark.parametrize("seed", range(2))
def test_splitting_a_file_changes_nothing(load_file, seed):
    posts = random_posts(seed, 9000)
    for content in (as_csv(posts), posts):
        whole, split = load_file(content), load_file(content, piece_bytes=60_001 + seed)
        assert len(whole.posts) == len(posts)
        assert len(split.pieces) > 5
        assert split.posts.equals(whole.posts)


@pytest.mark.parametrize("seed", range(25))
def test_every_line_of_a_corrupted_file_is_accounted_for(load_file, seed):
    chance = random.Random(seed)
    lines = [bytearray(json.dumps(post).encode()) for post in random_posts(seed, 40)]
    for line in chance.sample(lines[1:], 12):
        at = chance.randrange(1, len(line))
        line[at : at + chance.randrange(9)] = chance.randbytes(2).replace(b"\n", b"")
    result = load_file(b"\n".join(lines))
    assert sorted(result["position"] + [row["position"] for row in result.rejected]) == list(range(1, 41))
    assert len(result.posts) >= 28


@pytest.mark.parametrize("seed", range(25))
def test_corrupting_some_rows_of_a_csv_file_loses_no_others(load_file, seed):
    chance = random.Random(seed)
    rows = [f"{n},1710504000,text {n}".encode() for n in range(40)]
    spoiled = chance.sample(range(40), 8)
    for n in spoiled:
        at = chance.randrange(len(rows[n]))
        rows[n] = rows[n][:at] + chance.choice([b'x"x', b",", b"\xff", b"\n", b"\r"]) + rows[n][at:]
    result = load_file(b"id,date,text\n" + b"\n".join(rows) + b"\n")
    assert set(result["id"]) >= {str(n) for n in range(40) if n not in spoiled}
    assert len(result.posts) + len(result.rejected) >= 40


@pytest.mark.parametrize("seed", range(40))
def test_noise_gives_no_posts_and_no_crash(load_file, seed):
    chance = random.Random(seed)
    start = chance.choice([b"", b"{", b'[{"', b"date,text\n", b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"BZh91"])
    try:
        assert not load_file(start + chance.randbytes(600)).posts
    except GroundswellError as error:
        assert "input" in str(error)
