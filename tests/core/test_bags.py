from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from groundswell.models.bags import Bags, largest, total
from groundswell.models.hashing import number, positions
from plain_bags import as_dicts, bags


@pytest.mark.parametrize("seed", range(20))
def test_totals_agree_with_counters(seed):
    rng = np.random.default_rng(seed)
    keys = rng.integers(-(2**62), 2**62, 30)
    rows = [
        {int(key): float(rng.integers(1, 10**5)) for key in rng.choice(keys, rng.integers(12))}
        for _ in range(40)
    ]
    groups, width = rng.integers(0, 15, len(rows)), int(rng.integers(1, 20))
    expected = [Counter() for _ in range(15)]
    for row, group in zip(rows, groups, strict=True):
        expected[group].update(row)
    found = total(bags(rows), groups, 15, width)
    assert as_dicts(found) == [dict(counter.most_common(width)) for counter in expected]


@pytest.mark.parametrize(("size", "count"), [(0, 3), (5, 9), (50, 7), (5000, 4000)])
def test_the_largest_are_those_of_a_stable_sort(size, count):
    values = np.random.default_rng(size).integers(0, 20, size).astype(float)
    assert largest(values, count).tolist() == sorted(range(size), key=lambda at: -values[at])[:count]


@pytest.mark.parametrize("size", [0, 10, 200_000])
def test_keys_are_numbered_in_order_of_appearance(size):
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(-(2**62), 2**62, size + 1), size)
    distinct, numbers, _ = number(keys)
    assert distinct.tolist() == list(dict.fromkeys(keys.tolist()))
    assert np.array_equal(distinct[numbers], keys)


def test_positions():
    assert positions(np.array([7, -3, 7, 9, 5]), np.array([5, 6, 7, -3])).tolist() == [2, 3, 2, -1, 0]


def test_bags_survive_arrow_even_when_sliced():
    rows = [{1: 2.0}, {}, {3: 4.0, 5: 6.0}]
    column = pa.chunked_array([bags(rows).to_arrow()])
    assert as_dicts(Bags.from_arrow(column[1:])) == rows[1:]
