"""Judges every histogram of a stream: one row a hashtag."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.models.hashtags.classifier import KINDS, PERIODIC, SPIKE, HashtagModel
from groundswell.models.hashtags.features import RECURRENCES, Featuriser
from groundswell.models.hashtags.histograms import Histograms
from groundswell.models.hashtags.timing import Calendar, choose_period, spike_extent

MIN_DAYS = 28
MIN_DAYS_WITH_POSTS = 14

VERDICTS = pa.schema(
    [
        ("hashtag", pa.string()),
        ("posts", pa.int64()),
        ("kind", pa.string()),
        ("probability", pa.float64()),
        ("start", pa.date32()),
        ("peak", pa.date32()),
        ("end", pa.date32()),
        ("period", pa.string()),
        ("weekday", pa.string()),
        ("next_expected", pa.date32()),
        ("last_seen", pa.date32()),
        ("note", pa.string()),
    ]
)


def shortfall(volume: Array) -> str | None:
    """Why a stream with these daily volumes cannot be judged yet, if it cannot."""
    if len(volume) < MIN_DAYS:
        return f"too little history: {len(volume)} of {MIN_DAYS} days"
    if (collected := np.count_nonzero(volume)) < MIN_DAYS_WITH_POSTS:
        return f"too little history: {collected} of {MIN_DAYS_WITH_POSTS} days with posts"
    return None


def judge(histograms: Histograms, model: HashtagModel) -> pa.Table:
    """VERDICTS, in the order of the histograms."""
    size = len(histograms.hashtags)
    index, bins, posts = histograms.cells
    last_bins = np.zeros(size, np.int64)
    np.maximum.at(last_bins, index, bins)
    columns: dict[str, Any] = defaultdict(
        lambda: [None] * size,
        hashtag=histograms.hashtags,
        posts=np.bincount(index, posts, size).astype(np.int64),
        last_seen=(histograms.first_day + last_bins).astype("datetime64[D]"),
    )
    if note := shortfall(histograms.volume):
        columns.update(kind=["none"] * size, note=[note] * size)
    else:
        _classify(histograms, model, columns)
    return pa.table([columns[name] for name in VERDICTS.names], schema=VERDICTS)


def _classify(histograms: Histograms, model: HashtagModel, columns: dict[str, Any]) -> None:
    first_day = histograms.first_day
    featurise = Featuriser(histograms.volume)
    calendar = Calendar(first_day, len(histograms.volume))
    for start, counts in histograms.blocks():
        shares = featurise.normalise(counts)
        features = featurise.from_shares(counts, shares)
        kinds, probabilities = model.classify(features)
        block = slice(start, start + len(counts))
        columns["kind"][block] = [KINDS[kind] for kind in kinds]
        columns["probability"][block] = probabilities.tolist()

        spikes = np.flatnonzero(kinds == SPIKE)
        baselines = np.median(shares[spikes][:, histograms.volume > 0], axis=1)
        for row, baseline in zip(spikes, baselines, strict=True):
            extent = spike_extent(counts[row], shares[row], baseline)
            for name, offset in zip(("start", "peak", "end"), extent, strict=True):
                columns[name][start + row] = first_day + offset
        for row in np.flatnonzero(kinds == PERIODIC):
            period = choose_period(features[row, RECURRENCES])
            weekday, due = calendar.predict(counts[row], period)
            columns["period"][start + row] = period.name
            columns["weekday"][start + row] = weekday
            columns["next_expected"][start + row] = first_day + due
