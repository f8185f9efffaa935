"""Bayesian combination of two classifiers from their confusion matrices (Xu, Krzyzak and Suen 1992).

A classifier's opinion is one of ten grades of probability, not just yes or no. With two opinions of two
grades, every disagreement of one kind is settled the same way, however sure either side is.
"""

import numpy as np

from groundswell.formats.arrays import Array

_EDGES = np.array([0, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 1])


def grades(probabilities: Array) -> Array:
    return np.digitize(probabilities, _EDGES[1:-1])


def confusion_matrix(labels: Array, probabilities: Array, weights: Array) -> Array:
    """Weighted counts by true class (rows: no, yes) and grade."""
    counts = np.zeros((2, len(_EDGES) - 1))
    np.add.at(counts, (labels.astype(int), grades(probabilities)), weights)
    return counts


def fuse(text: Array, text_confusion: Array, image: Array, image_confusion: Array) -> Array:
    """The belief that each post is relevant, given both probabilities.

    Each belief includes its own validation set's prior, so the image's is divided out: the stream's
    prior, which the text's carries, counts once.
    """
    irrelevant, relevant = image_confusion.sum(axis=1)
    odds = _odds(text_confusion)[grades(text)] * _odds(image_confusion)[grades(image)] * irrelevant / relevant
    return np.asarray(odds / (1 + odds))


def _odds(confusion: Array) -> Array:
    """The odds of relevance in each grade. One imagined post, split as the grade claims, avoids zeros."""
    claimed = (_EDGES[:-1] + _EDGES[1:]) / 2
    return np.asarray((confusion[1] + claimed) / (confusion[0] + 1 - claimed))
