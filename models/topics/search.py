"""Chooses a support vector machine on validation data, and calibrates it there."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_fscore_support
from sklearn.svm import SVC, LinearSVC

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.models.topics.classifier import Classifier, squared_distances
from groundswell.models.topics.fusion import confusion_matrix

LINEAR_COSTS = (0.03, 0.1, 0.3, 1.0, 3.0)
RBF_COSTS = (1.0, 10.0)
GAMMAS = (0.25, 1.0, 2.0, 4.0)  # rows have length 1
MAX_RBF_ROWS = 6000  # its training time and memory grow with the square
RBF_MUST_GAIN = 0.02  # in average precision, to be worth scoring a hundred times slower


class Examples(NamedTuple):
    rows: sparse.csr_array
    labels: Array
    weights: Array


class Trial(NamedTuple):
    kernel: str
    cost: float
    gamma: float
    average_precision: float


def search(training: Examples, validation: Examples, *, try_linear: bool) -> tuple[Classifier, list[Trial]]:
    """The calibrated winner, and all trials with the winner first."""
    tried = []
    machines = [*(_linear_machines(training) if try_linear else ()), *_rbf_machines(training)]
    for cost, machine in machines:
        values = machine.log_odds(validation.rows)
        precision = average_precision_score(validation.labels, values, sample_weight=validation.weights)
        trial = Trial("rbf" if machine.gamma else "linear", cost, machine.gamma, float(precision))
        tried.append((trial, machine, values))
    tried.sort(key=lambda entry: RBF_MUST_GAIN * (entry[0].kernel == "rbf") - entry[0].average_precision)
    _, machine, values = tried[0]
    return _calibrated(machine, values, validation), [trial for trial, *_ in tried]


def _linear_machines(examples: Examples) -> Iterator[tuple[float, Classifier]]:
    for cost in LINEAR_COSTS:
        svm = LinearSVC(C=cost, random_state=0, max_iter=5000).fit(*examples)
        yield cost, _machine(sparse.csr_array(svm.coef_), np.ones(1), svm.intercept_[0], 0.0)


def _rbf_machines(examples: Examples) -> Iterator[tuple[float, Classifier]]:
    # A sample in which the rarer class, and heavy examples, are likelier to stay.
    chances = examples.weights / np.bincount(examples.labels, examples.weights)[examples.labels.astype(int)]
    taken = np.random.default_rng(0).choice(
        len(chances), min(len(chances), MAX_RBF_ROWS), replace=False, p=chances / chances.sum()
    )
    rows, labels = examples.rows[taken], examples.labels[taken]
    distances = squared_distances(rows, rows)
    for gamma in GAMMAS:
        kernel = np.exp(-gamma * distances, dtype=float)
        for cost in RBF_COSTS:
            svm = SVC(C=cost, kernel="precomputed").fit(kernel, labels)
            yield cost, _machine(rows[svm.support_], svm.dual_coef_[0], svm.intercept_[0], gamma)


def _machine(support: sparse.csr_array, coefficients: Array, intercept: float, gamma: float) -> Classifier:
    return Classifier(support.astype(np.float32), coefficients, float(intercept), gamma, np.zeros(0))


def _calibrated(machine: Classifier, values: Array, validation: Examples) -> Classifier:
    """Platt scaling, folded into the machine's coefficients."""
    _, labels, weights = validation
    centre, spread = values.mean(), values.std() or 1.0
    platt = LogisticRegression(C=100).fit((values[:, None] - centre) / spread, labels, sample_weight=weights)
    slope = float(platt.coef_[0, 0] / spread)
    if slope <= 0:
        raise GroundswellError(
            "the classifier did no better than chance on held-out examples; check the labels"
        )
    intercept = (machine.intercept - centre) * slope + platt.intercept_[0]
    machine = dataclasses.replace(
        machine, coefficients=machine.coefficients * slope, intercept=float(intercept)
    )
    confusion = confusion_matrix(labels, machine.probabilities(validation.rows), weights)
    return dataclasses.replace(machine, confusion=confusion)


def measure(labels: Array, verdicts: Array, weights: Array | None = None) -> dict[str, float]:
    precision, recall, f1, _ = precision_recall_fscore_support(
        labels, verdicts, average="binary", sample_weight=weights, zero_division=0
    )
    accuracy = np.average(labels == verdicts, weights=weights)
    figures = {"precision": precision, "recall": recall, "f1": f1, "accuracy": accuracy}
    return {"examples": len(labels)} | {name: round(float(value), 3) for name, value in figures.items()}
