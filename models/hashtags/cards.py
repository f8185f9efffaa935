"""What a labeller is shown of a hashtag. A card never shows a verdict."""

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.formats.display import one_line
from groundswell.models.hashtags.days import to_date
from groundswell.models.hashtags.timing import weekdays

WIDTH = 53
POST_CHARACTERS = 300


def card(spelling: str, counts: Array, volume: Array, first_day: int, texts: list[str]) -> str:
    days = first_day + np.arange(len(counts))
    busiest = [day for day in np.argsort(-counts, kind="stable")[:4] if counts[day]]
    by_weekday = np.bincount(weekdays(days), counts, 7).astype(int)
    lines = [
        f"#{spelling}: {counts.sum()} posts on {np.count_nonzero(counts)} days",
        f"tag      {sketch(counts)}",
        f"stream   {sketch(volume)}  {to_date(days[0])} to {to_date(days[-1])}",
        "busiest  " + ", ".join(f"{to_date(days[day])} ({counts[day]})" for day in busiest),
        "Mon-Sun  " + " ".join(map(str, by_weekday)),
        *(f"> {one_line(text, POST_CHARACTERS)}" for text in texts),
    ]
    return "\n".join(lines)


def sketch(counts: Array) -> str:
    """Bins of equal length: 1 to 9 for tenths of the highest, a dot for less, and _ for nothing."""
    days_per_bin = -(-len(counts) // WIDTH)
    bins = np.add.reduceat(counts, np.arange(0, len(counts), days_per_bin))
    return "".join(".1234567899"[10 * posts // bins.max()] if posts else "_" for posts in bins)
