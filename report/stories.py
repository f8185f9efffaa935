"""What the candidates table says about some stories."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from groundswell.models.result import Result
from groundswell.report.choice import is_listed
from groundswell.report.scan import Span, add_up, batches, firsts, members, to_hours

# Shown on a story's page as they were in its best hour.
FACTS = [
    "repost_share", "reply_share", "link_share", "top_author_share", "top_wording_share", "top_hashtag_share",
]  # fmt: skip
SHOWN = [
    "language", "cluster_id_then", "probability", "looks_like", "why", "headline", "is_sensitive", "terms",
    *FACTS,
]  # fmt: skip
_HOURLY = [
    "hour", "cluster_id", "language_rank", "is_event", "score", "growth", "size",
    "authors", "age_hours",
]  # fmt: skip
_BEST_FIRST = [("is_event", "descending"), ("weight", "descending"), ("hour", "ascending")]


@dataclass(frozen=True)
class Scores:
    """The hours in which stories were scored.

    Attributes:
        hourly: A row for each story and hour. Clusters that merged later are added together.
        lives: A row for each story, in order: the hour it was `born`, its `size` and `authors`.
    """

    hourly: pa.Table
    lives: pa.Table

    @property
    def span(self) -> Span:
        """When the stories had posts. In a swelling stream one may grow for a while without being scored."""
        return Span(int(self.lives["born"].to_numpy().min()), int(self.hourly["hour"].to_numpy().max()) + 168)


def read_scores(result: Result, ids: pa.Array) -> Scores | None:
    """None if no story was ever scored."""
    parts = []
    for batch in batches(result, "candidates", _HOURLY):
        rows, stories = members(batch, ids)
        batch = batch.take(rows)
        hours = to_hours(batch["hour"])
        columns = {
            "story": stories,
            "hour": hours,
            "born": hours - batch["age_hours"].to_numpy(),
            "size": batch["size"],
            "authors": batch["authors"],
            "growth": batch["growth"],
            "score": batch["score"].to_numpy() * is_listed(result, batch),
        }
        parts.append(pa.table(columns))
    if not any(map(len, parts)):
        return None
    scored = pa.concat_tables(parts)
    lives = scored.group_by("story").aggregate([("born", "min"), ("size", "max"), ("authors", "max")])
    lives = lives.sort_by("story").select(["born_min", "size_max", "authors_max"])
    return Scores(
        add_up([scored.drop_columns(["born", "size", "authors"])], ["story", "hour"]),
        lives.rename_columns(["born", "size", "authors"]),
    )


def best_hours(result: Result, ids: pa.Array, span: Span, columns: list[str]) -> pa.Table:
    """Each story's strongest candidate within the span, in order of story."""
    best: list[pa.Table] = []
    for batch in batches(
        result, "candidates", ["hour", "cluster_id", "is_event", "score", "growth", *columns], span
    ):
        rows, stories = members(batch, ids)
        is_event = np.asarray(batch["is_event"])[rows]
        keys = {
            "story": stories,
            "hour": to_hours(batch["hour"])[rows],
            "is_event": is_event,
            "weight": np.where(is_event, batch["score"].to_numpy()[rows], batch["growth"].to_numpy()[rows]),
            "row": rows,
        }
        chosen = firsts(pa.table(keys), "story", _BEST_FIRST)
        rest = batch.select(columns).take(chosen["row"])
        best.append(pa.table([*chosen.columns, *rest.columns], names=[*keys, *columns]))
        best = [firsts(pa.concat_tables(best), "story", _BEST_FIRST)]
    return best[0].sort_by("story")
