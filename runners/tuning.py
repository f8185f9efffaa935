"""Tunes the clustering threshold on posts whose events are known."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import ReadOptions
from groundswell.pipelines.settings import Settings
from groundswell.runners.backfill import Backfill, run_detect

THRESHOLDS = (0.15, 0.19, 0.23, 0.27, 0.32, 0.38, 0.45, 0.55)


def tune_threshold(inputs: Any, column: str, options: ReadOptions) -> dict[float, float]:
    """Runs the job at each threshold, and gives each one's B-cubed F1."""
    options = dataclasses.replace(options, keep=(column,))
    scores = {}
    for threshold in THRESHOLDS:
        with tempfile.TemporaryDirectory() as folder:
            result = run_detect(
                inputs,
                Path(folder),
                Settings(threshold=threshold),
                options,
                Backfill(),
                overwrite=False,
                progress=False,
            )
            posts = result.table("posts", ["cluster_id", *options.kept_names]).to_pandas()
        scores[threshold] = round(b_cubed_f1(posts["cluster_id"], posts[options.kept_names[0]]), 4)
    return scores


def b_cubed_f1(clusters: pd.Series, events: pd.Series) -> float:
    """Over the posts of events. A blank or negative label marks noise, which costs a cluster precision."""
    on_event = events.notna() & ~events.fillna("").str.fullmatch(r"\s*(-[\d.]+)?\s*")
    if not on_event.any():
        raise GroundswellError(f"no post has an event label in the column {events.name!r}")
    shared = clusters[on_event].groupby([clusters, events]).transform("size")
    precision = (shared / clusters[on_event].map(clusters.value_counts())).mean()
    recall = (shared / events[on_event].map(events.value_counts())).mean()
    return float(2 * precision * recall / (precision + recall))
