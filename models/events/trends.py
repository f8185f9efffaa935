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
from groundswell.models.kernels import borrowing, kernel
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


class _Counts(NamedTuple):
    """Some terms' histories, one after another: `posts[i]` in the hour at place `places[i]`."""

    places: Array
    posts: Array


class _Window(NamedTuple):
    """What the terms of one hour share. Rows are places, counted back from that hour.

    Smoothing is linear, so it is done here, once, to the curves instead of to every term.
    """

    curves: Array  # what one post adds to the product of the smoothed shares with each curve
    overlaps: Array  # and two posts, so many places apart, to the shares' sum of squares
    inverse_norms: Array  # of each curve's sum of squares
    products: Array  # room for one term's


def deviation(counts: Array, totals: Array) -> float:
    """Standard deviations by which a term's share of the last hour exceeds its share of those before.

    Hours weigh by their posts. The variance includes the sampling noise of both shares, so it is never
    zero: a term unseen in a long history scores about its count. Without any history the result is 0.
    """
    term, totals = _one_term(counts), totals.astype(np.float64)
    return _deviation(term, 0, len(term.places), 0, len(counts) - 1, 1 / totals, totals[:-1].sum())


def best_exponential(hours: Array, counts: Array, totals: Array) -> tuple[float, float, float]:
    """The best rising exponential through a term's smoothed share of the last FIT_HOURS hours.

    Returns R², and the rate and height of `height * exp(-rate * hours_ago)`. R² is 0 for a flat or falling
    share, and with fewer than MIN_FIT_HOURS hours that have posts.
    """
    term, now = _one_term(counts), len(hours) - 1
    window = _window(hours.astype(np.int64), totals.astype(np.int64), now, CURVES)
    fit = _fit(term, 0, len(term.places), now, window)
    if not fit:
        return 0.0, 0.0, 0.0
    heights = window.products * window.inverse_norms
    best = np.argmax(window.products * heights)
    return fit, float(RATES[best]), float(heights[best])


def _one_term(counts: Array) -> _Counts:
    places = np.flatnonzero(counts)
    return _Counts(places.astype(np.int32), counts[places].astype(np.float32))


@borrowing
def _deviation(
    counts: _Counts, start: int, stop: int, first: int, now: int, per_post: Array, before: float
) -> float:
    """Of the term whose counts lie between `start` and `stop`, against the `before` posts from `first` on."""
    places, posts = counts
    seen = squares = latest = 0.0
    if stop > start and places[stop - 1] == now:
        stop, latest = stop - 1, posts[stop - 1]
    for at in range(stop - 1, start - 1, -1):
        place, count = places[np.uint64(at)], float(posts[np.uint64(at)])
        if place < first:
            break
        seen += count
        squares += count * count * per_post[np.uint64(place)]
    if not before:
        return 0.0
    expected = seen / before
    variance = max(squares / before - expected**2, 0.0)
    noise = max(expected, per_post[now]) * per_post[now] + max(expected, 1 / before) / before
    return float((latest * per_post[now] - expected) / np.sqrt(variance + noise))


@kernel
def _window(hours: Array, totals: Array, now: int, curves: Array) -> _Window:
    points = 1
    while points <= now and hours[now] - hours[now - points] < FIT_HOURS:
        points += 1
    smoothed, overlaps = np.zeros((points, len(RATES))), np.zeros((points, SMOOTHING_HOURS))
    norms = np.zeros(len(RATES))
    for back in range(points):
        ago, reach, posts = hours[now] - hours[now - back], min(back + SMOOTHING_HOURS, points), 0
        for row in range(back, reach):
            posts += totals[now - row]
        share = 1 / posts
        for rate in range(len(RATES)):
            norms[rate] += curves[np.uint64(ago), rate] ** 2
        for row in range(np.uint64(back), np.uint64(reach)):
            for rate in range(len(RATES)):
                smoothed[row, rate] += curves[np.uint64(ago), rate] * share
            for apart in range(row - np.uint64(back) + np.uint64(1)):
                overlaps[row, apart] += share**2 * (2 if apart else 1)
    return _Window(smoothed, overlaps, 1 / norms, np.empty(len(RATES)))


@borrowing
def _fit(counts: _Counts, start: int, stop: int, now: int, window: _Window) -> float:
    """R², leaving the term's products in the window."""
    (places, posts), (curves, overlaps, inverse_norms, products) = counts, window
    for rate in range(len(RATES)):
        products[rate] = 0.0
    squares = explained = 0.0
    for at in range(stop - 1, start - 1, -1):
        back, count = np.uint64(now - places[np.uint64(at)]), float(posts[np.uint64(at)])
        if back >= len(curves):
            break
        for rate in range(len(RATES)):
            products[rate] += count * curves[back, rate]
        beside = 0.0
        for later in range(np.uint64(at), np.uint64(min(at + SMOOTHING_HOURS, stop))):
            apart = places[later] - places[np.uint64(at)]
            overlap = overlaps[back, np.uint64(min(apart, SMOOTHING_HOURS - 1))]
            beside += posts[later] * overlap * (apart < SMOOTHING_HOURS)
        squares += count * beside
    spread = squares - products[0] ** 2 / len(curves)  # the first curve is flat
    if len(curves) < MIN_FIT_HOURS or spread <= 1e-9 * squares:
        return 0.0
    for rate in range(len(RATES)):
        explained = max(explained, products[rate] ** 2 * inverse_norms[rate])
    fit = 1 - (squares - explained) / spread
    return fit if fit > 1e-9 else 0.0


@kernel
def _measure(
    hours: Array, totals: Array, volumes: Bags, asked_hours: Array, asked: Array, curves: Array
) -> tuple[Array, Array, Array]:
    keys, terms, table = number(asked.ravel())
    starts, counts = _by_term(volumes, keys, table)
    stops, places, per_post = starts[:-1].copy(), counts.places, 1 / totals
    deviations, fits, depths = np.zeros(asked.shape), np.zeros(asked.shape), np.zeros(len(asked), np.int64)
    query = 0
    for now, hour in enumerate(hours):
        while query < len(asked) and asked_hours[query] < hour:
            query += 1
        if query == len(asked) or asked_hours[query] > hour:
            continue
        first, window = max(now - HISTORY_HOURS, 0), _window(hours, totals, now, curves)
        before = float(totals[first:now].sum())
        while query < len(asked) and asked_hours[query] == hour:
            for rank in range(asked.shape[1]):
                if asked[query, rank]:
                    term = terms[query * asked.shape[1] + rank]
                    while stops[term] < starts[term + 1] and places[stops[term]] <= now:
                        stops[term] += 1
                    start, stop = starts[term], stops[term]
                    deviations[query, rank] = _deviation(counts, start, stop, first, now, per_post, before)
                    fits[query, rank] = _fit(counts, start, stop, now, window)
                    depths[query] = now - first
            query += 1
    return deviations, fits, depths


@kernel
def _by_term(volumes: Bags, keys: Array, table: Array) -> tuple[Array, _Counts]:
    """Offsets of each key's counts, and the counts. Those of other terms come first."""
    offsets, entries = volumes
    terms, starts = np.empty(len(entries), np.int32), np.zeros(len(keys) + 2, np.int64)
    for at, entry in enumerate(entries):
        terms[at] = table[slot_among(table, keys, entry.key)] + 1
        starts[terms[at] + 1] += 1
    starts = starts.cumsum()
    places, counts, ends = np.empty(len(entries), np.int32), np.empty(len(entries), np.float32), starts.copy()
    for place in range(len(offsets) - 1):
        for at in range(offsets[place], offsets[place + 1]):
            end = ends[terms[at]]
            places[end], counts[end], ends[terms[at]] = place, entries[at].posts, end + 1
    return starts[1:], _Counts(places, counts)
