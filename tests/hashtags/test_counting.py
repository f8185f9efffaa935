from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from hashtags.streams import MONDAY, day_counts, posts
from hypothesis import given, settings
from hypothesis import strategies as st

from groundswell.formats.errors import GroundswellError
from groundswell.models.hashtags.days import (
    DAY_COUNTS,
    check_time_zone,
    closing_hour,
    count_days,
    to_date,
    to_day,
)
from groundswell.models.hashtags.histograms import MAX_DAYS, Histograms
from groundswell.models.hashtags.history import History


def cells(counts):
    return {(str(to_date(row["day"])), row["hashtag"]): row["posts"] for row in counts.to_pylist()}


def test_a_post_counts_once_for_a_tag_in_any_case_or_form():
    table = posts(
        ("2024-01-01 10:00", ["Café", "CAFE\u0301", "café", "tea"]),
        ("2024-01-01 11:00", ["ＴＥＡ"]),
        ("2024-01-02 00:00", []),
    )
    assert cells(count_days(table, "UTC")) == {
        ("2024-01-01", ""): 2,
        ("2024-01-01", "café"): 1,
        ("2024-01-01", "tea"): 2,
        ("2024-01-02", ""): 1,
    }


def test_posts_without_any_tag_still_count_as_volume():
    assert cells(count_days(posts(("2024-01-01 10:00", [])), "UTC")) == {("2024-01-01", ""): 1}


@pytest.mark.parametrize(
    ("zone", "utc", "local_day"),
    [
        ("America/New_York", "2024-03-10 04:30", "2024-03-09"),
        ("America/New_York", "2024-03-11 04:30", "2024-03-11"),  # the clocks have gone forward
        ("Asia/Kolkata", "2024-01-01 18:29", "2024-01-01"),
        ("Asia/Kolkata", "2024-01-01 18:30", "2024-01-02"),
    ],
)
def test_days_are_local(zone, utc, local_day):
    assert cells(count_days(posts((utc, [])), zone)) == {(local_day, ""): 1}


@pytest.mark.parametrize(("day", "hours"), [("2024-03-10", 23), ("2024-06-01", 24), ("2024-11-03", 25)])
def test_daylight_saving_changes_a_days_length(day, hours):
    day = to_day(date.fromisoformat(day))
    assert closing_hour(day, "America/New_York") - closing_hour(day - 1, "America/New_York") == hours


@pytest.mark.parametrize("name", ["Mars/Olympus", "", "America", "../etc"])
def test_an_unknown_zone_is_named(name):
    with pytest.raises(GroundswellError, match="unknown time zone"):
        check_time_zone(name)


def test_only_tags_with_more_than_five_posts_get_a_histogram():
    daily = Histograms.from_counts(day_counts({"six": np.array([4, 0, 2]), "five": np.array([0, 0, 5])}, 0))
    assert daily.hashtags.to_pylist() == ["six"]
    assert (daily["six"].tolist(), daily.volume.tolist()) == ([4, 0, 2], [4, 0, 7])
    assert (to_date(daily.first_day), to_date(daily.last_day)) == (MONDAY, date(2024, 1, 3))


def test_days_expire_after_five_years():
    history = History()
    history.add(day_counts({"daily": np.ones(MAX_DAYS + 10, int)}, 0))
    assert Histograms.from_counts(history.counts)["daily"].sum() == MAX_DAYS
    assert len(history.counts) == 2 * MAX_DAYS


def test_rare_tags_are_evicted_and_a_used_one_keeps_every_post():
    history = History(max_tags=500)
    for day in range(30):
        tags = ["kept", "", *(f"rare{day}x{n}" for n in range(200))]
        history.add(pa.table([[day] * 202, tags, [2, 202] + [1] * 200], schema=DAY_COUNTS))
        assert len(set(history.counts["hashtag"].to_pylist())) <= 500 + 200 + 1
    assert Histograms.from_counts(history.counts)["kept"].tolist() == [2] * 30


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 6), st.sampled_from("abcdefgé"), st.integers(1, 3)), min_size=1),
    st.integers(1, 5),
)
def test_eviction_does_not_depend_on_batches_or_restarts(rows, step):
    table = pa.table(list(zip(*sorted(rows), strict=True)), schema=DAY_COUNTS)
    whole, pieces = History(max_tags=3), History(max_tags=3)
    whole.add(table)
    for start in range(0, len(table), step):
        saved, pieces = pieces.save(), History(max_tags=3)
        pieces.load(saved)
        pieces.add(table.slice(start, step))
    assert cells(pieces.counts) == cells(whole.counts)
