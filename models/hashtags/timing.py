"""When an event happens: a spike's extent, and a periodic tag's period and next date."""

from collections import Counter

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.hashtags.features import LOUD, MONTHLY, PERIODS, WEEKLY, YEARLY, Period

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
QUIET_DAYS = 2  # a spike may pause for a weekend
HORIZON = 9 * 366  # days ahead within which every calendar rule recurs, 29 February included


def weekdays(days: Array) -> Array:
    """Indices into WEEKDAYS. Day 0 was a Thursday."""
    return np.asarray((days + 3) % 7)


def spike_extent(counts: Array, shares: Array, baseline: float) -> tuple[int, int, int]:
    """The bins at which the main burst starts, peaks and ends."""
    anchor = int((counts * shares).argmax())  # high both in itself and against the stream
    loud = np.flatnonzero(shares >= min(baseline + LOUD * (shares[anchor] - baseline), shares[anchor]))
    burst_numbers = (loud[1:] - loud[:-1] > QUIET_DAYS + 1).cumsum()
    burst_numbers = np.concatenate([[0], burst_numbers])
    burst = loud[burst_numbers == burst_numbers[loud.searchsorted(anchor)]]
    start, end = int(burst[0]), int(burst[-1])
    return start, start + int(counts[start : end + 1].argmax()), end


def choose_period(recurrences: Array) -> Period:
    """The longest period that explains about as much as any: a yearly Monday is also a weekly one."""
    return PERIODS[np.flatnonzero(recurrences >= min(0.6 * recurrences.max(), recurrences.max()))[-1]]


class Calendar:
    """Finds the calendar rule that a periodic tag follows, for histograms over one run of days."""

    def __init__(self, first_day: int, length: int) -> None:
        self._length = length
        days = np.arange(first_day, first_day + length + HORIZON)
        dates = days.astype("datetime64[D]")
        months = dates.astype("datetime64[M]")
        day_of_month = (dates - months).astype(int)
        days_left = (months + 1 - dates).astype(int) - 1
        self._weekdays = weekdays(days)
        # Two days follow the same rule where they are equal in a row: the 11th, the last Monday, the
        # second Sunday. A tie goes to the earlier row.
        monthly = np.stack(
            [day_of_month, days_left // 7 * 7 + self._weekdays, day_of_month // 7 * 7 + self._weekdays]
        )
        self._rules = {MONTHLY: monthly, YEARLY: monthly * 12 + months.astype(int) % 12}

    def predict(self, counts: Array, period: Period) -> tuple[str | None, int]:
        """The tag's weekday, if it keeps to one, and the bin after the last in which it is next due."""
        if period == WEEKLY:
            weekday = np.bincount(self._weekdays[: self._length], counts).argmax()
            return WEEKDAYS[weekday], self._length + int((weekday - self._weekdays[self._length]) % 7)
        peaks = _occurrences(counts, int(period.days / 2))
        rules = self._rules[period]
        votes = Counter((row, rules[row, peak]) for row in range(len(rules)) for peak in peaks)
        (row, value), _ = votes.most_common(1)[0]
        earliest = max(self._length, peaks[0] + int(period.days / 2))
        due = earliest + int((rules[row, earliest:] == value).argmax())
        return WEEKDAYS[self._weekdays[due]] if row else None, due


def _occurrences(counts: Array, reach: int) -> list[int]:
    """The peak of each recurrence, latest first."""
    remaining = counts.copy()
    peaks = []
    while remaining[peak := int(remaining.argmax())] >= LOUD * counts.max():
        peaks.append(peak)
        remaining[max(peak - reach, 0) : peak + reach + 1] = 0
    return sorted(peaks, reverse=True)
