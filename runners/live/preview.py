"""Ranks an unfinished hour from a snapshot, which it leaves as it was.

These are the stages of `pipelines.detect`, called directly: Beam takes a tenth of a second to run a
pipeline, and an archive has tens of thousands of steps. A test holds the two equal.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Arrays, unpack
from groundswell.formats.carried import SNAPSHOT
from groundswell.formats.schema import TIME
from groundswell.models.clustering.fragments import Fragments, by_shard
from groundswell.models.events.candidates import Candidates
from groundswell.models.events.classifier import read_model
from groundswell.models.events.describe import Describe
from groundswell.models.events.profiles import MIN_FLOOR
from groundswell.models.events.ranking import Ranking
from groundswell.models.events.volumes import count_terms
from groundswell.models.intake import Intake, prepare
from groundswell.models.stage import STATE_VERSION, Stage, Tables
from groundswell.models.text import tokenise
from groundswell.pipelines.settings import Settings
from groundswell.runners.direct import Named
from groundswell.runners.live.sample import Sample


class Step(NamedTuple):
    """A provisional ranking, with the merges that it supposes."""

    events: pa.Table | None
    candidates: pa.Table | None
    merges: pa.Table | None


class Preview:
    """Continues from the tables that a run carried over."""

    def __init__(self, settings: Settings, carried: Iterable[Named]) -> None:
        self._settings = settings
        self._model = read_model(settings.model_bytes())
        self._states: dict[tuple[str, str], Arrays] = {
            (row["stage"], row["key"]): unpack(row["state"], row["stage"], STATE_VERSION)
            for name, table in carried
            if name == SNAPSHOT
            for row in table.to_pylist()
        }
        self._topic = None
        if settings.topic:
            from groundswell.models.topics import Topic  # brings SciPy, which is slow to import

            self._topic = Topic.load(settings.topic)

    def pass_hour(self, sample: Sample) -> None:
        """Moves this preview on by an hour that the snapshot does not hold yet."""
        self._describe(sample, keep=True)

    def rank(self, sample: Sample, as_of: int, *, keep: bool = False) -> Step:
        """The ranking of one hour's posts until a second. With `keep`, that also passes the hour."""
        found = self._describe(sample, keep=keep)
        if "described" not in found:
            return Step(None, None, found.get("merges"))
        scored = self._model.score(_scaled(found["described"], sample.share))
        scored = scored.append_column("as_of", pa.repeat(pa.scalar(as_of * 1_000_000, TIME), len(scored)))
        scored = scored.append_column("sample_share", pa.repeat(sample.share, len(scored)))
        ranked = _joined(Ranking(self._settings.top).advance({"scored": scored}))
        return Step(ranked.get("events"), ranked["candidates"], found.get("merges"))

    def _describe(self, sample: Sample, *, keep: bool) -> Tables:
        if not len(posts := sample.posts):
            return {}
        found: Tables = {"posts": prepare(posts)}
        found = self._advance("intake", "", Intake(), found, keep)
        if self._topic and "posts" in found:
            from groundswell.models.topics import TopicGate

            found = self._advance("topic", "", TopicGate(self._topic), {"posts": found["posts"]}, keep)
        if "posts" not in found:
            return {}
        posts = tokenise(found["posts"])
        return _joined(
            named
            for language in pc.unique(posts["language"]).to_pylist()
            for named in self._cluster(language, posts, sample.share, keep)
        )

    def _cluster(self, language: str, posts: pa.Table, share: float, keep: bool) -> Iterable[Named]:
        settings = self._settings
        posts = posts.filter(pc.equal(posts["language"], language))
        clustered = _joined(
            named
            for bucket, rows in by_shard(posts, settings.shards)
            for named in self._advance(
                "cluster",
                f"{language}/{bucket}",
                Fragments(settings.threshold or self._model.threshold),
                {"posts": rows},
                keep,
            ).items()
        )
        min_size = settings.min_size
        if min_size and share < 1:
            min_size = max(math.ceil(min_size * share), min(min_size, MIN_FLOOR))
        inputs = {"summaries": clustered["summaries"], "volumes": count_terms(posts)}
        merged = self._advance("merge", language, Candidates(language, min_size=min_size), inputs, keep)
        if "measured" in merged:
            described = Describe().advance({**merged, **clustered})
            yield from ((name, table) for name, table in described if name == "described")
        yield from ((name, table) for name, table in merged.items() if name == "merges")

    def _advance(self, name: str, key: str, stage: Stage, tables: Tables, keep: bool) -> Tables:
        if saved := self._states.get((name, key)):
            stage.load({label: array.copy() for label, array in saved.items()})
        found = _joined(stage.advance(tables))
        if keep:
            self._states[name, key] = {label: np.asarray(array) for label, array in stage.save().items()}
        return found


def _joined(outputs: Iterable[Named]) -> dict[str, pa.Table]:
    grouped = defaultdict(list)
    for name, table in outputs:
        if len(table):
            grouped[name].append(table)
    return {name: pa.concat_tables(tables) for name, tables in grouped.items()}


def _scaled(candidates: pa.Table, share: float) -> pa.Table:
    """Estimates posts from their sample. Authors stay as counted, since a few may have written them all."""
    growth = candidates["growth"].to_numpy()
    unseen = np.rint(growth / share).astype(np.int64) - growth
    for name in ("size", "growth"):
        place = candidates.column_names.index(name)
        candidates = candidates.set_column(place, name, pc.add(candidates[name], unseen))
    return candidates
