"""Spots the terms by which an archive was collected, which would otherwise glue all its stories into one.

They are in much of the stream hour after hour. A big event can fill the stream too, but only for a while.
"""

from collections.abc import Iterator

import numpy as np

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.bags import number
from groundswell.models.kernels import kernel

SHARE = 0.2  # of posts, given long evidence
DOUBT = 0.5  # a single hour must show this much more; it shrinks with the root of the hours
RAMP = 0.15  # the further share that removes all doubt
KEPT_PER_HOUR = 0.97
FULL_HOUR_POSTS = 50  # an hour with fewer is less evidence


class QueryTerms:
    """The most used terms' shares of posts, as a decaying mean over hours."""

    def __init__(self) -> None:
        self._sums: dict[int, float] = {}
        self._hours = 0.0
        self._last_hour = 0

    def watch(self, hour: int, entries: Array, posts: int) -> None:
        """Takes the term entries of an hour's posts."""
        kept, weight = KEPT_PER_HOUR ** max(hour - self._last_hour, 0), min(posts / FULL_HOUR_POSTS, 1)
        self._last_hour, self._hours = hour, self._hours * kept + weight
        least = self._hours * SHARE / 10
        self._sums = {key: share * kept for key, share in self._sums.items() if share * kept > least}
        keys, counts = _most_used(entries, max(posts * SHARE / 2, 2.0))
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
            self._sums[key] = self._sums.get(key, 0) + weight * count / posts

    def found(self) -> Iterator[tuple[int, float]]:
        """Each suspected term, with a certainty up to 1."""
        for key, summed in self._sums.items():
            excess = summed / self._hours - SHARE - DOUBT / self._hours**0.5
            if excess > 0:
                yield key, min(excess / RAMP, 1) ** 4

    def save(self) -> Arrays:
        return {
            "query_hours": np.array([self._hours, self._last_hour]),
            "query_keys": np.array(list(self._sums), np.int64),
            "query_sums": np.array(list(self._sums.values())),
        }

    def load(self, arrays: Arrays) -> None:
        self._hours, self._last_hour = float(arrays["query_hours"][0]), int(arrays["query_hours"][1])
        self._sums = dict(zip(arrays["query_keys"].tolist(), arrays["query_sums"].tolist(), strict=True))


@kernel
def _most_used(entries: Array, least: float) -> tuple[Array, Array]:
    keys = entries["key"].copy()
    _, _, numbers = number(keys)
    counts = np.zeros(len(keys), np.int64)
    for at, term in enumerate(numbers):
        keys[term] = entries[at].key
        counts[term] += entries[at].posts
    used = np.flatnonzero(counts >= least)
    return keys[used], counts[used]
