"""What `serve` answers: the page's data, the result's tables as JSON, and labels."""

import functools
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

import msgspec

from groundswell.formats.errors import GroundswellError
from groundswell.formats.export import write_table
from groundswell.formats.hours import hour_of, hour_start
from groundswell.formats.store import SUMMARY, ResultChanged
from groundswell.models.events.labelling import given_labels, record_label
from groundswell.models.result import TABLES, Result
from groundswell.report.choice import Query
from groundswell.report.digest import Depth, Digest
from groundswell.report.hashtags import hashtag_digest
from groundswell.report.live import live_status
from groundswell.report.page import render_page
from groundswell.report.scan import Json, Span

MAX_EVENTS, MAX_HELD = 500, 250  # of one period, language and search
STORY_DEPTH = Depth(post_bytes=150_000, images=12, trends=1)
MAX_ROWS = 10_000
_ATTEMPTS = 5  # at reading while a writer commits
_JSON = {"Content-Type": "application/json"}
Hour = Annotated[int, msgspec.Meta(ge=0, le=2_000_000)]


class NotFound(GroundswellError):
    pass


@dataclass(frozen=True)
class Reply:
    body: bytes
    headers: dict[str, str] = field(default_factory=_JSON.copy)
    status: HTTPStatus = HTTPStatus.OK


class Filters(msgspec.Struct, frozen=True):
    """The parameters of the page's own requests. Hours count from 1970."""

    start: Hour | None = None
    stop: Hour | None = None
    language: str | None = None
    q: Annotated[str, msgspec.Meta(max_length=200)] = ""
    id: str = ""


class Rows(msgspec.Struct, forbid_unknown_fields=True):
    """The parameters of a request for a table."""

    since: str | None = None
    until: str | None = None
    columns: str | None = None
    offset: Annotated[int, msgspec.Meta(ge=0)] = 0
    limit: Annotated[int, msgspec.Meta(ge=1, le=MAX_ROWS)] = 1_000


class Label(msgspec.Struct, forbid_unknown_fields=True):
    hour: Hour
    cluster_id_then: str
    label: str | None


class Api:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._labelling = threading.Lock()
        self._opened = functools.lru_cache(1)(lambda version: _Edition(Result(folder)))
        self._edition()

    def get(self, path: str, parameters: Mapping[str, str]) -> Reply:
        if path == "/":
            return Reply(render_page({}), {"Content-Type": "text/html; charset=utf-8"})
        if path == "/api/status":
            return _json({"version": self._version(), **live_status(self._folder)})
        return self._retried(lambda edition: edition.get(path, parameters))

    def post(self, path: str, body: bytes) -> Reply:
        if path != "/api/labels":
            raise NotFound(f"nothing can be posted to {path}")
        label = msgspec.json.decode(body, type=Label)
        with self._labelling:
            record_label(self._edition().result, hour_start(label.hour), label.cluster_id_then, label.label)
        return self.get(path, {})

    def _version(self) -> str:
        """Changes with every commit, and when another result takes the folder."""
        summary = self._folder / SUMMARY
        return str(summary.stat().st_mtime_ns) if summary.exists() else ""

    def _edition(self) -> "_Edition":
        return self._opened(self._version())

    def _retried(self, read: Callable[["_Edition"], Reply]) -> Reply:
        for _ in range(_ATTEMPTS - 1):
            try:
                return read(self._edition())
            except ResultChanged:
                self._opened.cache_clear()
        return read(self._edition())


class _Edition:
    """One commit of a result, with its latest answers."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self._digest = Digest(result)
        self._page_data = functools.lru_cache(32)(self._make_page_data)

    def get(self, path: str, parameters: Mapping[str, str]) -> Reply:
        names = list(dict.fromkeys([*TABLES, *self.result.summary.get("tables", ())]))
        match path.split("/")[1:]:
            case ["api", "summary"]:
                return _json(self.result.summary)
            case ["api", "tables"]:
                return _json(names)
            case ["api", "tables", name] if name in names:
                return _json(self._rows(name, msgspec.convert(parameters, Rows, strict=False)))
            case ["api", "labels"]:
                given = given_labels(self.result).items()
                return _json([Label(hour_of(hour), id_, label) for (hour, id_), label in given])
            case ["api", "posts.csv"]:
                return self._csv(parameters.get("id", ""))
            case ["api", "overview" | "listing" | "story" | "hashtags" as kind]:
                return self._page_data(kind, msgspec.convert(parameters, Filters, strict=False))
        raise NotFound(f"there is nothing at {path}; /api/tables lists the tables")

    def _make_page_data(self, kind: str, filters: Filters) -> Reply:
        span = Span(filters.start, filters.stop)
        if kind == "overview":
            return _json(self._digest.overview())
        if kind == "hashtags":
            return _json(hashtag_digest(self.result, filters.q))
        if kind == "listing":
            return _json(
                self._digest.listing(Query(span, filters.language, filters.q), MAX_EVENTS, MAX_HELD, Depth())
            )
        return _json(self._digest.story(filters.id, span, STORY_DEPTH))

    def _rows(self, name: str, asked: Rows) -> Json:
        since, until = _time("since", asked.since), _time("until", asked.until)
        columns = asked.columns.split(",") if asked.columns else None
        rows: list[Json] = []
        passed = 0
        for batch in self.result.batches(name, columns, since, until):
            rows += batch.slice(
                min(max(asked.offset - passed, 0), len(batch)), asked.limit + 1 - len(rows)
            ).to_pylist()
            passed += len(batch)
            if len(rows) > asked.limit:
                return {"rows": rows[:-1], "next_offset": asked.offset + asked.limit}
        return {"rows": rows, "next_offset": None}

    def _csv(self, cluster_id: str) -> Reply:
        posts = self._digest.posts(cluster_id)
        if posts is None:
            raise NotFound(f"there are no posts of {cluster_id}")
        with tempfile.TemporaryDirectory() as folder:
            write_table(posts, path := Path(folder, "posts.csv"))
            headers = {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": "attachment"}
            return Reply(path.read_bytes(), headers)


def _time(name: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise GroundswellError(f"{name} must be like 2024-03-01 or 2024-03-01T18:00Z, not {text!r}") from None
    return time.replace(tzinfo=time.tzinfo or UTC)


def _json(data: Any) -> Reply:
    return Reply(msgspec.json.encode(data))
