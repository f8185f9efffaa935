"""When hours close. tests/flink shows the same rules on a real broker."""

import numpy as np

from groundswell.models.cursor import OVER_THE_LIMIT, Cursor, Limits, Partition
from support import START_HOUR, post, table

LIMITS = Limits(lateness=600, idle=60, max_hour=3)


def partition(*hours, arrival=1e6):
    found = Partition(offset=len(hours))
    for hour in hours:
        found.observe(np.array([(START_HOUR + hour) * 3600]), np.array([(START_HOUR + arrival) * 3600]))
    return found


def closed(*partitions, idle=()):
    decision = Cursor(dict(enumerate(partitions))).decide(idle, LIMITS)
    return decision and decision.closed - START_HOUR


def test_an_hour_closes_once_the_lateness_has_passed():
    assert closed(partition(*[5.16] * 9)) == 3
    assert closed(partition(*[5.17] * 9)) == 4


def test_the_slowest_partition_governs_unless_it_is_idle():
    fast, slow, empty = partition(*[8.5] * 9), partition(*[2.5] * 9), partition()
    assert closed(fast, slow) == 1
    assert closed(fast, slow, idle={1}) == closed(fast, slow, idle={0, 1}) == 7
    assert closed(fast, empty) is None
    assert closed(fast, empty, idle={1}) == 7


def test_a_partition_far_ahead_waits():
    cursor = Cursor({0: partition(*[8.5] * 9), 1: partition(*[2.5] * 9), 2: partition(*[3.2] * 9)})
    assert cursor.ahead(idle=()) == {0}
    assert cursor.ahead(idle={1, 2}) == set()


def test_wrong_dates_move_no_clock():
    assert closed(partition(9000, 9000)) is None
    assert closed(partition(*[2.5] * 9, *[9000] * 4)) == 1
    assert closed(partition(*[9000] * 50, arrival=2.5)) == 1
    assert closed(partition(*[2.5] * 9, *[-9000] * 50)) == 1


def test_late_and_excess_posts_are_accounted_for():
    cursor = Cursor({0: partition(*[2.5] * 9)})
    cursor.follow(cursor.decide((), LIMITS), remember=2)
    assert cursor.decide((), LIMITS) is None
    first = dict(cursor.admit(table([post("old", 1.9, "a"), *(post(n, 2.1, "a") for n in range(3))])))
    assert first["late"]["id"].to_pylist() == ["old"]
    assert len(first["posts"]) == 3

    cursor.follow(cursor.decide((), LIMITS), remember=2)
    second = dict(cursor.admit(table([post("excess", 2.2, "a"), post("next", 3.1, "a")])))
    assert second["counts"].to_pylist() == [{"outcome": "filtered", "reason": OVER_THE_LIMIT, "count": 1}]
    assert second["posts"]["id"].to_pylist() == ["next"]
