"""Fits an EventModel to labelled clusters."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.svm import LinearSVC

from groundswell.formats.arrays import Array
from groundswell.models.clustering.fragments import THRESHOLD
from groundswell.models.events.classifier import EventModel, is_known, term_vectors
from groundswell.models.events.reasons import REASONS, reason_for

MIN_EXAMPLES = 10  # of a class
KNOTS = 13
FAST_GROWTH = 30  # posts in an hour
MIN_NATURAL_SAMPLE = 100
# These tell one collection from another, not an event from a non-event.
UNUSED = ("hour_share", "history_hours")

Folds = list[tuple[Array, Array]]


@dataclass(frozen=True)
class Penalties:
    """The inverse strengths of regularisation."""

    svm: float = 0.03
    lexicon: float = 3.0


def strings(rows: pa.Table, column: str) -> Array:
    return np.array(rows[column].to_pylist())


def folds(rows: pa.Table, count: int) -> Folds:
    """Training and test rows, with no cluster and no period of a source on both sides.

    A period is the longest of a week, a day and an hour that gives enough of them.
    """
    clusters = np.unique(strings(rows, "cluster_id"), return_inverse=True)[1]
    sources = np.unique(strings(rows, "source"), return_inverse=True)[1]
    hours = rows["hour"].to_numpy().astype("datetime64[h]").astype(np.int64)
    firsts = np.full(len(rows), hours.max())
    np.minimum.at(firsts, clusters, hours)
    choices = [sources << 32 | firsts[clusters] // length for length in (168, 24, 1)]
    groups = next((groups for groups in choices if len(set(groups)) >= 2 * count), clusters)
    is_event = strings(rows, "label") == "event"
    splitter = StratifiedGroupKFold(min(count, np.bincount(is_event).min()), shuffle=True, random_state=0)
    return [(train, test) for train, test in splitter.split(groups, is_event, groups) if len(test)]


def fit(rows: pa.Table, penalties: Penalties, rivals: dict[str, list[str]]) -> EventModel:
    """An uncalibrated model with an SVM against each rival, which stands for some labels."""
    labels = strings(rows, "label")
    names = [
        "wording",
        *(name for name in rows.column_names if reason_for(name) in REASONS and name not in UNUSED),
    ]
    ids, weights = term_vectors(rows)
    terms, columns = np.unique(ids, return_inverse=True)
    words = sparse.csr_matrix((weights.ravel(), columns.ravel(), np.arange(0, ids.size + 1, ids.shape[1])))
    fitted = []
    for covered in rivals.values():
        chosen = np.flatnonzero(np.isin(labels, ["event", *covered]))
        fitted.append(_fit_against(rows.take(chosen), words[chosen], names, penalties))
    knots, effects, typical, biases, lexicon = map(np.array, zip(*fitted, strict=True))
    return EventModel(
        np.array(list(rivals)),
        np.array(names),
        knots,
        effects,
        typical,
        biases,
        terms,
        lexicon.astype(np.float32),
        THRESHOLD,
    )


def calibration(rows: pa.Table, held_out: Array, rivals: dict[str, list[str]]) -> Array:
    """Slopes and shifts of logistic curves through each SVM's held-out scores, at natural class shares.

    Those are the shares among the randomly sampled rows, if there are enough. Ambiguous is not an event.
    """
    labels = np.char.replace(strings(rows, "label"), "ambiguous", "other")
    is_random = strings(rows, "sample") == "random"
    natural = labels[is_random] if is_random.sum() >= MIN_NATURAL_SAMPLE else labels
    curves = []
    for scores, covered in zip(held_out, rivals.values(), strict=True):
        chosen = np.isin(labels, ["event", *covered])
        curve = LogisticRegression(C=10).fit(scores[chosen, None], labels[chosen] == "event")
        odds = [
            ((found == "event").sum() + 1) / (np.isin(found, covered).sum() + 1)
            for found in (natural, labels)
        ]
        curves.append((curve.coef_[0, 0], curve.intercept_[0] + np.log(odds[0] / odds[1])))
    return np.array(curves).T


def balance(rows: pa.Table) -> Array:
    """Weights under which the two classes count alike, and a source's share of events teaches little.

    Fast-growing clusters weigh more, since they are the ones that reach the top of an hour.
    """
    is_event = strings(rows, "label") == "event"
    cells = 2 * np.unique(strings(rows, "source"), return_inverse=True)[1] + is_event
    growth = rows["growth"].to_numpy().clip(max=FAST_GROWTH)
    weights = np.log2(1 + growth) / np.sqrt(np.bincount(cells)[cells] + MIN_EXAMPLES)
    return np.asarray(weights * len(rows) / 2 / np.bincount(is_event, weights)[is_event.astype(int)])


def _fit_against(
    rows: pa.Table, words: sparse.csr_matrix, names: list[str], penalties: Penalties
) -> tuple[Array, Array, Array, float, Array]:
    is_event, weights = strings(rows, "label") == "event", balance(rows)

    def lexicon(chosen: Array) -> Array:
        regression = LogisticRegression(C=penalties.lexicon, solver="liblinear", random_state=0)
        return np.asarray(regression.fit(words[chosen], is_event[chosen], weights[chosen]).coef_[0])

    # The SVM must learn how far to trust the wording of clusters that the lexicon has not seen.
    wording = np.zeros(len(rows))
    for train, test in folds(rows, 5):
        wording[test] = words[test] @ lexicon(train)

    knots, shapes, typical, design = [], [], [], []
    for name in names:
        values = wording if name == "wording" else rows[name].to_numpy().astype(float)
        known = is_known(name, rows)
        at, shape = _basis(values[known] if known.any() else values)
        shape *= 2 if name == "wording" else 1  # it sums many words, so it is held back less
        basis = np.stack([np.interp(values, at, column) for column in shape.T], axis=1)
        centre = np.average(basis, axis=0, weights=weights * known + 1e-9)
        knots.append(at)
        shapes.append(shape - centre)
        typical.append(np.interp(centre[0], shape[:, 0], at))
        design.append((basis - centre) * known[:, None])
    svm = LinearSVC(C=penalties.svm, dual=False).fit(np.hstack(design), is_event, weights)
    effects = np.einsum("fkb,fb->fk", shapes, svm.coef_.reshape(len(names), -1))
    return np.array(knots), effects, np.array(typical), svm.intercept_[0], lexicon(np.arange(len(rows)))


def _basis(values: Array) -> tuple[Array, Array]:
    """Knots at the quantiles, and three curves of their ranks: straight, bent midway, bent at the top."""
    ordered = np.sort(values)
    knots = np.unique(np.quantile(ordered, np.linspace(0.01, 0.99, KNOTS), method="nearest"))
    knots = np.pad(knots, (0, KNOTS - len(knots)), mode="edge")
    below, up_to = np.searchsorted(ordered, knots, "left"), np.searchsorted(ordered, knots, "right")
    ranks = (below + up_to) / (2 * len(values))
    return knots, np.stack([ranks, 0.7 * np.abs(ranks - 0.5), 2 * np.maximum(ranks - 0.8, 0)], axis=1)
