import gzip
import json
import subprocess
import sys

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to

import groundswell
from groundswell.cli import main
from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import check_readable
from groundswell.formats.schema import COUNTS, counted
from groundswell.transforms.read import ReadPosts

POSTS = "When;Tweet\n15/03/2024 13:00;first \x1b[31m\n16/03/2024 13:00;second\nsoon;third\n"


def test_inspect_shows_the_format_mapping_span_and_posts(tmp_path, capsys):
    (tmp_path / "posts.csv").write_text(POSTS)
    flags = ["--column", "time=when", "--timezone", "Europe/Paris"]
    assert main(["inspect", str(tmp_path / "posts.csv"), *flags]) == 0
    shown = capsys.readouterr().out
    assert "\x1b" not in shown
    for expected in [
        "Format CSV",
        "text Tweet created_at When",
        "Posts 2 Time span 2024-03-15 12:00:00 to 2024-03-16 12:00:00 UTC",
        "Rejected 1: the time cannot be read",
        "posts.csv:4: soon;third",
        "second",
    ]:
        assert expected in " ".join(shown.split())


def test_inspect_reads_standard_input_without_importing_beam():
    program = "import sys; from groundswell.cli import main; main(); print('apache_beam' in sys.modules)"
    command = [sys.executable, "-c", program, "inspect", "-", "--column", "created_at=When"]
    shown = subprocess.run(
        command, input=gzip.compress(POSTS.encode()), capture_output=True, check=True
    ).stdout
    assert b"standard input:4" in shown
    assert shown.endswith(b"second\nFalse\n")


@pytest.mark.parametrize(
    ("rows", "accepted", "message"),
    [
        ([("rejected", 30, "a"), ("rejected", 25, "b"), ("rejected", 10, "b")], 100, "65 of 165 .* in 35: b"),
        ([("rejected", 1, "a")], 0, "1 of 1"),
        ([("filtered", 9, "the post is not public")], 0, "no posts.*not public"),
        ([], 0, "empty"),
        ([("rejected", 1, "a"), ("notices", 500, "delete")], 2, None),
        ([("rejected", 30, "a"), ("duplicates", 100, "")], 100, None),
    ],
)
def test_the_verdict_on_a_run(rows, accepted, message):
    counts = pa.concat_tables([COUNTS.empty_table(), *(counted(*row) for row in rows)])
    if message is None:
        assert check_readable(counts, accepted) is None
    else:
        with pytest.raises(GroundswellError, match=message):
            check_readable(counts, accepted)


def test_topic_score_says_nothing_of_times(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("id,text\n1294030000000000001,pizza for lunch\n")
    assert main(["topic", "score", "food", str(tmp_path / "a.csv"), "--to", str(tmp_path / "b.csv")]) == 0
    assert capsys.readouterr().err == ""


def test_read_posts_in_a_pipeline(tmp_path):
    (tmp_path / "a.csv").write_text("date,text\n1710504000,a\n1710504000,b\nsoon,c\n")
    frame = pa.table({"date": [1710504000], "text": ["d"]})
    with beam.Pipeline("FnApiRunner") as pipeline:
        parts = pipeline | ReadPosts([tmp_path / "a.csv", frame])
        sizes = parts | beam.Map(lambda part: (part.name, len(part.table)))
        assert_that(sizes, equal_to([("posts", 2), ("posts", 1), ("rejected", 1), ("counts", 1)]))


def test_detect_counts_a_post_in_two_overlapping_files_once(tmp_path):
    posts = [{"id": n, "date": 1710504000 + n, "text": "flood in the town #storm"} for n in range(30)]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, posts[:20])))
    (tmp_path / "b.csv").write_text(
        "id,date,text\n" + "".join("{id},{date},{text}\n".format(**p) for p in posts[10:])
    )
    result = groundswell.detect([tmp_path / "a.jsonl", tmp_path / "b.csv"], out=tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["read"], summary["accepted"], summary["duplicates"]) == (40, 30, 10)
    assert result.table("hashtags")["posts"].to_pylist() == [30]
    assert result.table("candidates")["size"].to_pylist() == [30]
