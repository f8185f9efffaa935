"""Which stories a page lists when it cannot list all."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.models.result import Result
from groundswell.models.stage import runs
from groundswell.models.text.vocabulary import plain
from groundswell.report.scan import ALWAYS, Span, add_up, batches, firsts, to_hours

_COLUMNS = ["hour", "language", "language_rank", "cluster_id", "is_event", "score", "growth"]


@dataclass(frozen=True)
class Query:
    """What the page's filters ask for. Every word must occur in a headline or its terms."""

    span: Span = ALWAYS
    language: str | None = None
    words: str = ""


class Shortlist:
    """The stories with the biggest days.

    A day's size is divided by its place in that day and language, so quiet days keep their leading stories.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.seen = pa.array([], pa.string())
        self._best = pa.table({"cluster_id": self.seen, "priority": pa.array([], pa.float64())})

    @property
    def ids(self) -> pa.Array:
        return self._best["cluster_id"].combine_chunks()

    def add(self, candidates: pa.Table, weight: str) -> None:
        rows = candidates.select(["language", "cluster_id", weight])
        rows = rows.append_column("day", pa.array(to_hours(candidates["hour"]) // 24))
        days = add_up([rows], ["day", "language", "cluster_id"])
        days = days.sort_by([("day", "ascending"), ("language", "ascending"), (weight, "descending")])
        languages = days["language"].combine_chunks().dictionary_encode().indices.to_numpy()
        bounds = runs(days["day"].to_numpy(), languages)
        places = np.arange(1, len(days) + 1) - np.repeat(bounds[:-1], np.diff(bounds))
        ranked = pa.table({"cluster_id": days["cluster_id"], "priority": days[weight].to_numpy() / places})
        order = [("priority", "descending"), ("cluster_id", "ascending")]
        self._best = firsts(pa.concat_tables([self._best, ranked]), "cluster_id", order)[: self._limit]
        self.seen = pc.unique(pa.chunked_array([self.seen, *days["cluster_id"].chunks]))


@dataclass(frozen=True)
class Choice:
    """The chosen ids, most notable first, and how many stories of each kind there were to choose from."""

    events: pa.Array
    held: pa.Array
    all_events: int
    all_held: int


def choose(result: Result, query: Query, max_events: int, max_held: int) -> Choice:
    """The events that match, and the clusters that match but never passed as events."""
    events, held = Shortlist(max_events), Shortlist(max_held + max_events)
    passed = pa.array([], pa.string())  # those below their hour's top too
    words = plain(pa.array(query.words.split(), pa.string())).to_pylist()
    for batch in batches(result, "candidates", _COLUMNS + ["headline", "terms"] * bool(words), query.span):
        if query.language:
            batch = batch.filter(pc.equal(batch["language"], query.language))
        if words:
            text = plain(pc.binary_join_element_wise(
                batch["headline"].fill_null(""), pc.binary_join(batch["terms"], " "), " "
            ))  # fmt: skip
            found = [np.asarray(pc.match_substring_regex(text, _word_start(word))) for word in words]
            batch = batch.filter(np.all(found, axis=0))
        events.add(batch.filter(is_listed(result, batch)), "score")
        passed = pc.unique(pa.chunked_array([passed, *batch["cluster_id"].filter(batch["is_event"]).chunks]))
        held.add(batch.filter(pc.invert(batch["is_event"])), "growth")
    held_ids, all_held = (ids.filter(pc.invert(pc.is_in(ids, passed))) for ids in (held.ids, held.seen))
    return Choice(events.ids, held_ids[:max_held], len(events.seen), len(all_held))


def is_listed(result: Result, candidates: pa.Table) -> Array:
    """Whether each candidate is in the `events` table."""
    is_top = candidates["language_rank"].to_numpy() <= result.summary["settings"]["top"]
    return np.asarray(np.asarray(candidates["is_event"]) & is_top)


def _word_start(word: str) -> str:
    """So that iran finds Iranian but not Miranda. Some scripts do not mark where words start."""
    return (r"\b" if re.match("[a-z0-9]", word) else "") + re.escape(word)
