"""Chooses clusters to label (Becker et al., section 5.1), and makes the rows that training reads."""

from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.display import one_line
from groundswell.formats.errors import GroundswellError
from groundswell.formats.labels import add_items, read_labels, with_labels, write_labels
from groundswell.formats.schema import POST
from groundswell.models.bags import Bags
from groundswell.models.events.classifier import VERDICT_COLUMNS
from groundswell.models.result import Result
from groundswell.models.text import tokenise

LABELS = ("event", "platform", "other", "ambiguous")
FILE = "labels.parquet"
SAMPLES = ("fastest", "top", "random")
LEADING = 3  # places in an hour that count as fastest or top
READ_POSTS, SHOWN_POSTS, SHOWN_TERMS, TEXT_TERMS = 200, 8, 10, 100
# A row holds no text or names outside its card, and nothing that the current model said.
_LEFT_OUT = {
    "headline", "headline_id", "is_sensitive", "terms", "term_places",
    *VERDICT_COLUMNS, "score", "rank", "language_rank",
}  # fmt: skip


def sample(result: Result, count: int, seed: int) -> pa.Table:
    """Fastest-growing, top-ranked and random clusters in turn, each cluster in one of its hours."""
    candidates = result.table("candidates")
    if not len(candidates):
        raise GroundswellError("this result has no scored cluster to label")
    hours, clusters = candidates["hour"].to_numpy(), candidates["cluster_id"].to_pylist()
    by_growth = np.lexsort((-candidates["growth"].to_numpy(), hours))
    pools = (
        by_growth[np.arange(len(hours)) - np.searchsorted(hours, hours) < LEADING],
        np.flatnonzero(candidates["rank"].to_numpy() <= LEADING),
        np.arange(len(hours)),
    )
    random = np.random.default_rng(seed)
    # Busy hours are drawn more often, or an archive's long quiet stretches would fill the sample.
    weights = (np.sqrt(candidates["growth"].to_numpy()),) * 2 + (np.ones(len(hours)),)
    queues = [
        iter(pool[np.argsort(random.exponential(size=len(pool)) / weight[pool])].tolist())
        for pool, weight in zip(pools, weights, strict=True)
    ]
    chosen: dict[str, tuple[int, str]] = {}
    for _ in range(count):
        for name, queue in zip(SAMPLES, queues, strict=True):
            row = next((row for row in queue if clusters[row] not in chosen), None)
            if row is not None and len(chosen) < count:
                chosen[clusters[row]] = row, name
    rows, names = zip(*chosen.values(), strict=True)
    return training_rows(result, candidates.take(list(rows)), list(names))


def training_rows(result: Result, candidates: pa.Table, samples: list[str]) -> pa.Table:
    """The candidates' features, with a `key`, a `card` to show, and their posts' terms for NB-Text."""
    posts, clusters = result.table("posts"), candidates["cluster_id"].combine_chunks()
    posts = posts.filter(pc.is_in(posts["cluster_id"], clusters)).combine_chunks()
    finals = pc.index_in(posts["cluster_id"], clusters).to_numpy()
    places = pc.index_in(clusters, clusters).to_pylist()
    merges = {merge["old_id"]: merge for merge in result.table("merges").to_pylist()}
    extras = []
    for candidate, name, place in zip(candidates.to_pylist(), samples, places, strict=True):
        members = _members(posts.take(np.flatnonzero(finals == place)), candidate, merges)
        extras.append(
            {
                "key": _key(candidate["hour"], candidate["cluster_id_then"]),
                "sample": name,
                **_card_and_terms(members, candidate),
            }
        )
    rows = candidates.select([name for name in candidates.column_names if name not in _LEFT_OUT])
    for name in extras[0]:
        rows = rows.append_column(name, pa.array([extra[name] for extra in extras]))
    return rows


def record_label(result: Result, hour: datetime, cluster_id_then: str, label: str | None) -> None:
    """Labels one candidate in the result's own label file; None takes the label back."""
    if label is not None and label not in LABELS:
        raise GroundswellError(f"{label!r} is not a label; the labels are {', '.join(LABELS)}")
    candidates = result.table("candidates")
    candidate = candidates.filter(
        (pc.field("hour") == hour) & (pc.field("cluster_id_then") == cluster_id_then)
    )
    if not len(candidate):
        raise GroundswellError(f"no cluster {cluster_id_then} was scored in the hour from {hour}")
    path = result.folder / FILE
    rows = add_items(path, training_rows(result, candidate, ["chosen"]), source_name(result.folder))
    write_labels(with_labels(rows, {_key(hour, cluster_id_then): label}), path)


def given_labels(result: Result) -> dict[tuple[datetime, str], str]:
    """The labels in the result's own label file, by hour and cluster."""
    path = result.folder / FILE
    rows = read_labels(path).select(["hour", "cluster_id_then", "label"]).to_pylist() if path.exists() else []
    return {(row["hour"], row["cluster_id_then"]): row["label"] for row in rows if row["label"]}


def source_name(folder: Path) -> str:
    return folder.resolve().name


def _key(hour: datetime, cluster_id: str) -> str:
    return f"{cluster_id} {hour:%Y-%m-%dT%H}"


def _members(posts: pa.Table, candidate: dict[str, Any], merges: dict[str, dict[str, Any]]) -> pa.Table:
    """Of a final cluster's posts, the latest READ_POSTS that the candidate held at its hour's end."""

    def as_of_hour(cluster_id: str) -> str:
        while cluster_id in merges and merges[cluster_id]["hour"] <= candidate["hour"]:
            cluster_id = merges[cluster_id]["surviving_id"]
        return cluster_id

    ids = [
        id_
        for id_ in pc.unique(posts["cluster_id_then"]).to_pylist()
        if as_of_hour(id_) == candidate["cluster_id_then"]
    ]
    is_member = pc.is_in(posts["cluster_id_then"], pa.array(ids, pa.string()))
    is_earlier = pc.less(posts["created_at"], candidate["hour"] + timedelta(hours=1))
    return posts.filter(pc.and_(is_member, is_earlier))[-READ_POSTS:]


def _card_and_terms(members: pa.Table, candidate: dict[str, Any]) -> dict[str, Any]:
    tokens = tokenise(members.select(POST.names))
    terms = Bags.from_arrow(tokens["terms"]).entries["key"].tolist()
    spellings = dict(zip(terms, pc.list_flatten(tokens["spellings"]).to_pylist(), strict=True))
    counts = Counter(terms).most_common(TEXT_TERMS)
    texts = list(dict.fromkeys(members["text"].to_pylist()))
    shown = np.unique(np.linspace(0, len(texts) - 1, min(SHOWN_POSTS, len(texts))).round().astype(int))
    authors = f", {candidate['authors']:,} authors" if candidate["authors"] else ""
    lines = [
        f"{candidate['hour']:%Y-%m-%d %H:%M} UTC: {candidate['size']:,} posts in "
        f"{candidate['age_hours'] + 1} h, {candidate['growth']:,} in this hour{authors}",
        one_line(
            ", ".join(f"{spellings[term].lower()} {count}" for term, count in counts[:SHOWN_TERMS]), 300
        ),
        *(f"  - {one_line(texts[at], 220)}" for at in shown),
    ]
    return {
        "card": "\n".join(lines),
        "text_terms": [term for term, _ in counts],
        "text_counts": [count for _, count in counts],
    }
