import dataclasses
import random
from datetime import timedelta

import numpy as np
import pytest

from groundswell import ReadOptions
from groundswell.runners.direct import LocalRunner
from groundswell.runners.live import steps
from groundswell.runners.live.journal import Journal
from groundswell.runners.live.preview import Preview
from groundswell.runners.live.receiver import Clock
from groundswell.runners.live.sample import Sample, lots
from groundswell.runners.live.sources import Batch
from groundswell.runners.writer import open_writer
from support import START, START_HOUR, post, stream, table

POSTS = stream(count=600, hours=3)
SECONDS = START_HOUR * 3600


def between(first, last):
    return table([row for row in POSTS if first <= (row["created_at"] - START) / timedelta(hours=1) < last])


def ranked(rows, *unwanted):
    return (
        rows.drop_columns(list(unwanted)).sort_by([("hour", "ascending"), ("rank", "ascending")]).to_pylist()
    )


def test_a_step_is_what_the_graph_makes_of_the_posts_so_far(tmp_path, settings):
    with open_writer(tmp_path, dataclasses.replace(settings, shards=2), ReadOptions()) as writer:
        writer.commit(writer.run(writer.receive([("posts", between(0, 1.5))])))
        expected = writer.run([between(1.5, 2.5)]).table("candidates", provisional=True)

        journal = Journal(tmp_path)
        journal.add("posts", between(1.5, 3))
        live = steps.LiveSteps(journal, writer.settings)
        live.continue_from(writer.carried, writer.closed_hour)
        live.rank(SECONDS + 8400)
        step = live.rank(SECONDS + 9000)
    assert len(expected) > 5
    assert ranked(step.candidates, "as_of", "sample_share") == ranked(expected)


def test_steps_end_in_the_hourly_ranking_and_change_no_other_table(settings):
    plain = LocalRunner()(settings, [("posts", table(POSTS))])
    parts = steps.with_steps(lambda *_: list(plain), 1200)(settings, [("posts", table(POSTS))])
    assert parts[: len(plain)] == plain
    closed, still_open = (part.table for part in parts[len(plain) :])
    assert [part.provisional for part in parts[len(plain) :]] == [False, True]
    minutes = {(time - START) / timedelta(minutes=1) for time in closed["as_of"].to_pylist()}
    assert minutes == {20, 40, 60, 80, 100, 120}
    (last_hour,) = (part.table for part in plain if part.name == "events" and part.provisional)
    at_its_end = still_open.filter(np.array(still_open["as_of"].to_pylist()) == START + timedelta(hours=3))
    assert ranked(at_its_end, "as_of", "sample_share") == ranked(last_hour)


def test_a_sample_is_the_same_in_any_order_and_grouping():
    posts = [post(number, 0, "text") for number in range(5000)]
    expected = {posts[at]["id"] for at in np.argsort(lots(table(posts)))[:400]}
    random.Random(0).shuffle(posts)
    pieces = [table(posts[at : at + 333]) for at in range(0, 5000, 333)]
    sample = Sample(pieces[0]).joined_by(pieces[1:], 400)
    assert set(sample.posts["id"].to_pylist()) == expected
    assert sample.share == pytest.approx(400 / 5000, rel=0.15)


def test_a_sampled_step_estimates_sizes_and_says_so(settings):
    stories = ["volcano erupts near the island", "keeper saves the final penalty"]
    posts = [post(n, 0.5, stories[n % 4 == 0], author=f"a{n % 3}", language="en") for n in range(8000)]
    sample = Sample(table(posts)).at_most(1000)
    events = Preview(settings, ()).rank(sample, SECONDS + 3600).events
    assert events["size"].to_pylist() == pytest.approx([6000, 2000], rel=0.15)
    assert events["authors"].to_pylist() == [3, 3]
    assert events["sample_share"].to_pylist() == pytest.approx([1 / 8] * 2, rel=0.15)


def told(*batches, now=1000):
    clock = Clock()
    for times, batch in batches:
        clock.observe(np.array(times, float), batch, now)
    return clock.time


def test_odd_dates_do_not_move_the_clock():
    assert told(*[([time], Batch()) for time in (10, 900, 11, 12, 901, 13, 14, 902, 15, 16, 17)]) == 15
    assert told(([10, 11, 12, 5000, 5001, 5002], Batch())) == 10


def test_the_clock_waits_for_a_backlog_in_any_order():
    backlog = [([500, 501, 502], Batch(is_behind=True)), ([1, 2, 3], Batch(is_behind=True))]
    assert told(*backlog) is None
    assert told(*backlog, ([], Batch())) == 500


def test_a_feed_that_tells_the_time_moves_the_clock_without_posts():
    assert told(([], Batch(until=700))) == 700
