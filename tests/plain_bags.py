"""Bags as lists of dicts."""

import itertools

import numpy as np

from groundswell.models.bags import ENTRY, Bags


def bags(rows):
    entries = np.array([(key, weight, 1) for row in rows for key, weight in row.items()], ENTRY)
    return Bags(np.cumsum([0, *map(len, rows)]), entries)


def as_dicts(found):
    rows = (found.entries[start:stop] for start, stop in itertools.pairwise(found.offsets))
    return [dict(zip(row["key"].tolist(), row["weight"].tolist(), strict=True)) for row in rows]


def random_rows(rng, count, terms=60):
    keys = [key * 0x9E3779B97F4A7C15 % 2**62 for key in range(1, terms)]
    return [{key: rng.uniform(0.5, 2) for key in rng.sample(keys, rng.randint(1, 7))} for _ in range(count)]
