"""A result boiled down to what the page shows. The file embeds one digest; `serve` makes them on demand."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.models.result import Result
from groundswell.models.stage import runs
from groundswell.models.tables import with_cluster_id
from groundswell.report import terms
from groundswell.report.choice import Query, choose
from groundswell.report.posts import Census, Sample, shortened
from groundswell.report.quality import describe_quality
from groundswell.report.redaction import is_account, without_accounts
from groundswell.report.scan import ALWAYS, Json, Span, add_up, batches, members
from groundswell.report.stories import FACTS, SHOWN, Scores, best_hours, read_scores

MAX_HEADLINE = 500
LEADERS, LEADERS_SHARE = 150, 10  # the first stories get this many times the others' posts


@dataclass(frozen=True)
class Depth:
    """How much detail stories get. The default is enough for a list.

    Attributes:
        post_bytes: The size of the sample of posts, over all stories.
        images: Thumbnails, over all stories.
        trends: How many of the first stories get their terms' history.
    """

    post_bytes: int = 0
    images: int = 0
    trends: int = 0


class Digest:
    """Makes the page's data. If `redacted`, it holds no author, post, account name or file name."""

    def __init__(self, result: Result, *, redacted: bool = False) -> None:
        self.result = result
        self._redacted = redacted

    @cached_property
    def _volumes(self) -> terms.Volumes:
        return terms.read_volumes(self.result)

    def overview(self) -> Json:
        """What does not depend on the page's filters."""
        volumes = {
            language: {"hours": hours.tolist(), "posts": posts.tolist()}
            for language, (hours, posts) in self._volumes.items()
        }
        return {
            "name": self.result.folder.resolve().name,
            "redacted": self._redacted,
            "volumes": volumes,
            "newest_post": self._newest_post(),
            "quality": describe_quality(self.result, redacted=self._redacted),
        }

    def listing(self, query: Query, max_events: int, max_held: int, depth: Depth) -> Json:
        """The most notable `stories` that match, their `details` by id, and how many matched in all."""
        choice = choose(self.result, query, max_events, max_held)
        # Mixed evenly, so that the first stories, which get the most detail, are of both kinds.
        turns = np.concatenate(
            [np.arange(len(choice.events)) / max_events, np.arange(len(choice.held)) / max_held]
        )
        ids = pa.concat_arrays([choice.events, choice.held]).take(np.argsort(turns, kind="stable"))
        return self._describe(ids, query.span, depth) | {
            "events": {"listed": len(choice.events), "total": choice.all_events},
            "held": {"listed": len(choice.held), "total": choice.all_held},
        }

    def story(self, cluster_id: str, span: Span, depth: Depth) -> Json | None:
        """One story as it was in the span, if it was scored then. An id that has merged still finds it."""
        ids = self._surviving(cluster_id)
        for tried in (span, ALWAYS):
            scored = batches(self.result, "candidates", ["cluster_id"], tried)
            if any(len(members(batch, ids)[0]) for batch in scored):
                return self._describe(ids, tried, depth)
        return None

    def posts(self, cluster_id: str) -> pa.Table | None:
        """All posts of one story, as `export` gives them."""
        ids = self._surviving(cluster_id)
        scores = read_scores(self.result, ids)
        if scores is None:
            return None
        parts = [
            batch.take(members(batch, ids)[0])
            for batch in batches(self.result, "posts", None, Span(scores.span.start))
        ]
        return (
            pa.concat_tables(parts).sort_by([("created_at", "ascending"), ("id", "ascending")])
            if parts
            else None
        )

    def _newest_post(self) -> int | None:
        """In seconds since 1970."""
        last_hour = max((int(hours[-1]) for hours, _ in self._volumes.values()), default=None)
        times = (
            batch["created_at"] for batch in batches(self.result, "posts", ["created_at"], Span(last_hour))
        )
        return max((pc.max(time).value // 10**6 for time in times), default=None)

    def _surviving(self, cluster_id: str) -> pa.Array:
        named = with_cluster_id(pa.table({"cluster_id_then": [cluster_id]}), self.result.table("merges"))
        return named["cluster_id"].combine_chunks()

    def _describe(self, ids: pa.Array, span: Span, depth: Depth) -> Json:
        scores = read_scores(self.result, ids)
        if scores is None:
            return {"stories": [], "details": {}}
        best = best_hours(
            self.result, ids, span, [*SHOWN, "headline_id", *terms.COLUMNS * bool(depth.trends)]
        )
        with ThreadPoolExecutor(1) as beside:
            trends = beside.submit(self._trends, best[: depth.trends])
            census, samples = self._read_posts(ids, best, scores, depth)
        details: Json = {id_: {} for id_ in ids.to_pylist()}
        for name, found in (("sample", samples), ("trends", trends.result())):
            for detail, one in zip(details.values(), found, strict=False):
                detail[name] = one
        return {"stories": self._stories(ids, best, scores, census), "details": details}

    def _read_posts(
        self, ids: pa.Array, best: pa.Table, scores: Scores, depth: Depth
    ) -> tuple[Census, list[list[Json]]]:
        census, sample = Census(len(ids)), None
        if depth.post_bytes and not self._redacted:
            shares = np.where(np.arange(len(ids)) < LEADERS, LEADERS_SHARE, 1)
            headline_ids = best["headline_id"].combine_chunks()
            sample = Sample(scores.lives["size"].to_numpy(), shares, headline_ids, depth.post_bytes)
        columns = sorted({*Census.COLUMNS, *(Sample.COLUMNS if sample else ())})
        for batch in batches(self.result, "posts", columns, scores.span):
            rows, stories = members(batch, ids)
            census.add(batch, rows, stories)
            if sample:
                sample.add(batch, rows, stories)
        return census, sample.by_story(depth.images) if sample else []

    def _trends(self, best: pa.Table) -> list[list[Json]]:
        if not len(best):
            return []
        return [
            [one for one in found if not (self._redacted and is_account(one["term"]).as_py())]
            for found in terms.term_trends(self.result, self._volumes, best)
        ]

    def _stories(self, ids: pa.Array, best: pa.Table, scores: Scores, census: Census) -> list[Json]:
        counted = np.bincount(census.hourly["story"], census.hourly["posts"], len(ids)).astype(np.int64)
        size, authors, born = (scores.lives[name].to_numpy() for name in ("size", "authors", "born"))
        is_whole = counted >= size  # otherwise posts have expired, and the candidates know better
        columns = {
            "id": ids,
            **{name: best[name] for name in ("hour", "is_event", *SHOWN)},
            **{name: pc.round(best[name].cast(pa.float64()), 2) for name in (*FACTS, "probability")},
            "headline": shortened(best["headline"], MAX_HEADLINE),
            "size": np.maximum(counted, size),
            "authors": np.where(is_whole, census.authors, authors),
            "first_seen": np.where(is_whole, census.first_seconds, born * 3600),
            **_hour_by_hour(scores.hourly, census.hourly),
        }
        if self._redacted:
            del columns["headline"], columns["is_sensitive"]
            columns["terms"] = without_accounts(best["terms"])
        stories: list[Json] = pa.table(columns).to_pylist()
        return stories


def _hour_by_hour(scored: pa.Table, counted: pa.Table) -> dict[str, pa.Array]:
    """Parallel lists for each story. `scores` are null where it was not scored, and 0 where not listed."""
    rows = pa.concat_tables([scored, counted], promote_options="default")
    rows = add_up([rows], ["story", "hour"]).sort_by([("story", "ascending"), ("hour", "ascending")])
    offsets = pa.array(runs(rows["story"].to_numpy()), pa.int32())
    lists = {
        "hours": rows["hour"],
        "posts": pc.max_element_wise(rows["posts"], rows["growth"]),
        "scores": pc.round(rows["score"], 3),
    }
    return {
        name: pa.ListArray.from_arrays(offsets, values.combine_chunks()) for name, values in lists.items()
    }
