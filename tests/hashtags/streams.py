"""Synthetic streams for the hashtag tests."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa

from groundswell.formats.schema import HOUR_MICROS, TIME
from groundswell.models.hashtags.classifier import load_model
from groundswell.models.hashtags.days import ALL_POSTS, DAY_COUNTS, to_day
from groundswell.models.hashtags.histograms import Histograms
from groundswell.models.hashtags.verdicts import judge

MONDAY = date(2024, 1, 1)
MODEL = load_model()


def day_counts(tags, untagged, first=MONDAY):
    """DAY_COUNTS from each tag's posts a day, and the other posts of each day."""
    series = tags | {ALL_POSTS: untagged + sum(tags.values())}
    rows = [
        {"day": to_day(first) + int(day), "hashtag": tag, "posts": int(counts[day])}
        for tag, counts in series.items()
        for day in np.flatnonzero(counts)
    ]
    return pa.Table.from_pylist(rows, DAY_COUNTS)


def verdict(counts, untagged=100, first=MONDAY):
    return judge(Histograms.from_counts(day_counts({"tag": counts}, untagged, first)), MODEL).to_pylist()[0]


def on_dates(first, last, dates):
    counts = np.zeros((last - first).days + 1, int)
    counts[[(when - first).days for when in dates]] = 40
    return counts


def posts(*rows):
    """A table from (UTC time, spellings) pairs."""
    times = [datetime.fromisoformat(str(when)).replace(tzinfo=UTC) for when, _ in rows]
    created_at = pa.array(times, TIME)
    return pa.table(
        {
            "created_at": created_at,
            "hour": created_at.cast(pa.int64()).to_numpy() // HOUR_MICROS,
            "hashtags": pa.array([tags for _, tags in rows], pa.list_(pa.string())),
        }
    )


def six_weeks():
    """Posts at 09:00 and 18:45 UTC: a standing tag, a Monday tag, and a burst on 7 February."""
    rows = []
    for day in range(42):
        morning = datetime(2024, 1, 1, 9) + timedelta(days=day)
        rows += [(morning, ["news"])] * 3 + [(morning + timedelta(minutes=585), [])] * 20
        rows += [(morning, ["MondayRun"])] * 5 * (day % 7 == 0) + [(morning, ["Quake"])] * 30 * (day == 37)
    return posts(*sorted(rows))
