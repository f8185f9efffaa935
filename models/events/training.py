"""Trains the event classifier, with a cross-validated search over its penalties."""

import dataclasses
import itertools
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
from joblib import Parallel, delayed
from sklearn.metrics import f1_score, log_loss

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.models.events.classifier import EventModel, probability
from groundswell.models.events.fitting import MIN_EXAMPLES, Penalties, calibration, fit, folds, strings

FOLDS = 10
CUTOFFS = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
SEARCH = tuple(itertools.starmap(Penalties, itertools.product((0.01, 0.03, 0.1), (1.0, 5.0))))


def train(
    rows: pa.Table, jobs: int, search: tuple[Penalties, ...] = SEARCH
) -> tuple[EventModel, dict[str, Any]]:
    """The model with the least held-out log loss, and how it did in cross-validation.

    Its cutoff is the strictest whose held-out macro F1 is within a standard error of the best.
    """
    rows = rows.sort_by([("source", "ascending"), ("key", "ascending")])
    labels = strings(rows, "label")
    counts = Counter(labels.tolist())
    if min(counts["event"], counts["platform"] + counts["other"]) < MIN_EXAMPLES:
        raise GroundswellError(
            f"training needs {MIN_EXAMPLES} events and {MIN_EXAMPLES} non-events, and these labels have "
            f"{counts['event']} and {counts['platform'] + counts['other']}"
        )
    rivals = {"platform": ["platform"], "other": ["other"]}
    if min(counts["platform"], counts["other"]) < 2 * MIN_EXAMPLES:
        rivals = {"other": ["platform", "other"]}

    splits = folds(rows, FOLDS)
    tasks = (
        delayed(_held_out)(rows.take(train), rows.take(test), penalties, rivals)
        for penalties, (train, test) in itertools.product(search, splits)
    )
    scores = iter(Parallel(jobs)(tasks))
    order = np.argsort(np.concatenate([test for _, test in splits]))
    trials = []
    for penalties in search:
        held_out = np.hstack(list(itertools.islice(scores, len(splits))))[:, order]
        slopes, shifts = calibration(rows, held_out, rivals)
        probabilities = probability(held_out * slopes[:, None] + shifts[:, None])
        trials.append((log_loss(labels == "event", probabilities), penalties, slopes, shifts, probabilities))
    loss, penalties, slopes, shifts, probabilities = min(trials, key=lambda trial: trial[0])

    decided = labels != "ambiguous"
    f1_by_cutoff = {
        cutoff: f1_score(labels[decided] == "event", probabilities[decided] >= cutoff, average="macro")
        for cutoff in CUTOFFS
    }
    best = max(f1_by_cutoff.values())
    error = (best * (1 - best) / decided.sum()) ** 0.5
    model = fit(rows, penalties, rivals)
    model = dataclasses.replace(
        model,
        effects=model.effects * slopes[:, None, None],
        biases=model.biases * slopes + shifts,
        cutoff=max(cutoff for cutoff, f1 in f1_by_cutoff.items() if f1 >= best - error),
    )
    report = {
        "labels": dict(sorted(counts.items())),
        "folds": len(splits),
        "penalties": dataclasses.asdict(penalties),
        "log_loss": round(loss, 3),
        "cutoff": model.cutoff,
        "macro_f1": round(f1_by_cutoff[model.cutoff], 3),
    }
    return model, report


def _held_out(train: pa.Table, test: pa.Table, penalties: Penalties, rivals: dict[str, list[str]]) -> Array:
    return fit(train, penalties, rivals).log_odds(test)
