"""Spots the terms by which an archive was collected, which would otherwise glue all its stories into one.

They are in much of the stream hour after hour. A big event can fill the stream too, but only for a while.
"""

from typing import NamedTuple

import numpy as np

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.kernels import kernel

SHARE = 0.2  # of posts, given long evidence
DOUBT = 0.5  # a single hour must show this much more; it shrinks with the root of the hours
RAMP = 0.15  # the further share that removes all doubt
KEPT_PER_HOUR = 0.97
FULL_HOUR_POSTS = 50  # an hour with fewer is less evidence


class QueryTerms(NamedTuple):
    """The most used terms' shares of posts, as a decaying mean over hours: `sums / hours`."""

    terms: Array
    sums: Array
    hours: float
    last_hour: int

    @staticmethod
    def empty() -> "QueryTerms":
        return QueryTerms(np.zeros(0, np.int64), np.zeros(0), 0.0, 0)

    @staticmethod
    def load(arrays: Arrays) -> "QueryTerms":
        hours, last_hour = arrays["query_hours"].tolist()
        return QueryTerms(arrays["query_keys"], arrays["query_sums"], hours, int(last_hour))

    def save(self) -> Arrays:
        hours = np.array([self.hours, self.last_hour])
        return {"query_hours": hours, "query_keys": self.terms, "query_sums": self.sums}


@kernel
def watch(query: QueryTerms, hour: int, keys: Array, uses: Array, posts: int) -> QueryTerms:
    """Takes an hour's distinct terms, and how many of its posts use each."""
    kept, weight = KEPT_PER_HOUR ** float(max(hour - query.last_hour, 0)), min(posts / FULL_HOUR_POSTS, 1)
    hours = query.hours * kept + weight
    terms, sums = np.empty(len(query.terms) + len(keys), np.int64), np.empty(len(query.terms) + len(keys))
    count = 0
    for at, term in enumerate(query.terms):
        if query.sums[at] * kept > hours * SHARE / 10:
            terms[count], sums[count] = term, query.sums[at] * kept
            count += 1
    for at, key in enumerate(keys):
        if uses[at] >= max(posts * SHARE / 2, 2.0):
            terms[count], sums[count], place = key, 0.0, 0
            while terms[place] != key:
                place += 1
            sums[place] += weight * uses[at] / posts
            count += place == count
    return QueryTerms(terms[:count], sums[:count], hours, hour)


@kernel
def certainty(summed: float, hours: float) -> float:
    """That a term is of the query, up to 1."""
    return float(min(max(summed / hours - SHARE - DOUBT / np.sqrt(hours), 0.0) / RAMP, 1.0) ** 4)
