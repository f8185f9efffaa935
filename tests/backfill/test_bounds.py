"""--since, --until, --retain, the scratch folder and the disk."""

import gzip
import shutil
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import groundswell
from groundswell import GroundswellError, ReadOptions, Result
from groundswell.formats.export import write_table
from groundswell.formats.reading import plan, read
from groundswell.runners.backfill import Backfill, disk, slices
from groundswell.runners.backfill.inputs import recognise
from groundswell.runners.writer import open_writer

SECOND_DAY = datetime(2024, 5, 2, tzinfo=UTC)


def test_a_warm_up_builds_history_and_emits_nothing(archive, unbroken, tmp_path):
    result = archive.detect(archive.halves, tmp_path, since="2024-05-02")
    for name in ("posts", "candidates", "events", "merges"):
        assert result.table(name).equals(unbroken.table(name, since=SECOND_DAY))
    earlier = len(unbroken.table("posts", until=SECOND_DAY))
    assert result.summary["reasons"] == {"filtered": {"in the warm-up before --since": earlier}}
    assert (result.summary["read"], result.summary["accepted"]) == (1200, 1200 - earlier)


def test_posts_before_the_warm_up_are_filtered(archive, unbroken, tmp_path):
    result = archive.detect(archive.halves, tmp_path, since="2024-05-02", warm_up="6h")
    too_early = len(unbroken.table("posts", until=SECOND_DAY - timedelta(hours=6)))
    assert result.summary["reasons"]["filtered"]["before --since"] == too_early > 0


def test_until_can_move_on(archive, unbroken, tmp_path, assert_same):
    bound = SECOND_DAY + timedelta(minutes=30)
    result = archive.detect(archive.halves, tmp_path, until=bound)
    assert result.table("posts")["id"].equals(unbroken.table("posts", until=bound)["id"])
    assert result.summary["read"] == 1200
    assert_same(archive.detect(archive.halves, tmp_path), unbroken)


def test_retain_drops_old_posts_and_keeps_their_events(archive, unbroken, tmp_path):
    result = archive.detect(archive.halves, tmp_path, retain="24h")
    assert result.table("posts").equals(unbroken.table("posts", since=SECOND_DAY))
    assert result.table("events").equals(unbroken.table("events"))
    assert not result.clusters[["start", "peak", "end", "size"]].isna().any(axis=None)


@pytest.mark.parametrize(
    "given",
    [
        {"since": "yesterday"},
        {"since": "2024-05-02T10:30"},
        {"since": "2024-05-02", "until": "2024-05-01"},
        {"warm_up": "1d"},
        {"retain": "30"},
        {"retain": timedelta(days=-1)},
        {"slice_posts": 0},
    ],
)
def test_senseless_bounds_are_refused(given):
    with pytest.raises(GroundswellError):
        Backfill.of(**given)


def test_times_and_spans_as_users_write_them():
    bounds = Backfill.of(
        since=" 2024-05-02 02:00+02:00", until=SECOND_DAY.date() + timedelta(1), retain="2 Weeks"
    )
    assert (bounds.since, bounds.until, bounds.retain) == (
        SECOND_DAY,
        SECOND_DAY + timedelta(1),
        timedelta(14),
    )


def interrupted(archive, out, monkeypatch, **backfill):
    """A result whose first slice is committed, with the rest in the spool."""
    real, calls = archive.runner, []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(archive, "runner", failing)
        archive.detect(archive.halves, out, slice_posts=450, **backfill)


def test_scratch_holds_the_spool_until_it_is_committed(archive, unbroken, tmp_path, monkeypatch, assert_same):
    scratch = tmp_path / "scratch"
    interrupted(archive, tmp_path / "out", monkeypatch, scratch=scratch)
    assert list(scratch.glob("*/*.arrow"))
    assert_same(archive.detect(archive.halves, tmp_path / "out", slice_posts=450), unbroken)
    assert not list(scratch.iterdir())


def test_a_lost_spool_is_reported(archive, tmp_path, monkeypatch):
    interrupted(archive, tmp_path / "out", monkeypatch, scratch=tmp_path / "scratch")
    shutil.rmtree(tmp_path / "scratch")
    with pytest.raises(GroundswellError, match="are gone"):
        archive.detect(archive.halves, tmp_path / "out")


@pytest.mark.parametrize("is_finished", [False, True])
def test_rewriting_reaches_every_store(archive, tmp_path, monkeypatch, is_finished):
    if is_finished:
        archive.detect(archive.halves, tmp_path)
    else:
        interrupted(archive, tmp_path, monkeypatch)
    by_time = archive.posts.sort_by("created_at")["text"]
    texts = pa.array([by_time[0], by_time[-1]])  # one is stored; the other is open, or still in the spool

    def forget(name, rows):
        kept = rows.filter(pc.invert(pc.is_in(rows["text"], texts))) if "text" in rows.column_names else rows
        return kept if len(kept) < len(rows) else rows

    def is_on_disk(text):
        return any(text.as_py().encode() in path.read_bytes() for path in tmp_path.glob(".state/**/*.arrow"))

    assert is_on_disk(texts[1])
    with open_writer(tmp_path, runner=archive.runner) as writer:
        writer.rewrite(forget)
        writer.commit()
        if is_finished:
            writer.commit(writer.run([]))
    assert not any(map(is_on_disk, texts))
    summary = archive.detect(archive.halves, tmp_path).summary
    assert (summary["read"], summary["accepted"], summary["filtered"]) == (1200, 1199, 1)
    assert len(Result(tmp_path).table("posts")) == 1198


@pytest.mark.parametrize("name", ["posts.parquet", "posts.csv", "posts.jsonl.gz"])
def test_the_disk_estimate_is_near_the_truth(archive, tmp_path, monkeypatch, name):
    monkeypatch.setattr(disk, "SAMPLE_BYTES", 200_000)
    path = tmp_path / name.removesuffix(".gz")
    write_table(pa.concat_tables([archive.posts] * 30), path)
    if name.endswith(".gz"):
        (tmp_path / name).write_bytes(gzip.compress(path.read_bytes(), 1))
    options = ReadOptions()
    pieces = plan(tmp_path / name, options)
    truth = sum(rows.nbytes for piece in pieces for _, rows in read(piece, options))
    assert disk.staged_bytes(recognise(pieces, [], options), options) == pytest.approx(truth, rel=0.2)


def test_too_little_disk_is_refused_before_staging(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "_free", lambda _: 1000)
    with pytest.raises(GroundswellError, match=r"Staging needs about \d+kB.*--scratch"):
        archive.detect(archive.whole, tmp_path)
    assert Result(tmp_path).summary["read"] == 0


def test_an_hour_too_large_for_memory_is_refused_and_stays_staged(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "LEAST_MEMORY", 1e12)
    with pytest.raises(GroundswellError, match=r"hour from 2024-05-0.T..:00 has \d+ posts"):
        groundswell.detect(archive.whole, tmp_path)
    assert Result(tmp_path).summary["waiting"] == 1200
