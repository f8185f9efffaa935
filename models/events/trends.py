"""The temporal features of Becker et al., section 4.2: deviation from expected volume, and exponential fit.

Volumes are shares of the hour's posts, and an hour without posts is missing rather than zero. An outage,
or a change in how much of the stream is sampled, therefore does not look like a burst.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, Arrays
from groundswell.formats.schema import hour_starts
from groundswell.models.bags import Bags, number, slot_of, stack
from groundswell.models.kernels import kernel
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
        measure_rows = partial(_measure, self._hours, self._totals, self._terms)
        with ThreadPoolExecutor(2) as pool:
            measured = pool.map(
                measure_rows, np.array_split(hours, 2), np.array_split(terms, 2), [CURVES] * 2
            )
            deviations, fits, depths = map(np.concatenate, zip(*measured, strict=True))
        first = max(len(self._hours) - HISTORY_HOURS, 0)
        self._terms = self._terms.rows(first, len(self._hours))
        self._hours, self._totals = self._hours[first:], self._totals[first:]
        return deviations, fits, depths

    def save(self) -> Arrays:
        return {"history_hours": self._hours, "history_totals": self._totals, **self._terms.save("history")}

    def load(self, arrays: Arrays) -> None:
        self._hours, self._totals = arrays["history_hours"], arrays["history_totals"]
        self._terms = Bags.load(arrays, "history")


def _without_rare(terms: Bags, totals: Array) -> Bags:
    is_kept = terms.entries["posts"] >= np.repeat(totals * RARE_SHARE, np.diff(terms.offsets))
    if is_kept.all():
        return terms
    return Bags(np.concatenate([[0], np.cumsum(is_kept)])[terms.offsets], terms.entries[is_kept])


@kernel
def deviation(counts: Array, totals: Array) -> float:
    """Standard deviations by which a term's share of the last hour exceeds its share of those before.

    Hours weigh by their posts. The variance includes the sampling noise of both shares, so it is never
    zero: a term unseen in a long history scores about its count. Without any history the result is 0.
    """
    before = seen = squares = 0.0
    for hour in range(len(counts) - 1):
        before += totals[hour]
        if counts[hour]:
            seen += counts[hour]
            squares += counts[hour] ** 2 / totals[hour]
    if not before:
        return 0.0
    expected, now = seen / before, totals[-1]
    variance = max(squares / before - expected**2, 0.0)
    noise = max(expected, 1 / now) / now + max(expected, 1 / before) / before
    return float((counts[-1] / now - expected) / np.sqrt(variance + noise))


@kernel
def best_exponential(hours: Array, counts: Array, totals: Array, curves: Array) -> tuple[float, float, float]:
    """The best rising exponential through a term's smoothed share of the last FIT_HOURS hours.

    Returns R², and the rate and height of `height * exp(-rate * hours_ago)`. R² is 0 for a flat or falling
    share, and with fewer than MIN_FIT_HOURS hours that have posts.
    """
    return _fit(hours, counts, totals, curves, _curve_norms(hours, curves))


@kernel
def _curve_norms(hours: Array, curves: Array) -> Array:
    """Each curve's sum of squares over the hours that had posts. All of an hour's terms share these."""
    norms = np.zeros(curves.shape[1])
    for hour in hours:
        if 0 <= hours[-1] - hour < FIT_HOURS:
            for rate in range(len(norms)):
                norms[rate] += curves[hours[-1] - hour, rate] ** 2
    return norms


@kernel
def _fit(
    hours: Array, counts: Array, totals: Array, curves: Array, norms: Array
) -> tuple[float, float, float]:
    first = len(hours) - 1
    while first and hours[-1] - hours[first - 1] < FIT_HOURS:
        first -= 1
    points = len(hours) - first
    if points < MIN_FIT_HOURS:
        return 0.0, 0.0, 0.0
    products = np.zeros(len(norms))
    summed = squares = count = posts = 0.0
    for at in range(first, len(hours)):
        count, posts = count + counts[at], posts + totals[at]
        if at - SMOOTHING_HOURS >= first:
            count, posts = count - counts[at - SMOOTHING_HOURS], posts - totals[at - SMOOTHING_HOURS]
        if not count:
            continue
        share, ago = count / posts, min(max(hours[-1] - hours[at], 0), FIT_HOURS - 1)
        summed, squares = summed + share, squares + share**2
        for rate in range(len(norms)):
            products[rate] += share * curves[ago, rate]
    spread = squares - summed**2 / points
    if spread <= 1e-9 * squares:
        return 0.0, 0.0, 0.0
    best, explained = 0, 0.0
    for rate in range(len(norms)):
        if products[rate] ** 2 / norms[rate] > explained:
            best, explained = rate, products[rate] ** 2 / norms[rate]
    return max(1 - (squares - explained) / spread, 0.0), RATES[best], products[best] / norms[best]


@kernel
def _measure(
    hours: Array, totals: Array, history: Bags, asked_hours: Array, asked: Array, curves: Array
) -> tuple[Array, Array, Array]:
    deviations, fits = np.zeros(asked.shape), np.zeros(asked.shape)
    depths = np.zeros(len(asked), np.int64)
    # Each entry of an asked-for term links to that term's entry in an earlier hour.
    table, slots, numbers = number(np.where(asked == 0, 1, asked).ravel())
    latest = np.full(len(numbers), -1)
    earlier, rows = np.empty(len(history.entries), np.int64), np.empty(len(history.entries), np.int64)
    counts = np.zeros(HISTORY_HOURS + 1)
    query = 0
    for row, hour in enumerate(hours):
        for at in range(history.offsets[row], history.offsets[row + 1]):
            term = slots[slot_of(table, history.entries[at].key)]
            if term >= 0:
                earlier[at], latest[term], rows[at] = latest[term], at, row
        first = max(row - HISTORY_HOURS, 0)
        norms = _curve_norms(hours[first : row + 1], curves)
        while query < len(asked) and asked_hours[query] <= hour:
            for rank in range(asked.shape[1] if asked_hours[query] == hour else 0):
                if asked[query, rank]:
                    series = counts[: row + 1 - first]
                    series[:] = 0
                    at = latest[numbers[query * asked.shape[1] + rank]]
                    while at >= 0 and rows[at] >= first:
                        series[rows[at] - first] = history.entries[at].posts
                        at = earlier[at]
                    posts = totals[first : row + 1]
                    deviations[query, rank] = deviation(series, posts)
                    fits[query, rank] = _fit(hours[first : row + 1], series, posts, curves, norms)[0]
                    depths[query] = row - first
            query += 1
    return deviations, fits, depths
