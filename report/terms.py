"""The hourly counts of stories' top terms, with the expected volume and the fit that the classifier saw."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.formats.hours import hour_start
from groundswell.models.events.profiles import TRENDING_TERMS
from groundswell.models.events.trends import HISTORY_HOURS, best_exponential, deviation
from groundswell.models.result import Result
from groundswell.report.scan import Json, batches, to_hours

COLUMNS = ["term_ids", "term_places"]
SHOWN_TERMS = 4
HOURS_BEFORE, HOURS_AFTER = 48, 12
Volumes = dict[str, tuple[Array, Array]]  # each language's hours with posts, and their posts


def read_volumes(result: Result) -> Volumes:
    tables = list(batches(result, "term_volumes", ["hour", "language", "posts"]))
    if not tables:
        return {}
    table = pa.concat_tables(tables).sort_by("hour")
    volumes = {}
    for language in pc.unique(table["language"]).to_pylist():
        rows = table.filter(pc.equal(table["language"], language))
        volumes[language] = to_hours(rows["hour"]), rows["posts"].to_numpy().copy()
    return volumes


def term_trends(result: Result, volumes: Volumes, best: pa.Table) -> list[list[Json]]:
    """For each row of `best_hours`, its top terms around that hour."""
    wanted: dict[str, list[tuple[int, str, int, int]]] = defaultdict(list)
    for story, row in enumerate(best.select(["language", "hour", "terms", *COLUMNS]).to_pylist()):
        at = int(np.searchsorted(volumes[row["language"]][0], row["hour"]))
        measured = zip(row["terms"][:SHOWN_TERMS], row["term_places"], strict=False)
        wanted[row["language"]] += [
            (story, term, row["term_ids"][place], at) for term, place in measured if place < TRENDING_TERMS
        ]
    series = {
        language: _Series(volumes[language], np.array([[id_, at] for _, _, id_, at in terms]))
        for language, terms in wanted.items()
        if terms
    }
    if series:
        since = hour_start(min(one.start for one in series.values()))
        until = hour_start(max(one.stop for one in series.values()))
        for batch in result.batches(
            "term_volumes", ["hour", "language", "terms", "counts"], since=since, until=until
        ):
            for language in series.keys() & set(pc.unique(batch["language"]).to_pylist()):
                series[language].add(batch.filter(pc.equal(batch["language"], language)))

    trends: list[list[Json]] = [[] for _ in range(len(best))]
    for language, one in series.items():
        for index, (story, term, _, _) in enumerate(wanted[language]):
            trends[story].append({"term": term, **one.trend(index)})
    return trends


class _Series:
    """Counts of terms of one language, each over the hours with posts around an hour of its own."""

    WIDTH = HISTORY_HOURS + 1 + HOURS_AFTER

    def __init__(self, volume: tuple[Array, Array], wanted: Array) -> None:
        self._hours, self._totals = volume
        self._terms, self._ends = wanted.T
        self._places = self._ends[:, None] + np.arange(-HISTORY_HOURS, HOURS_AFTER + 1)
        self._counts = np.zeros(self._places.shape)
        self.start = int(self._hours[max(self._places.min(), 0)])
        self.stop = int(self._hours[min(self._places.max(), len(self._hours) - 1)]) + 1

    def add(self, volumes: pa.Table) -> None:
        places = np.searchsorted(self._hours, to_hours(volumes["hour"]))
        near = np.flatnonzero((self._places[:, 0] <= places.max()) & (self._places[:, -1] >= places.min()))
        terms, codes = np.unique(self._terms[near], return_inverse=True)
        lists = volumes["terms"].combine_chunks()
        found = pc.index_in(lists.flatten(), pa.array(terms))
        entries = pc.indices_nonzero(found.is_valid()).to_numpy().astype(np.int64)
        if not len(entries):
            return
        ends = np.cumsum(pc.list_value_length(lists).to_numpy())
        cells = (found.drop_null().to_numpy().astype(np.int64) << 32) + places[
            ends.searchsorted(entries, "right")
        ]
        counts = pc.list_flatten(volumes["counts"]).take(entries)
        asked = (codes[:, None] << 32) + self._places[near]
        answers = counts.take(pc.index_in(asked.ravel(), pa.array(cells))).fill_null(0)
        self._counts[near] += answers.to_numpy().reshape(asked.shape)

    def trend(self, index: int) -> Json:
        """`counts` start at place `start` in the language's volume. The other values are shares of it."""
        end = int(self._ends[index])
        first, shown, stop = max(end - HISTORY_HOURS, 0), max(end + 1 - HOURS_BEFORE, 0), len(self._hours)
        known = self._counts[index, first - end + HISTORY_HOURS :]  # from place `first` on
        counts, totals = known[: end + 1 - first], self._totals[first : end + 1]
        fit, rate, height = best_exponential(self._hours[first : end + 1], counts, totals)
        return {
            "start": shown,
            "counts": known[shown - first : stop - first].astype(int).tolist(),
            "expected": float(counts[:-1].sum() / totals[:-1].sum()) if len(counts) > 1 else None,
            "deviation": round(deviation(counts, totals), 2),
            "fit": round(fit, 3),
            "rate": rate,
            "height": height,
        }
