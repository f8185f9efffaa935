"""Removing posts' text from a result and from its journal."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from groundswell.formats.arrays import Array
from groundswell.formats.carried import OPEN_POSTS
from groundswell.formats.hours import hour_of, hour_start
from groundswell.formats.schema import HOUR_MICROS
from groundswell.formats.spool import hours_of
from groundswell.formats.store import Stored
from groundswell.runners.live.journal import Entry, Journal, spelled
from groundswell.runners.live.notices import Deletion
from groundswell.runners.live.status import LATEST
from groundswell.runners.writer import SPOOL, Writer

DELETED = "[deleted]"
REPORT, REDACTED_REPORT = "report.html", "report-redacted.html"
QUOTED_CHARACTERS = 60  # by which a repost is known, since it may be cut short
_KEPT_STRINGS = ("id", "language", "source", "cluster_id_then")
_RANKINGS = ("candidates", "events", "provisional")


def erase(writer: Writer, journal: Journal, last_deletion: int) -> None:
    """Carries out the journal's deletions up to this number.

    Waiting posts go last, for they are what tells whose a headline is if this has to be done again.
    """
    if not (deletions := journal.deletions_due(last_deletion)):
        return
    eraser = _Eraser(deletions, lambda hour: _posts_of(hour, writer, journal))
    writer.rewrite(eraser.edit)
    entries = journal.entries()
    waiting = [
        entry for entry, table in journal.tables(entries) if eraser.edit(_name(entry), table) is not table
    ]
    for name in set(_RANKINGS).intersection(writer.tables.files):
        writer.tables.rewrite(name, eraser.edit_ranking)
    if eraser.has_changed:
        for report in (REPORT, REDACTED_REPORT):
            (writer.folder / report).unlink(missing_ok=True)
        writer.commit()

    for entry, table in journal.tables(entry for entry in entries if entry.name in _RANKINGS):
        if (edited := eraser.edit_ranking(table)) is not table:
            journal.replace(entry, edited)
    latest = writer.folder / LATEST
    if latest.exists() and eraser.edit_ranking(table := pq.read_table(latest)) is not table:
        latest.unlink()  # editing it could undo a newer step, and the next one brings it back
    _edit_alerts(journal, eraser)
    for entry, table in journal.tables(waiting):
        journal.replace(entry, eraser.edit(_name(entry), table))
    with journal.transaction():
        journal.note_deletions([Deletion("id", found) for found in sorted(eraser.reposts)])
        journal.remember("posts erased", journal.recall("posts erased", 0) + len(eraser.found))
        journal.finish_deletions(last_deletion)


class _Eraser:
    """Learns from each table of posts what is to go from the tables that follow."""

    def __init__(self, deletions: Sequence[Deletion], posts_of: Callable[[int], Iterable[pa.Table]]) -> None:
        self._ids = {value for field, value in deletions if field == "id"}
        self._authors = {value for field, value in deletions if field == "author"}
        # A raw Bluesky record holds only the last part of its post's id.
        self._tokens = {value.lower().rpartition("/")[2] for _, value in deletions}
        self._posts_of = posts_of
        self._quotes: set[str] = set()
        self._urls: set[str] = set()
        self._texts: dict[int, set[str]] = defaultdict(set)  # by hour
        self.found: set[str] = set()
        self.reposts: set[str] = set()
        self.has_changed = False

    def edit(self, name: str, table: pa.Table) -> pa.Table:
        """Waiting posts are dropped. Stored ones keep their row, and so their place in every count."""
        if name == "rejected":
            return self._edit_rejected(table)
        if (
            not {"id", "text", "created_at"} <= set(table.column_names)
            or not (gone := self._find(table)).any()
        ):
            return table
        self.has_changed = True
        if name in (SPOOL, OPEN_POSTS):
            return table.filter(~gone)
        for place, field in enumerate(table.schema):
            if field.name not in _KEPT_STRINGS and (
                field.type == pa.string() or pa.types.is_list(field.type)
            ):
                blank = pa.scalar({"text": "", "hashtags": []}.get(field.name), field.type)
                table = table.set_column(place, field, pc.if_else(gone, blank, table[place]))
        return table

    def _find(self, posts: pa.Table) -> Array:
        gone = _is_in(posts["id"], self._ids) | _is_in(spelled("author", posts["author"]), self._authors)
        has_author_or_image = pc.or_(posts["author"].is_valid(), posts["image"].is_valid())
        gone &= np.asarray(pc.or_(pc.not_equal(posts["text"], ""), has_author_or_image))  # not yet erased
        for post in posts.select(["author", "text", "url", "is_repost"]).filter(gone).to_pylist():
            if not post["is_repost"]:
                self._quotes.add(f"{post['author'] or ''}: {post['text'][:QUOTED_CHARACTERS]}".lower())
                self._urls |= {post["url"]} - {None}
        copies = self._are_reposts(posts) & ~gone
        self.reposts.update(posts["id"].filter(copies).to_pylist())
        hit = posts.filter(gone | copies)
        self.found.update(hit["id"].to_pylist())
        for hour, text in zip(hours_of(hit).tolist(), _folded(hit["text"]), strict=True):
            self._texts[hour].add(text)
        return np.asarray(gone | copies)

    def _are_reposts(self, posts: pa.Table) -> Array:
        """Retweets that credit a forgotten post or author, and boosts, which share their original's URL."""
        is_boost = _is_in(posts["url"], self._urls) & np.asarray(posts["is_repost"].fill_null(False))
        credit = pc.extract_regex(
            posts["text"], rf"(?s)^RT @(?P<name>\w+)(?P<start>: .{{0,{QUOTED_CHARACTERS}}})"
        )
        name, start = (pc.utf8_lower(pc.struct_field(credit, part)) for part in ("name", "start"))
        quotes = pc.binary_join_element_wise(name, start, "")
        return np.asarray(is_boost | _is_in(name, self._authors) | _is_in(quotes, self._quotes))

    def _edit_rejected(self, rejected: pa.Table) -> pa.Table:
        records = rejected["record"].fill_null("").to_pylist()
        gone = [
            not self._tokens.isdisjoint(re.split(r"""[\s"',;|{}\[\]\\]+@?""", r.lower())) for r in records
        ]
        if not any(gone):
            return rejected
        self.has_changed = True
        place = rejected.column_names.index("record")
        return rejected.set_column(place, "record", pc.if_else(gone, DELETED, rejected["record"]))

    def edit_ranking(self, ranking: pa.Table) -> pa.Table:
        """Takes out headlines, and the terms that no other post of their hour has."""
        hours = ranking["hour"].cast(pa.int64()).to_numpy() // HOUR_MICROS
        is_quoted = _is_in(ranking["headline_id"], self._ids | self.found)
        is_quoted &= np.asarray(pc.not_equal(ranking["headline"], DELETED))
        edited = {}
        for hour in set(self._texts).intersection(hours.tolist()):
            rows = np.flatnonzero(hours == hour)
            listed = ranking["terms"].take(rows).to_pylist()
            orphans = self.orphans(hour, {term for terms in listed for term in terms})
            for row, terms in zip(rows.tolist(), listed, strict=True):
                if not orphans.isdisjoint(terms):
                    edited[row] = [term not in orphans for term in terms]
        if not edited and not is_quoted.any():
            return ranking
        self.has_changed = True
        columns = {"headline": pc.if_else(is_quoted, DELETED, ranking["headline"])}
        for name in ("terms", "term_places") if edited else ():
            lists = ranking[name].to_pylist()
            for row, is_kept in edited.items():
                lists[row] = [item for item, kept in zip(lists[row], is_kept, strict=True) if kept]
            columns[name] = pa.array(lists, ranking[name].type)
        for name, column in columns.items():
            ranking = ranking.set_column(ranking.column_names.index(name), ranking.field(name), column)
        return ranking

    def orphans(self, hour: int, terms: set[str]) -> set[str]:
        """Those of the terms that, in this hour, only erased posts have."""
        forgotten = "\n".join(self._texts.get(hour, ()))
        orphans = {term for term in terms if term in forgotten}
        for posts in self._posts_of(hour) if orphans else ():
            others = "\n".join(_folded(posts["text"].filter(~_is_in(posts["id"], self.found))))
            if not (orphans := {term for term in orphans if term not in others}):
                break
        return orphans

    def is_gone(self, post_id: str) -> bool:
        return post_id in self._ids or post_id in self.found


def _edit_alerts(journal: Journal, eraser: _Eraser) -> None:
    for key, text in journal.sql.execute("SELECT key, alert FROM alerts").fetchall():
        if (alert := json.loads(text))["kind"] == "event":
            hour = hour_of(datetime.fromisoformat(alert["hour"]))
            orphans = eraser.orphans(hour, set(alert["terms"]))
            edited = alert | {"terms": [term for term in alert["terms"] if term not in orphans]}
            edited |= {"headline": DELETED} if eraser.is_gone(alert["headline_id"]) else {}
            if edited != alert:
                journal.sql.execute("UPDATE alerts SET alert = ? WHERE key = ?", (json.dumps(edited), key))


def _posts_of(hour: int, writer: Writer, journal: Journal) -> Iterator[pa.Table]:
    yield from (table for _, table in journal.tables(journal.entries(hour, hour)))
    yield from Stored(writer.folder).tables("posts", ["id", "text"], hour_start(hour), hour_start(hour + 1))


def _name(entry: Entry) -> str:
    return SPOOL if entry.name == "posts" else entry.name


def _is_in(column: pa.ChunkedArray, values: set[str]) -> Array:
    return np.array(pc.is_in(column, pa.array(list(values), pa.string())), bool)


def _folded(texts: pa.ChunkedArray) -> list[str]:
    """As terms are spelled."""
    return list(pc.utf8_lower(pc.utf8_normalize(texts, "NFKC")).to_pylist())
