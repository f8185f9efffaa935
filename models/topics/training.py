"""Trains a topic's classifiers and mines its seed terms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.models.text import hash_strings
from groundswell.models.topics.images import ImageModel, histogram, key_point_vectors
from groundswell.models.topics.search import Examples, Trial, measure, search
from groundswell.models.topics.terms import Lexicon, Terms
from groundswell.models.topics.text import TermWeights, TextModel

MIN_EXAMPLES = 10  # of each class
MIN_TERM_POSTS = 2
MIN_SEED_POSTS = 3
MIN_SEED_RATIO = 8.0  # how many times commoner a seed is in relevant posts than in others
MAX_SEEDS = 1500
VISUAL_WORDS = 500
DICTIONARY_POINTS = 100_000

Report = dict[str, Any]


class Labelled(NamedTuple):
    texts: pa.Array
    labels: Array
    weights: Array

    def take(self, rows: Array) -> "Labelled":
        return Labelled(self.texts.take(rows), self.labels[rows], self.weights[rows])


def train_text(
    texts: pa.Array, labels: Array, language: str, prevalence: float | None
) -> tuple[TextModel, list[str], Report]:
    """The paper's 60/20/20 protocol. Returns the model, seed terms and a report.

    Args:
        prevalence: The share of relevant posts to calibrate for, if not that of the examples.
    """
    rows = distinct_rows(texts, labels)
    examples = Labelled(texts, labels, np.ones(len(labels))).take(rows)
    training, validation, test = (examples.take(part) for part in split(examples.labels, "texts"))
    validation, test = (
        part._replace(weights=reweighted(part.labels, prevalence)) for part in (validation, test)
    )
    model, seeds, trials = fit_text(training, validation, language)
    verdicts = model.probabilities(model.lexicon.find_terms(test.texts)) >= 0.5
    return model, seeds, _report(trials, measure(test.labels, verdicts, test.weights))


def fit_text(
    training: Labelled, validation: Labelled, language: str
) -> tuple[TextModel, list[str], list[Trial]]:
    lexicon = Lexicon.learn(training.texts, language)
    terms = lexicon.find_terms(training.texts)
    posts = terms.matrix.sum(axis=0)
    ratios = term_ratios(terms, training.labels, training.weights)
    known = np.flatnonzero(posts >= MIN_TERM_POSTS)
    if not len(known):
        raise GroundswellError("no word occurs in two training texts; is the text column the right one?")
    # Idf alone lets rare but idle words drown the one word that matters in a post.
    weights = np.sqrt(np.log1p(len(training.labels) / posts)) * (0.5 + np.abs(np.log(ratios)))
    term_weights = TermWeights(terms.stems.take(known), weights[known].astype(np.float32))
    classifier, trials = search(
        Examples(term_weights.vectors(terms), training.labels, training.weights),
        Examples(term_weights.vectors(lexicon.find_terms(validation.texts)), *validation[1:]),
        try_linear=True,
    )
    return TextModel(lexicon, term_weights, classifier), mine_seeds(terms, training.labels, ratios), trials


def term_ratios(terms: Terms, labels: Array, weights: Array) -> Array:
    """How many times commoner each term is in relevant posts than in others, shrunk towards 1."""
    share = np.average(labels, weights=weights)
    relevant, others = (weights * labels) @ terms.matrix, (weights * ~labels) @ terms.matrix
    return np.asarray((relevant / share + 2) / (others / (1 - share) + 2))


def mine_seeds(terms: Terms, labels: Array, ratios: Array) -> list[str]:
    """Terms that are frequent in relevant posts and rare in others, the most frequent first."""
    frequencies = labels @ terms.matrix
    is_word = np.isin(np.arange(len(ratios)), terms.word_terms)
    columns = np.flatnonzero(is_word & (frequencies >= MIN_SEED_POSTS) & (ratios >= MIN_SEED_RATIO))
    columns = columns[np.argsort(-frequencies[columns], kind="stable")][:MAX_SEEDS]
    return terms.spell(columns, 0, len(labels))


def train_images(described: Sequence[Array], labels: Array) -> tuple[ImageModel, Report]:
    """The same protocol for the key points of images."""
    rows = distinct_rows(pa.array([points.tobytes().hex()[:4096] for points in described]), labels)
    parts = [rows[part] for part in split(labels[rows], "images")]
    dictionary = _learn_dictionary([described[row] for row in parts[0]], labels[parts[0]])
    training, validation, test = (
        Examples(
            sparse.csr_array(np.stack([histogram(described[row], dictionary) for row in part])),
            labels[part],
            np.ones(len(part)),
        )
        for part in parts
    )
    classifier, trials = search(training, validation, try_linear=False)
    figures = measure(test.labels, classifier.probabilities(test.rows) >= 0.5)
    return ImageModel(dictionary, classifier), _report(trials, figures)


def _learn_dictionary(described: Sequence[Array], labels: Array) -> Array:
    """k-means over equally many key points from either class."""
    classes = [
        np.vstack([described[row] for row in np.flatnonzero(labels == side).tolist()])
        for side in (False, True)
    ]
    size = min(DICTIONARY_POINTS // 2, *map(len, classes))
    random = np.random.default_rng(0)
    sample = key_point_vectors(np.vstack([random.choice(points, size, replace=False) for points in classes]))
    words = max(min(VISUAL_WORDS, len(sample) // 10), 4)
    k_means = MiniBatchKMeans(words, init="random", n_init=1, batch_size=4096, max_iter=20, random_state=0)
    return np.asarray(k_means.fit(sample).cluster_centers_, np.float32)


def distinct_rows(items: pa.Array, labels: Array) -> Array:
    """One row for each item, so that no copy of a test item is trained on. The input's order plays no part.

    An item with both labels counts as relevant.
    """
    hashes = hash_strings(items)
    order = np.lexsort((~labels, hashes))
    return np.asarray(order[np.unique(hashes[order], return_index=True)[1]])


def split(labels: Array, what: str) -> list[Array]:
    """Rows for training, validation and testing: 60, 20 and 20 percent of each class."""
    classes = [np.flatnonzero(labels), np.flatnonzero(~labels)]
    if min(map(len, classes)) < MIN_EXAMPLES:
        raise GroundswellError(
            f"training needs at least {MIN_EXAMPLES} different relevant {what} and as many others, "
            f"but there are {len(classes[0])} and {len(classes[1])}"
        )
    pieces = [np.split(rows, [len(rows) * 3 // 5, len(rows) * 4 // 5]) for rows in classes]
    return [np.concatenate(pair) for pair in zip(*pieces, strict=True)]


def reweighted(labels: Array, prevalence: float | None) -> Array:
    """Weights under which relevant examples have the given share."""
    share = labels.mean()
    wanted = share if prevalence is None else prevalence
    return np.asarray(np.where(labels, wanted / share, (1 - wanted) / (1 - share)))


def _report(trials: Sequence[Trial], figures: dict[str, float]) -> Report:
    return {"test": figures, "trials": [trial._asdict() for trial in trials]}
