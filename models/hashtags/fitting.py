"""Fits the chain: EasyEnsemble over AdaBoost, with augmented periodic tags and calibrated votes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from imblearn.ensemble import EasyEnsembleClassifier
from joblib import Parallel, delayed
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.tree import DecisionTreeClassifier

from groundswell.formats.arrays import Array
from groundswell.models.hashtags.augment import copies
from groundswell.models.hashtags.classifier import PERIODIC, SPIKE, Ensemble, HashtagModel, chain
from groundswell.models.hashtags.features import Featuriser

FOLDS = 10
SUBSETS, ROUNDS = 10, 40


@dataclass(frozen=True)
class Examples:
    """Labelled histograms and their augmented copies.

    Attributes:
        features: One row an example, the real ones first.
        kinds: Indices into KINDS.
        origins: The real example that each row is, or is a copy of.
    """

    features: Array
    kinds: Array
    origins: Array

    @classmethod
    def build(cls, counts: list[Array], volumes: list[Array], kinds: Array) -> "Examples":
        random = np.random.default_rng(0)
        real = list(enumerate(zip(counts, volumes, kinds, strict=True)))
        every = real + [(origin, copy) for origin, example in real for copy in copies(*example, random)]
        return cls(
            np.vstack([Featuriser(volume)(days[None]) for _, (days, volume, _) in every]),
            np.array([kind for _, (_, _, kind) in every]),
            np.array([origin for origin, _ in every]),
        )

    def of(self, real: Array) -> "Examples":
        """Some real examples, with their copies and no others'."""
        keep = np.isin(self.origins, real)
        return Examples(self.features[keep], self.kinds[keep], self.origins[keep])


def folds(kinds: Array, tags: Array) -> list[tuple[Array, Array]]:
    """Splits real examples so that all histories of a tag fall on one side."""
    return list(StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(kinds, kinds, tags))


def fit(examples: Examples, tags: Array, jobs: int) -> tuple[HashtagModel, Array, Array]:
    """The model, and each real example's kind and probability as judged by the fold that left it out."""
    kinds = examples.kinds[: len(tags)]
    splits = folds(kinds, tags)
    subsets = [examples, *(examples.of(train) for train, _ in splits)]
    whole, *partial = Parallel(jobs)(delayed(_fit_chain)(subset) for subset in subsets)

    votes = np.zeros((2, len(tags)))
    for model, (_, test) in zip(partial, splits, strict=True):
        votes[:, test] = [link.log_odds(examples.features[test]) for link in (model.periodic, model.spike)]
    # Balancing hid how rare events are. Platt scaling on the left-out votes puts that back.
    rest = kinds != PERIODIC
    periodic, periodic_chance = _calibrate(whole.periodic, votes[0], kinds == PERIODIC, np.ones_like(rest))
    spike, spike_chance = _calibrate(whole.spike, votes[1], kinds == SPIKE, rest)
    return HashtagModel(periodic, spike), *chain(periodic_chance, spike_chance)


def _fit_chain(examples: Examples) -> HashtagModel:
    features, kinds = examples.features, examples.kinds
    rest = kinds != PERIODIC
    return HashtagModel(
        flatten(easy_ensemble().fit(features, kinds == PERIODIC)),
        flatten(easy_ensemble().fit(features[rest], kinds[rest] == SPIKE)),
    )


def easy_ensemble() -> Any:
    tree = DecisionTreeClassifier(max_depth=2)
    booster = AdaBoostClassifier(tree, n_estimators=ROUNDS, learning_rate=0.5)
    return EasyEnsembleClassifier(SUBSETS, booster, random_state=0)


def flatten(fitted: Any) -> Ensemble:
    """The trees of an EasyEnsemble, voting so that they add up to its `decision_function`."""
    features, thresholds, votes = [], [], []
    for pipeline in fitted.estimators_:
        booster = pipeline[-1]
        weights = booster.estimator_weights_ / booster.estimator_weights_.sum() / len(fitted.estimators_)
        for estimator, weight in zip(booster.estimators_, weights, strict=False):  # it may have stopped early
            tree = estimator.tree_
            nodes = [0, *_children(tree, 0)]
            leaves = [*_children(tree, nodes[1]), *_children(tree, nodes[2])]
            features.append(np.maximum(tree.feature[nodes], 0))
            thresholds.append(tree.threshold[nodes])
            votes.append(weight * np.where(tree.value[leaves, 0].argmax(1), 2, -2))
    return Ensemble(np.array(features, np.int16), np.array(thresholds), np.array(votes))


def _children(tree: Any, node: int) -> tuple[int, int]:
    """A leaf stands in for both of its own children, which makes every tree a full one."""
    if tree.children_left[node] < 0:
        return node, node
    return tree.children_left[node], tree.children_right[node]


def _calibrate(ensemble: Ensemble, votes: Array, truth: Array, used: Array) -> tuple[Ensemble, Array]:
    scaling = LogisticRegression(C=100).fit(votes[used, None], truth[used])
    scaled = ensemble.votes * scaling.coef_[0, 0] + scaling.intercept_[0] / len(ensemble.votes)
    return replace(ensemble, votes=scaled), scaling.predict_proba(votes[:, None])[:, 1]
