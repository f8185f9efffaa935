"""The measures and baselines of Becker et al., section 5."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import brier_score_loss, f1_score
from sklearn.naive_bayes import MultinomialNB

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.models.events.classifier import EventModel, probability
from groundswell.models.events.fitting import Folds, Penalties, folds, strings
from groundswell.models.events.training import FOLDS, train

KS = (5, 10, 20)
LARGE = 100  # the paper's floor


def evaluate(rows: pa.Table, model: EventModel) -> dict[str, Any]:
    """Scores a model on labelled rows. NB-Text, which must be trained, is cross-validated on them."""
    labels = set(rows["label"].to_pylist())
    if "event" not in labels or not labels & {"platform", "other"} or len(rows) < 2 * FOLDS:
        raise GroundswellError(f"evaluation needs {2 * FOLDS} labels, with both events and non-events")
    return _report(
        rows, probability(model.log_odds(rows)), np.full(len(rows), model.cutoff), folds(rows, FOLDS)
    )


def evaluate_by_source(rows: pa.Table, jobs: int) -> dict[str, Any]:
    """Scores each source with a model, and an NB-Text, trained on the other sources alone."""
    sources = strings(rows, "source")
    splits = [
        (np.flatnonzero(sources != name), np.flatnonzero(sources == name)) for name in np.unique(sources)
    ]
    if len(splits) < 2:
        raise GroundswellError("leaving a source out needs labels from two sources or more")
    trained = Parallel(jobs)(delayed(train)(rows.take(rest), 1, (Penalties(),)) for rest, _ in splits)
    probabilities, cutoffs = np.zeros((2, len(rows)))
    for (model, _), (_, test) in zip(trained, splits, strict=True):
        probabilities[test], cutoffs[test] = probability(model.log_odds(rows.take(test))), model.cutoff
    return _report(rows, probabilities, cutoffs, splits)


def precision_and_ndcg(is_event: Array, scores: Array, k: int) -> tuple[float, float]:
    """Of the k highest scores. Tied rows share their hits, so equal scores give a random order's mean."""
    _, ties, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.repeat(np.bincount(ties, is_event) / sizes, sizes)[:k]
    gains = 1 / np.log2(np.arange(len(hits)) + 2)
    ideal = gains[: int(is_event.sum())].sum()
    return float(hits.mean()), float(hits @ gains / ideal) if ideal else 0.0


def _nb_text(rows: pa.Table, labels: Array, splits: Folds) -> Array:
    """Naive Bayes on the tf-idf of all a cluster's posts, with balanced classes."""
    terms = rows["text_terms"].combine_chunks()
    columns = np.unique(terms.flatten(), return_inverse=True)[1]
    counts = sparse.csr_matrix(
        (np.asarray(pc.list_flatten(rows["text_counts"]), float), columns, terms.offsets)
    )
    probabilities = np.zeros(len(rows))
    for rest, test in splits:
        rest = rest[labels[rest] != "ambiguous"]
        weighting, is_event = TfidfTransformer().fit(counts[rest]), labels[rest] == "event"
        weights = len(rest) / 2 / np.bincount(is_event)[is_event.astype(int)]
        bayes = MultinomialNB().fit(weighting.transform(counts[rest]), is_event, weights)
        probabilities[test] = bayes.predict_proba(weighting.transform(counts[test]))[:, -1]
    return probabilities


def _report(rows: pa.Table, probabilities: Array, cutoffs: Array, splits: Folds) -> dict[str, Any]:
    labels, sources, samples = (strings(rows, name) for name in ("label", "source", "sample"))
    is_event, decided, growth = labels == "event", labels != "ambiguous", rows["growth"].to_numpy()
    nb_text = _nb_text(rows, labels, splits)
    verdicts = {"groundswell": probabilities >= cutoffs, "nb_text": nb_text >= 0.5}

    def macro_f1(chosen: Array) -> dict[str, float]:
        scores = {
            name: round(f1_score(is_event[chosen], called[chosen], average="macro"), 3)
            for name, called in verdicts.items()
            if chosen.any()
        }
        return {"rows": int(chosen.sum()), **scores}

    # As in a run, events come first and in order of their expected posts.
    rankers = {
        "groundswell": probabilities * growth + verdicts["groundswell"] * growth.max(),
        "by_probability": probabilities,
        "nb_text": nb_text,
        "fastest": growth,
        "random": np.zeros(len(rows)),
    }
    pools = [sources == name for name in np.unique(sources)]
    ranking: dict[str, dict[str, float]] = {}
    for k in KS:
        for name, scores in rankers.items():
            means = np.mean([precision_and_ndcg(is_event[pool], scores[pool], k) for pool in pools], axis=0)
            for measure, mean in zip(("precision", "ndcg"), means.round(3).tolist(), strict=True):
                ranking.setdefault(f"{measure}_at_{k}", {})[name] = mean
    natural = samples == "random" if (samples == "random").any() else np.ones(len(rows), bool)
    return {
        "macro_f1": macro_f1(decided),
        "macro_f1_with_ambiguous_as_non_events": macro_f1(np.ones(len(rows), bool)),
        f"macro_f1_from_{LARGE}_posts": macro_f1(decided & (rows["size"].to_numpy() >= LARGE)),
        "macro_f1_by_source": {
            name: macro_f1(decided & (sources == name)) for name in np.unique(sources).tolist()
        },
        "ranking": ranking,
        "calibration": _calibration(is_event[natural], probabilities[natural]),
    }


def _calibration(is_event: Array, probabilities: Array) -> dict[str, Any]:
    bins = np.minimum(probabilities * 5, 4).astype(int)
    table = [
        {
            "rows": int(within.sum()),
            "predicted": round(probabilities[within].mean(), 3),
            "events": round(is_event[within].mean(), 3),
        }
        for within in (bins == at for at in np.unique(bins))
    ]
    error = np.abs(np.bincount(bins, probabilities - is_event)).sum() / len(bins)
    return {
        "brier": round(brier_score_loss(is_event, probabilities), 3),
        "expected_error": round(error, 3),
        "bins": table,
    }
