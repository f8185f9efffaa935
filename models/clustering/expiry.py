"""Which fragments and clusters stay in memory, and in what order."""

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import descending
from groundswell.models.kernels import kernel

LONE_HOURS = 12  # that a single post waits for company
IDLE_HOURS = 48
MAX_LIVE = 200_000
MIDDLE_AGE_HOURS = 144


@kernel
def youth(records: Array, hour: int) -> Array:
    """A factor on each one's similarity to anything new: 1 at birth, a half at MIDDLE_AGE_HOURS, then less.

    Without it a broad subject ("Trump", "police") would live for ever and swallow each day's stories.
    The factor is 0 for what expired in a gap in the stream.
    """
    factors = np.empty(len(records))
    for row, record in enumerate(records):
        is_live = hour - record.last_hour <= (IDLE_HOURS if record.size > 1 else LONE_HOURS)
        factors[row] = is_live / (1 + ((hour - (record.born >> 32)) / MIDDLE_AGE_HOURS) ** 3)
    return factors


@kernel
def survivors(sizes: Array, last_hours: Array, hour: int, limit: int) -> tuple[Array, Array]:
    """The rows that can still grow in the next hour, and each row's place among them (-1 if gone).

    The order is the index's, least deserving first: idle rows as they were, then this hour's by size.
    Beyond the limit, those that would expire soonest go now. Rows of size 0 have been merged away.
    """
    hours_left = np.empty(len(sizes))
    for row, size in enumerate(sizes):
        hours_left[row] = last_hours[row] + (IDLE_HOURS if size > 1 else LONE_HOURS) - hour if size else 0
    if np.count_nonzero(hours_left > 0) > limit:
        for row in descending(hours_left + np.arange(len(sizes)) / len(sizes))[limit:]:
            hours_left[row] = 0
    kept, grown = np.empty(len(sizes), np.int64), np.empty(len(sizes), np.int64)
    smallness = np.empty(len(sizes))
    count = growing = 0
    for row in range(len(sizes)):
        if hours_left[row] > 0 and last_hours[row] == hour:
            grown[growing], smallness[growing] = row, -sizes[row]
            growing += 1
        elif hours_left[row] > 0:
            kept[count] = row
            count += 1
    for at in descending(smallness[:growing]):
        kept[count] = grown[at]
        count += 1
    places = np.full(len(sizes), -1)
    for place in range(count):
        places[kept[place]] = place
    return kept[:count], places
