from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from groundswell.models.bags import ENTRY, Bags, pool, positions


def bags(rows):
    entries = np.array([(key, weight, 1) for row in rows for key, weight in row.items()], ENTRY)
    return Bags(np.cumsum([0, *map(len, rows)]), entries)


def as_dicts(found):
    rows = (found.rows(row, row + 1).entries for row in range(len(found.offsets) - 1))
    return [dict(zip(row["key"].tolist(), row["weight"].tolist(), strict=True)) for row in rows]


@pytest.mark.parametrize("seed", range(20))
def test_pool_agrees_with_counters(seed):
    rng = np.random.default_rng(seed)
    keys = rng.integers(-(2**62), 2**62, 30)
    rows = [
        {int(key): float(rng.integers(1, 10**5)) for key in rng.choice(keys, rng.integers(12))}
        for _ in range(40)
    ]
    groups, width = rng.integers(-1, 15, len(rows)), int(rng.integers(1, 20))
    expected = [Counter() for _ in range(15)]
    for row, group in zip(rows, groups, strict=True):
        if group >= 0:
            expected[group].update(row)
    found = pool(bags(rows[:25]), bags(rows[25:]), groups, 15, width)
    assert as_dicts(found) == [dict(counter.most_common(width)) for counter in expected]


def test_positions():
    assert positions(np.array([7, -3, 7, 9, 5]), np.array([5, 6, 7, -3])).tolist() == [2, 3, 2, -1, 0]


def test_bags_survive_arrow_even_when_sliced():
    rows = [{1: 2.0}, {}, {3: 4.0, 5: 6.0}]
    column = pa.chunked_array([bags(rows).to_arrow()])
    assert as_dicts(Bags.from_arrow(column[1:])) == rows[1:]
