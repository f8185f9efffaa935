"""The temporal features of Becker et al., section 4.2: deviation from expected volume, and exponential fit.

Volumes are shares of the hour's posts, and an hour without posts is missing rather than zero. An outage,
or a change in how much of the stream is sampled, therefore does not look like a burst.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, Arrays
from groundswell.formats.schema import hour_starts
from groundswell.models.bags import Bags, between, stack
from groundswell.models.hashing import number, slot_among
from groundswell.models.kernels import inlined, kernel
from groundswell.models.stage import in_order

HISTORY_HOURS = 168  # with posts; the paper calibrates on a week
FIT_HOURS = 72
MIN_FIT_HOURS = 6
SMOOTHING_HOURS = 3
RARE_SHARE = 2e-5  # rarer terms are not remembered, which bounds the history of a dense stream

# For a fixed rate the best exponential has a closed form, so least squares is a search over rates.
RATES = np.concatenate([[0], np.geomspace(0.002, 4, 31)])
CURVES = np.exp(-np.arange(FIT_HOURS)[:, None] * RATES)  # by hours ago and rate


class Trends:
    """The recent hours of one language."""

    def __init__(self) -> None:
        self._hours = self._totals = np.zeros(0, np.int64)
        self._terms = Bags.empty()

    def extend(self, volumes: pa.Table) -> pa.Table:
        """Takes new hours' volumes. Returns what it remembers of them, as the `term_volumes` table."""
        volumes = in_order(volumes, "posts")
        hours, totals = volumes["hour"].to_numpy(), volumes["posts"].to_numpy()
        terms = _without_rare(Bags.from_arrow(volumes["terms"]), totals)
        self._hours, self._totals = (
            np.concatenate([self._hours, hours]),
            np.concatenate([self._totals, totals]),
        )
        self._terms = stack([self._terms, terms])
        offsets = terms.offsets.astype(np.int32)
        columns = {
            "hour": hour_starts(hours),
            "posts": totals,
            "terms": pa.ListArray.from_arrays(offsets, terms.entries["key"]),
            "counts": pa.ListArray.from_arrays(offsets, terms.entries["posts"]),
        }
        return pa.table(columns)

    def measure(self, hours: Array, terms: Array) -> tuple[Array, Array, Array]:
        """Measures each row of terms (0 for none) at the end of its hour, then forgets the oldest hours.

        Returns each term's deviation and fit, and how many earlier hours each row had to go by.
        """
        measured = _measure(self._hours, self._totals, self._terms, hours, terms, CURVES)
        first = max(len(self._hours) - HISTORY_HOURS, 0)
        self._terms = between(self._terms, first, len(self._hours))
        self._hours, self._totals = self._hours[first:], self._totals[first:]
        return measured

    def save(self) -> Arrays:
        return {"history_hours": self._hours, "history_totals": self._totals, **self._terms.save("history")}

    def load(self, arrays: Arrays) -> None:
        self._hours, self._totals = arrays["history_hours"], arrays["history_totals"]
        self._terms = Bags.load(arrays, "history")


def _without_rare(terms: Bags, totals: Array) -> Bags:
    if totals.max() * RARE_SHARE <= 1:
        return terms
    is_kept = terms.entries["posts"] >= np.repeat(totals * RARE_SHARE, np.diff(terms.offsets))
    return Bags(np.concatenate([[0], np.cumsum(is_kept)])[terms.offsets], terms.entries[is_kept])


class _History(NamedTuple):
    """Hours with posts, and some terms' counts: `counts[i]` posts in the hour at place `places[i]`."""

    hours: Array
    posts_before: Array  # each hour, and all of them
    places: Array
    counts: Array


def deviation(counts: Array, totals: Array) -> float:
    """Standard deviations by which a term's share of the last hour exceeds its share of those before.

    Hours weigh by their posts. The variance includes the sampling noise of both shares, so it is never
    zero: a term unseen in a long history scores about its count. Without any history the result is 0.
    """
    history = _one_term(np.arange(len(counts)), counts, totals)
    return _deviation(history, 0, len(history.places), 0, len(counts) - 1)


def best_exponential(hours: Array, counts: Array, totals: Array) -> tuple[float, float, float]:
    """The best rising exponential through a term's smoothed share of the last FIT_HOURS hours.

    Returns R², and the rate and height of `height * exp(-rate * hours_ago)`. R² is 0 for a flat or falling
    share, and with fewer than MIN_FIT_HOURS hours that have posts.
    """
    history, now = _one_term(hours, counts, totals), len(hours) - 1
    first, norms = _fit_window(history.hours, now, CURVES)
    return _fit(history, 0, len(history.places), first, now, CURVES, norms, np.empty(len(RATES)))


def _one_term(hours: Array, counts: Array, totals: Array) -> _History:
    places = np.flatnonzero(counts)
    before = np.concatenate((np.zeros(1), totals)).cumsum()
    return _History(
        hours.astype(np.int64), before, places.astype(np.int32), counts[places].astype(np.float64)
    )


@inlined
def _deviation(history: _History, start: int, stop: int, first: int, now: int) -> float:
    """Of the term whose counts lie between `start` and `stop`, over the hours from `first` to `now`."""
    _, posts_before, places, counts = history
    before, posts = posts_before[now] - posts_before[first], posts_before[now + 1] - posts_before[now]
    seen = squares = latest = 0.0
    for at in range(stop - 1, start - 1, -1):
        if places[at] < first:
            break
        if places[at] == now:
            latest = counts[at]
        else:
            seen += counts[at]
            squares += counts[at] ** 2 / (posts_before[places[at] + 1] - posts_before[places[at]])
    if not before:
        return 0.0
    expected = seen / before
    variance = max(squares / before - expected**2, 0.0)
    noise = max(expected, 1 / posts) / posts + max(expected, 1 / before) / before
    return float((latest / posts - expected) / np.sqrt(variance + noise))


@kernel
def _fit_window(hours: Array, now: int, curves: Array) -> tuple[int, Array]:
    """The place of the first hour to fit, and each curve's sum of squares from there, for all terms."""
    first, norms = now + 1, np.zeros(curves.shape[1])
    while first and hours[now] - hours[first - 1] < FIT_HOURS:
        first -= 1
        ago = hours[now] - hours[first]
        for rate in range(len(norms)):
            norms[rate] += curves[ago, rate] ** 2
    return first, norms


@inlined
def _fit(
    history: _History,
    start: int,
    stop: int,
    first: int,
    now: int,
    curves: Array,
    norms: Array,
    products: Array,
) -> tuple[float, float, float]:
    hours, posts_before, places, counts = history
    products[:] = summed = squares = 0.0
    until = now + 1
    for entry in range(stop - 1, start - 1, -1):
        if places[entry] < first:
            break
        for at in range(places[entry], min(places[entry] + SMOOTHING_HOURS, until)):
            since, count, earlier = max(at + 1 - SMOOTHING_HOURS, first), 0.0, entry
            while earlier >= start and places[earlier] >= since:
                count += counts[earlier]
                earlier -= 1
            share, ago = (
                count / (posts_before[at + 1] - posts_before[since]),
                np.uint64(hours[now] - hours[at]),
            )
            summed, squares = summed + share, squares + share**2
            for rate in range(len(RATES)):
                products[rate] += share * curves[ago, rate]
        until = places[entry]
    points = now + 1 - first
    spread = squares - summed**2 / points
    if points < MIN_FIT_HOURS or spread <= 1e-9 * squares:
        return 0.0, 0.0, 0.0
    best, explained = 0, 0.0
    for rate in range(len(RATES)):
        if products[rate] ** 2 / norms[rate] > explained:
            best, explained = rate, products[rate] ** 2 / norms[rate]
    return max(1 - (squares - explained) / spread, 0.0), RATES[best], products[best] / norms[best]


@kernel
def _measure(
    hours: Array, totals: Array, volumes: Bags, asked_hours: Array, asked: Array, curves: Array
) -> tuple[Array, Array, Array]:
    keys, terms, table = number(asked.ravel())
    starts, places, counts = _by_term(volumes, keys, table)
    history = _History(hours, np.concatenate((np.zeros(1), totals)).cumsum(), places, counts)
    deviations, fits, depths = np.zeros(asked.shape), np.zeros(asked.shape), np.zeros(len(asked), np.int64)
    stops, products = starts[:-1].copy(), np.empty(curves.shape[1])
    query = 0
    for now, hour in enumerate(hours):
        first, (first_fitted, norms) = max(now - HISTORY_HOURS, 0), _fit_window(hours, now, curves)
        while query < len(asked) and asked_hours[query] <= hour:
            for rank in range(asked.shape[1] if asked_hours[query] == hour else 0):
                if asked[query, rank]:
                    term = terms[query * asked.shape[1] + rank]
                    while stops[term] < starts[term + 1] and places[stops[term]] <= now:
                        stops[term] += 1
                    start, stop = starts[term], stops[term]
                    deviations[query, rank] = _deviation(history, start, stop, first, now)
                    fits[query, rank] = _fit(
                        history, start, stop, first_fitted, now, curves, norms, products
                    )[0]
                    depths[query] = now - first
            query += 1
    return deviations, fits, depths


@kernel
def _by_term(volumes: Bags, keys: Array, table: Array) -> tuple[Array, Array, Array]:
    """Offsets of each key's counts, the places of their hours, and the counts. Other terms' come first."""
    offsets, entries = volumes
    terms, starts = np.empty(len(entries), np.int32), np.zeros(len(keys) + 2, np.int64)
    for at, entry in enumerate(entries):
        terms[at] = table[slot_among(table, keys, entry.key)] + 1
        starts[terms[at] + 1] += 1
    starts = starts.cumsum()
    places, counts, ends = np.empty(len(entries), np.int32), np.empty(len(entries)), starts.copy()
    for place in range(len(offsets) - 1):
        for at in range(offsets[place], offsets[place + 1]):
            end = ends[terms[at]]
            places[end], counts[end], ends[terms[at]] = place, entries[at].posts, end + 1
    return starts[1:], places, counts
