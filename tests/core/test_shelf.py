import random
from collections import Counter

import numpy as np
import pytest

from groundswell.models.clustering.assign import FRAGMENT
from groundswell.models.clustering.expiry import deadlines_of, evict
from groundswell.models.clustering.shelf import GONE, SPARE_ENTRIES, grow, living, look_up, shelve, take
from plain_bags import as_dicts, bags, random_rows


@pytest.mark.parametrize("seed", range(3))
def test_the_shelf_agrees_with_a_dict_of_counters(seed):
    rng, limit = random.Random(seed), 9
    shelf, plain, unborn, written = shelve(bags([]), np.full(9000, GONE)), {}, iter(range(9000)), 0
    for hour in range(150):
        plain = {owner: bag for owner, bag in plain.items() if shelf.deadlines[owner] >= hour}
        owners = [*rng.sample(list(plain), len(plain) // 4), *(next(unborn) for _ in range(50))]
        additions = [{key: rng.randint(1, 9) for key in row} for row in random_rows(rng, len(owners), 400)]
        for owner, row in zip(owners, additions, strict=True):
            plain[owner] = plain.pop(owner, Counter()) + Counter(row)
            shelf.deadlines[owner], written = hour + rng.randrange(6), written + len(plain[owner])
        shelf = grow(shelf, np.array(owners), bags(additions), np.arange(len(owners)), 999, hour)
        assert living(shelf, hour).tolist() == list(plain)
        assert as_dicts(take(shelf, living(shelf, hour))) == list(plain.values())

        keys = list({key for row in additions[:5] for key in row} | {12345})
        shelf, (starts, ends, found) = look_up(shelf, np.array(keys), np.ones(len(keys), int), limit, hour)
        for term, key in enumerate(keys):
            expected = [(owner, bag[key]) for owner, bag in plain.items() if key in bag][-limit:]
            assert found[starts[term] : ends[term]].tolist() == expected
            assert starts[term + 1] - starts[term] == min(len(expected) + 1, limit)
    assert written > SPARE_ENTRIES > shelf.filled / 2  # so the shelf has been cleared of old copies


def test_expiry_and_the_limit():
    records = np.zeros(6, FRAGMENT)
    records["size"], records["last_hour"] = [1, 1, 5, 5, 9, 2], [88, 89, 52, 53, 100, 100]
    shelf = shelve(bags([{8: 1}] * 6), deadlines_of(records, 0))
    assert living(shelf, 101).tolist() == [1, 3, 4, 5]
    evict(shelf, 100, 3)
    assert living(shelf, 101).tolist() == [3, 4, 5]
