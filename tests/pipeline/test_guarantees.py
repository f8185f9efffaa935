"""The guarantees of docs/architecture.md, on the whole graph."""

import random
from collections import defaultdict
from datetime import timedelta

import pytest
from apache_beam.testing import test_stream
from apache_beam.utils.timestamp import Timestamp

from groundswell import DetectEvents, Part, Settings
from groundswell.transforms.hourly import RANK_DELAY
from support import START, collect, outcomes, post, rows, run_batch, stream, table

TABLES = ("posts", "candidates", "events", "merges")
POSTS = stream(hours=8)
SETTINGS = Settings(shards=2)


@pytest.fixture(scope="module")
def whole():
    parts = run_batch([POSTS], SETTINGS)
    assert all(rows(parts, name) for name in ("posts", "candidates", "merges"))
    return parts


def before(hour):
    return START + timedelta(hours=hour)


def assert_same_tables(parts, expected):
    for name in TABLES:
        assert rows(parts, name) == rows(expected, name), name


def test_order_batching_and_duplicates_change_nothing(whole):
    shuffled = POSTS + POSTS[:100]
    random.Random(1).shuffle(shuffled)
    parts = run_batch([shuffled[start::7] for start in range(7)], SETTINGS)
    assert_same_tables(parts, whole)
    assert outcomes(parts) == {"accepted": len(POSTS), "duplicates": 100}


def test_an_hour_depends_on_nothing_after_it(whole):
    parts = run_batch([[post for post in POSTS if post["created_at"] < before(5)]], SETTINGS)
    for name in TABLES:
        time = "created_at" if name == "posts" else "hour"
        assert rows(parts, name) == [row for row in rows(whole, name) if row[time] < before(5)]


def test_resuming_inside_an_hour_equals_one_run(whole):
    final, carried = [], None
    for start, stop in ((0, 3.5), (3.5, 3.8), (3.8, 6), (6, 99)):
        batch = [post for post in POSTS if before(start) <= post["created_at"] < before(stop)]
        parts = run_batch([batch], SETTINGS, carried)
        carried = [part for part in parts if part.name in ("snapshot", "open posts")]
        final += [part for part in parts if not part.provisional or stop == 99]
    assert_same_tables(final, whole)
    assert outcomes(final) == {"accepted": len(POSTS)}


def test_a_post_from_before_the_snapshot_is_kept_as_late(whole):
    carried = [part for part in whole if part.name in ("snapshot", "open posts")]
    parts = run_batch([[post("old", 2.5, "too late")]], SETTINGS, carried)
    assert [row["id"] for row in rows(parts, "late")] == ["old"]


def test_a_stream_with_disorder_and_late_posts_agrees_with_batch(whole):
    rng = random.Random(2)
    arrivals = defaultdict(list)  # by half hour; a post is up to an hour behind, and so is the watermark
    for one in POSTS:
        arrivals[int((one["created_at"] - START) / timedelta(minutes=30)) + rng.randrange(3)].append(one)
    arrivals[14].append(post("late", 1.5, "this hour has closed"))
    arrivals[24].append(post("late in a lull", 9.5, "and so has this empty one"))
    source = test_stream.TestStream().with_output_types(Part)
    for step in range(25):
        # This runner does not hold the watermark for timers, as Flink does, so pass the stages one by one.
        for delay in range(1, RANK_DELAY + 2, 10) if step % 2 == 0 else [0]:
            source.advance_watermark_to(
                Timestamp.from_utc_datetime(before(step / 2 - 1) + timedelta(milliseconds=delay))
            )
        if arrivals[step]:
            source.add_elements([Part("posts", table(arrivals[step]))])
    source.advance_watermark_to_infinity()

    parts = collect(
        lambda pipeline: pipeline | source | DetectEvents(SETTINGS, streaming=True), streaming=True
    )
    assert_same_tables(parts, whole)
    assert {row["id"] for row in rows(parts, "late")} == {"late", "late in a lull"}
    assert outcomes(parts) == {"accepted": len(POSTS), "late": 2}


def test_ids_are_stable_and_the_elder_survives_a_merge(whole):
    first_post = {}
    for row in sorted(rows(whole, "posts"), key=lambda row: (row["created_at"], row["id"])):
        first_post.setdefault(row["cluster_id_then"], (row["created_at"], row["id"]))
    merges = rows(whole, "merges")
    assert all(first_post[merge["surviving_id"]] < first_post[merge["old_id"]] for merge in merges)
    ended = {merge["old_id"]: merge["hour"] for merge in merges}
    hours = defaultdict(list)
    for row in rows(whole, "candidates"):
        assert row["hour"] < ended.get(row["cluster_id_then"], before(99))
        hours[row["cluster_id_then"]].append(row["hour"])
    assert max(map(len, hours.values())) >= 5


def test_only_clusters_that_grew_are_ranked_and_their_sizes_are_true(whole):
    posts, merges = rows(whole, "posts"), rows(whole, "merges")
    for row in rows(whole, "candidates"):
        ids = {row["cluster_id_then"]}
        for merge in sorted(merges, key=lambda merge: merge["hour"], reverse=True):
            if merge["hour"] <= row["hour"] and merge["surviving_id"] in ids:
                ids.add(merge["old_id"])
        end = row["hour"] + timedelta(hours=1)
        members = [one for one in posts if one["cluster_id_then"] in ids and one["created_at"] < end]
        new = [one for one in members if one["created_at"] >= row["hour"]]
        assert (row["size"], row["growth"]) == (len(members), len(new))
        assert row["authors"] == len({one["author"] for one in members})
        assert row["headline"] in {one["text"] for one in new}
