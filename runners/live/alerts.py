"""Which events to announce. The same code serves `watch` and the dry run over a past result."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.errors import GroundswellError
from groundswell.formats.hours import hour_of, hour_start, iso
from groundswell.formats.store import Json, Stored

REMEMBERED_HOURS = 14 * 24  # after an event was last seen
ALIKE = 0.6  # the share of an event's weight, in its top terms, that another must have to be the same
_END_OF_TIME = 2_000_000  # hours since 1970
_SHOWN = ("language", "probability", "size", "authors", "terms", "headline", "headline_id", "is_sensitive")
_COLUMNS = ("hour", "rank", "cluster_id_then", "history_hours", "term_ids", "term_weights", *_SHOWN)
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


@dataclass(frozen=True)
class Conditions:
    """What an event must meet, all at once.

    Attributes:
        authors: Distinct authors or, where posts name none, posts.
        languages: Any of these. By default, any at all.
        keywords: Any of these, as whole words of the headline or terms.
        warm_up: Hours of its language's history. With none, every standing subject looks new.
    """

    probability: float = 0.8
    authors: int = 10
    languages: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    warm_up: int = 2

    def __post_init__(self) -> None:
        if not 0 <= self.probability <= 1:
            raise GroundswellError(f"a probability lies between 0 and 1, unlike {self.probability:g}")
        if self.authors < 0 or self.warm_up < 0:
            raise GroundswellError("--min-authors and --min-history cannot be negative")
        for language in self.languages:
            if not re.fullmatch("[a-z]{2,3}", language):
                raise GroundswellError(f"{language!r} is not a language code such as en or pt")

    def are_met_by(self, row: Json) -> bool:
        return bool(
            row["probability"] >= self.probability
            and (row["authors"] or row["size"]) >= self.authors
            and (not self.languages or row["language"] in self.languages)
            and (
                not self.keywords
                or self._keywords.search(_plain("\n".join([row["headline"], *row["terms"]])))
            )
        )

    @cached_property
    def _keywords(self) -> re.Pattern[str]:
        words = (re.escape(_plain(word).lstrip("#")) for word in self.keywords)
        return re.compile(
            "|".join(word if _UNSPACED.search(word) else rf"(?<!\w){word}(?!\w)" for word in words)
        )


def _plain(text: str) -> str:
    """Without letter case and accents."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare)


class Announcer:
    """Remembers the events that have met the conditions, whether or not they were announced then.

    An event is known by its id, through merges. A cluster that was born in the open hour has no lasting
    id yet, so one that a step announced is also known by its terms until its hour has closed.
    """

    def __init__(self, conditions: Conditions, saved: Json | None = None) -> None:
        saved = saved or {}
        self._conditions = conditions
        self._known: dict[str, int] = saved.get("known", {})  # each id's last hour
        self._unsettled: list[Json] = saved.get("unsettled", [])
        self._next_hour: int = saved.get("next_hour", 0)

    def save(self) -> Json:
        return {"known": self._known, "unsettled": self._unsettled, "next_hour": self._next_hour}

    def consider_step(self, candidates: pa.Table | None, merges: pa.Table | None, since: float) -> list[Json]:
        """The alerts of a provisional ranking, if it ends after `since`."""
        self._merge(merges.to_pylist() if merges else ())
        rows = candidates.select([*_COLUMNS, "as_of"]).to_pylist() if candidates else ()
        return list(self._consider(rows, since))

    def consider_closed(self, stored: Stored, until_hour: int, since: float) -> Iterator[Json]:
        """The alerts of the hours stored since the last call, if they end after `since`."""
        bounds = [hour_start(self._next_hour), hour_start(until_hour)]
        merges = [row for table in stored.tables("merges", None, *bounds) for row in table.to_pylist()]
        merges.sort(key=lambda row: row["hour"], reverse=True)
        for row in self._candidates(stored, bounds):
            while merges and merges[-1]["hour"] <= row["hour"]:
                self._merge([merges.pop()])
            yield from self._consider([row], since)
        self._merge(reversed(merges))
        self._next_hour = max(self._next_hour, until_hour)
        self._unsettled = [event for event in self._unsettled if event["hour"] >= until_hour]
        self._known = {key: hour for key, hour in self._known.items() if hour > until_hour - REMEMBERED_HOURS}

    def _candidates(self, stored: Stored, bounds: list[datetime]) -> Iterator[Json]:
        """In order. Unlikely ones matter only to give an unsettled event its lasting id."""
        floor = 0 if self._unsettled else self._conditions.probability
        tables = stored.tables("candidates", _COLUMNS, *bounds)
        if likely := [table.filter(pc.field("probability") >= floor) for table in tables]:
            ordered = pa.concat_tables(likely).sort_by([("hour", "ascending"), ("rank", "ascending")])
            for batch in ordered.to_batches(10_000):
                yield from batch.to_pylist()

    def _merge(self, merges: Iterable[Json]) -> None:
        for merge in merges:
            if merge["old_id"] in self._known:
                self._known[merge["surviving_id"]] = hour_of(merge["hour"])

    def _consider(self, rows: Iterable[Json], since: float) -> Iterator[Json]:
        for row in rows:
            cluster, hour = row["cluster_id_then"], hour_of(row["hour"])
            is_new = cluster not in self._known
            if is_new and self._is_unsettled(row):
                is_new = False
            elif is_new and not self._conditions.are_met_by(row):
                continue
            self._known[cluster] = hour
            end = row.get("as_of") or hour_start(hour + 1)
            if is_new and "as_of" in row:
                terms = list(zip(row["term_ids"], row["term_weights"], strict=True))
                self._unsettled.append({"hour": hour, "language": row["language"], "terms": terms})
            if is_new and row["history_hours"] >= self._conditions.warm_up and end.timestamp() > since:
                yield {
                    "kind": "event",
                    "key": f"event-{cluster}",
                    "cluster_id": cluster,
                    "hour": iso(hour * 3600),
                    "as_of": iso(end.timestamp()),
                    "is_provisional": "as_of" in row,
                    **{name: row[name] for name in _SHOWN},
                }

    def _is_unsettled(self, row: Json) -> bool:
        terms = set(row["term_ids"])
        return any(
            event["language"] == row["language"]
            and sum(weight**2 for term, weight in event["terms"] if term in terms)
            >= ALIKE * sum(weight**2 for _, weight in event["terms"])
            for event in self._unsettled
        )


def dry_run(stored: Stored, conditions: Conditions) -> list[Json]:
    """The alerts of a watch that had kept up with every hour of a result."""
    return list(Announcer(conditions).consider_closed(stored, _END_OF_TIME, -math.inf))
