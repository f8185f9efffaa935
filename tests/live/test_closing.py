"""Committing the journal, and erasing from it and from the result."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from groundswell import ReadOptions, Result
from groundswell.cli import main
from groundswell.formats.schema import REJECTED, counted
from groundswell.formats.store import read_rows
from groundswell.runners.live import closing
from groundswell.runners.live.alerts import Conditions, dry_run
from groundswell.runners.live.closing import Closer, slice_end
from groundswell.runners.live.journal import Journal
from groundswell.runners.live.outbox import raise_alerts, raised
from groundswell.runners.live.steps import LiveSteps
from groundswell.runners.writer import open_writer
from support import START_HOUR, post, stream, table


def test_a_crash_between_commit_and_pruning_repeats_nothing(tmp_path, settings, monkeypatch):
    posts = table(stream(count=300, hours=2))
    with open_writer(tmp_path, settings, ReadOptions()) as writer, monkeypatch.context() as patch:
        closer, journal = Closer(writer, "test", 100), Journal(tmp_path)
        journal.add("posts", posts)
        waiting = journal.waiting()
        patch.setattr(Journal, "prune", lambda *_: None)
        closer.commit(START_HOUR, START_HOUR, 0)
    journal.add("posts", table([post("late", 0, "after its hour")]))
    with open_writer(tmp_path, settings, ReadOptions()) as writer:
        Closer(writer, "test", 100)
    assert journal.waiting() == waiting | {START_HOUR: 1}

    # The hour was also beyond the limit: 100 posts are used, and the others are kept.
    result = Result(tmp_path)
    assert (result.summary["read"], result.summary["accepted"]) == (waiting[START_HOUR], 100)
    kept = [*result.table("posts")["id"].to_pylist(), *result.table("overflow")["id"].to_pylist()]
    assert len(set(kept)) == waiting[START_HOUR] > 100
    assert list(result.summary["sampled_hours"]) == ["2024-05-01T00:00:00Z"]


def test_a_hashtags_verdict_is_given_at_the_end_of_the_day_that_changed_it(tmp_path, settings):
    posts = [post(f"{day}-{n}", 24 * day + 1, "calm #daily") for day in range(60) for n in range(20)]
    posts += [post(f"q{n}", 24 * 50 + 2, "shaking #quake", author=f"a{n}") for n in range(400)]
    with open_writer(tmp_path, settings, ReadOptions()) as writer:
        closer = Closer(writer, "test", 10_000)
        Journal(tmp_path).add("posts", table(posts))
        found = []
        for hour in (24 * 50 - 1, 24 * 58 - 1, 24 * 59 - 1):
            closer.commit(START_HOUR + hour, START_HOUR + hour, 0)
            changes = read_rows(tmp_path, "hashtag_changes", ["hashtag", "kind"])
            found.append(changes.to_pylist() if changes else [])
    quake = [{"hashtag": "quake", "kind": "spike"}]
    assert found == [[], quake, quake]


def test_a_backlog_is_committed_in_slices_of_whole_hours(monkeypatch):
    monkeypatch.setattr(closing, "SLICE_POSTS", 100)
    assert slice_end({1: 60, 3: 40, 4: 1}, 9) == 3
    assert slice_end({1: 500, 2: 1}, 9) == 1
    assert slice_end({1: 5, 7: 500}, 6) == 6


def everything_in(folder):
    """All that a result holds, with its Parquet and Arrow unpacked."""
    journal = Journal(folder)
    tables = [rows for _, rows in journal.tables(journal.entries())]
    tables += [pq.ParquetFile(path).read() for path in folder.rglob("*.parquet")]
    raw = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return (raw.decode(errors="ignore") + str([rows.to_pylist() for rows in tables])).lower()


@pytest.mark.parametrize("whom", [["--author", "@MALLORY"], ["--post", "m0", "m1", "m2", "m3", "late"]])
def test_forgetting_leaves_no_word_of_the_posts_or_their_reposts(tmp_path, settings, capsys, whom):
    def story(hour):
        secret = "zanzibar volcano erupts island ash cloud"
        mine = [post(f"m{hour}", hour + 0.1, secret, author="Mallory", url="https://x/mallory")]
        mine += [post(f"r{hour}", hour + 0.2, f"RT @mallory: {secret}", author="fan")]
        return mine + [
            post(f"{hour}-{n}", hour + 0.3, "volcano erupts island ash", author=f"a{n}") for n in range(3)
        ]

    with open_writer(tmp_path, settings, ReadOptions()) as writer:
        closer, journal = Closer(writer, "test", 1000), Journal(tmp_path)
        journal.add("posts", table([*story(0), *story(1)]))
        journal.add("rejected", pa.table([["f"], [1], ["no time"], ["m3,mallory,zanzibar"]], schema=REJECTED))
        journal.add("counts", counted("rejected", 1, "no time"))
        closer.commit(START_HOUR + 1, START_HOUR, 0)
        journal.add("posts", table([*story(2), post("late", 0, "zanzibar", author="mallory")]))
        steps = LiveSteps(journal, writer.settings)
        steps.continue_from(writer.carried, writer.closed_hour)
        journal.add("provisional", events := steps.rank((START_HOUR + 3) * 3600).events)
        pq.write_table(events, tmp_path / "latest.parquet")
    raise_alerts(journal, dry_run(Result(tmp_path).stored, Conditions(authors=0, warm_up=0)), is_due=True)
    before = Result(tmp_path).table("events").to_pylist()
    assert len(before) == 2
    for shown in (*before, *events.to_pylist(), *raised(tmp_path)):
        assert "zanzibar" in shown["headline"] and "zanzibar" in shown["terms"]

    assert main(["forget", str(tmp_path), *whom]) == 0
    assert "Erased 7 posts" in capsys.readouterr().out
    stored = everything_in(tmp_path)
    assert "zanzibar" not in stored and "x/mallory" not in stored
    for old, new in zip(before, Result(tmp_path).table("events").to_pylist(), strict=True):
        assert (new["headline"], new["size"]) == ("[deleted]", old["size"])
        assert new["terms"] == [term for term in old["terms"] if term not in ("zanzibar", "cloud")]
        assert len(new["term_places"]) == len(new["terms"])
    assert len(journal.without_forgotten(table(story(3)))) == 4
    assert "mallory" not in json.dumps(raised(tmp_path))

    with open_writer(tmp_path) as writer:
        Closer(writer, "test", 1000).commit(START_HOUR + 2, START_HOUR + 2, 0)
    summary = Result(tmp_path).summary
    assert [summary[name] for name in ("read", "accepted", "filtered", "rejected")] == [17, 11, 5, 1]


@pytest.mark.parametrize("more", [[], ["--author", "@"]])
def test_forget_needs_something_to_forget(tmp_path, capsys, more):
    assert main(["forget", str(tmp_path), *more]) == 1
    assert "say what to forget" in capsys.readouterr().err
