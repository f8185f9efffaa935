"""What `groundswell label`, `train` and `evaluate` do for hashtags.

A labelled row holds a histogram and its stream's volume, not features, so labels outlive any change to the
features.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.models.hashtags.cards import card
from groundswell.models.hashtags.classifier import KINDS, NONE, HashtagModel, load_model
from groundswell.models.hashtags.days import to_date, uses
from groundswell.models.hashtags.features import Featuriser
from groundswell.models.hashtags.reading import histograms
from groundswell.models.hashtags.verdicts import shortfall
from groundswell.models.result import Result

LABELS = ("spike", "periodic", "none", "ambiguous")  # ambiguous rows are counted, and otherwise left out
MIN_TAGS_PER_KIND = 10
POSTS_PER_CARD = 4
SAMPLE = pa.schema(
    [
        ("key", pa.string()),
        ("card", pa.string()),
        ("hashtag", pa.string()),
        ("first_day", pa.date32()),
        ("counts", pa.list_(pa.int32())),
        ("volume", pa.list_(pa.int32())),
    ]
)


def sample(result: Result, count: int, seed: int) -> pa.Table:
    """Tags to label, shuffled: half of them the most used, half drawn from the rest."""
    table = result.table("hashtags").sort_by([("posts", "descending"), ("hashtag", "ascending")])
    if not len(table):
        raise GroundswellError("this result has no hashtag with more than 5 posts")
    posts = result.table("posts")
    daily = histograms(table, posts)
    if note := shortfall(daily.volume):
        raise GroundswellError(f"these hashtags cannot be labelled: {note}")

    random = np.random.default_rng(seed)
    table = table.filter(pc.is_in(table["hashtag"], daily.hashtags))
    top, rest = np.split(np.arange(len(table)), [(count + 1) // 2])
    chosen = table.take(random.permutation(np.r_[top, random.permutation(rest)][:count]))
    used = uses(posts)
    used_tags = pc.index_in(used["hashtag"], chosen["hashtag"]).fill_null(-1).to_numpy()
    first, last = to_date(daily.first_day), to_date(daily.last_day)
    rows = []
    for index, tag in enumerate(chosen.to_pylist()):
        counts = daily[tag["hashtag"]]
        shown = random.permutation(used["row"].to_numpy()[used_tags == index])[:POSTS_PER_CARD]
        texts = [posts["text"][row].as_py() for row in shown]
        text = card(tag["spelling"], counts, daily.volume, daily.first_day, texts)
        values = (f"{tag['hashtag']} {first} {last}", text, tag["hashtag"], first, counts, daily.volume)
        rows.append(dict(zip(SAMPLE.names, values, strict=True)))
    return pa.Table.from_pylist(rows, SAMPLE)


def train(rows: pa.Table, jobs: int) -> tuple[HashtagModel, dict[str, Any]]:
    """A model, and how it scores in cross-validation grouped by tag."""
    from groundswell.models.hashtags import fitting  # scikit-learn is slow to import

    decided, counts, volumes, kinds = _decided(rows)
    tags = np.array(decided["hashtag"].to_pylist())
    for index, kind in enumerate(KINDS):
        if (found := len(set(tags[kinds == index]))) < MIN_TAGS_PER_KIND:
            raise GroundswellError(
                f"training needs {MIN_TAGS_PER_KIND} hashtags of each kind, and these labels have {found} "
                f"that are {kind}"
            )
    model, predicted, probabilities = fitting.fit(fitting.Examples.build(counts, volumes, kinds), tags, jobs)
    report = _report(counts, kinds, predicted, probabilities)
    return model, {"ambiguous": len(rows) - len(decided), "hashtags": len(set(tags))} | report


def evaluate(rows: pa.Table, model: HashtagModel | None = None) -> dict[str, Any]:
    """Scores a model, by default the shipped one, beside the plain rule."""
    decided, counts, volumes, kinds = _decided(rows)
    features = [
        Featuriser(volume)(histogram[None]) for histogram, volume in zip(counts, volumes, strict=True)
    ]
    predicted, probabilities = (model or load_model()).classify(np.vstack(features))
    return (
        {"ambiguous": len(rows) - len(decided)}
        | _report(counts, kinds, predicted, probabilities)
        | {"precision_recall_curve": _curve(kinds != NONE, probabilities)}
    )


def plain_rule(counts: Array) -> bool:
    """The baseline: over half of the posts in the best seven days, or over 70% on one weekday."""
    best_week = np.convolve(counts, np.ones(7, int)).max()
    best_weekday = np.bincount(np.arange(len(counts)) % 7, counts).max()
    return bool(best_week > 0.5 * counts.sum() or best_weekday > 0.7 * counts.sum())


def _decided(rows: pa.Table) -> tuple[pa.Table, list[Array], list[Array], Array]:
    """The rows that have a kind, in a fixed order, with their histograms, volumes and kinds."""
    rows = rows.filter(pc.is_in(rows["label"], pa.array(KINDS)))
    if not len(rows):
        raise GroundswellError("no hashtag is labelled spike, periodic or none")
    rows = rows.sort_by([("source", "ascending"), ("key", "ascending")])
    counts, volumes = ([np.array(days) for days in rows[name].to_pylist()] for name in ("counts", "volume"))
    return rows, counts, volumes, pc.index_in(rows["label"], pa.array(KINDS)).to_numpy()


def _report(counts: list[Array], kinds: Array, predicted: Array, probabilities: Array) -> dict[str, Any]:
    is_event, called_event = kinds != NONE, predicted != NONE
    # As in the paper, the list that a reader sees is the tags called events, the most used first.
    by_posts = np.argsort([-histogram.sum() for histogram in counts], kind="stable")
    top = by_posts[called_event[by_posts]][:10]
    return {
        "rows": len(kinds),
        "events": int(is_event.sum()),
        **_scores(is_event, called_event),
        "precision_at_10": _share(is_event[top].sum(), len(top)),
        "brier": round(float(np.mean((probabilities - is_event) ** 2)), 3),
        **{kind: _scores(kinds == index, predicted == index) for index, kind in enumerate(KINDS) if index},
        "plain_rule": _scores(is_event, np.array([plain_rule(histogram) for histogram in counts])),
    }


def _curve(is_event: Array, probabilities: Array) -> list[dict[str, float | None]]:
    thresholds = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
    return [{"threshold": least, **_scores(is_event, probabilities >= least)} for least in thresholds]


def _scores(truth: Array, called: Array) -> dict[str, float | None]:
    hits = (truth & called).sum()
    return {
        "precision": _share(hits, called.sum()),
        "recall": _share(hits, truth.sum()),
        "f1": _share(2 * hits, called.sum() + truth.sum()),
    }


def _share(part: int, whole: int) -> float | None:
    return round(float(part / whole), 3) if whole else None
