"""Moving the journal's hours into the result, through the graph."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from groundswell.formats.errors import GroundswellError
from groundswell.formats.hours import iso
from groundswell.formats.schema import counted, hour_starts
from groundswell.formats.store import Json
from groundswell.models.hashtags.days import local_days
from groundswell.models.hashtags.stage import CHANGES, changes_since
from groundswell.pipelines.settings import Settings
from groundswell.runners.backfill.options import SLICE_POSTS
from groundswell.runners.direct import Named
from groundswell.runners.live.erase import erase
from groundswell.runners.live.journal import ANY_HOUR, Entry, Journal
from groundswell.runners.live.sample import lots, share_for
from groundswell.runners.steps import Step
from groundswell.runners.writer import Writer

OVERFLOW = "beyond --max-hour, and kept in the overflow table"
_OVERFLOW_ROWS = 500_000  # of a file


class Committed(NamedTuple):
    """Where the result stands."""

    closed_hour: int | None
    carried: Sequence[Named]
    settings: Settings
    inputs: Sequence[Json]


class Closer:
    """A commit records how far into the journal it reached, so nothing is taken twice after a crash."""

    def __init__(self, writer: Writer, source: str, max_hour: int) -> None:
        if writer.spool.waiting:
            raise GroundswellError(f"a `detect` into {writer.folder} is unfinished; run it again first")
        self._writer, self._journal, self._max_hour = writer, Journal(writer.folder), max_hour
        writer.about["watched"] = sorted({source, *writer.about.get("watched", ())})
        finish_commit(writer, self._journal)

    def standing(self) -> Committed:
        writer = self._writer
        return Committed(writer.closed_hour, writer.carried, writer.settings, writer.state.get("inputs", ()))

    def erase(self, last_deletion: int) -> None:
        erase(self._writer, self._journal, last_deletion)

    def commit(self, last_hour: int, through: int, last_deletion: int) -> Committed:
        """Takes the journal's hours up to `last_hour`, and closes those up to `through`."""
        self.erase(last_deletion)
        writer, entries = self._writer, self._journal.entries(last_hour=last_hour)
        others = defaultdict(list)
        for entry, table in self._journal.tables(entry for entry in entries if entry.hour == ANY_HOUR):
            others[entry.name].append(table)
        writer.receive(
            (name, pa.concat_tables(found, promote_options="default")) for name, found in others.items()
        )
        posts = [
            table
            for hour, own in itertools.groupby(entries, lambda entry: entry.hour)
            if hour != ANY_HOUR
            for table in self._receive_hour(hour, list(own))
        ]
        reached = max((entry.number for entry in entries), default=0)
        writer.state["watch"] = {"journal": self._journal.recall("id"), "reached": [last_hour, reached]}
        has_work = posts or any(name != "snapshot" for name, _ in writer.carried)
        posts = [pa.concat_tables(posts).combine_chunks()] if posts else []
        step = writer.run(posts, through) if has_work else None
        if step:
            self._note_hashtag_changes(step, through)
        writer.commit(step)
        finish_commit(writer, self._journal)
        return self.standing()

    def _note_hashtag_changes(self, step: Step, through: int) -> None:
        """When a day has ended, keeps the rows of the tags whose verdict differs from the day before's."""
        writer, edition = self._writer, step.table("hashtags", provisional=False)
        ends = hour_starts(np.array([writer.closed_hour or through, through]) + 1)
        if not edition or len(set(local_days(ends, writer.settings.day_zone))) == 1:
            return
        changes, writer.state["verdicts"] = changes_since(writer.state.get("verdicts", {}), edition)
        writer.add(CHANGES, changes)

    def _receive_hour(self, hour: int, entries: Sequence[Entry]) -> list[pa.Table]:
        """The graph holds an hour in memory, so of one that is too large it gets a sample."""
        writer, total = self._writer, sum(entry.length for entry in entries)
        if total <= self._max_hour:
            return writer.receive(("posts", table) for _, table in self._journal.tables(entries))
        drawn = np.concatenate([lots(table) for _, table in self._journal.tables(entries)])
        share = share_for(drawn, self._max_hour)
        kept, rest = [], list[pa.Table]()
        for entry, table in self._journal.tables(entries):
            is_kept = lots(table) < share
            writer.receive([("posts", table)])
            kept.append(table.filter(is_kept))
            rest.append(table.filter(~is_kept))
            if sum(map(len, rest)) >= _OVERFLOW_ROWS or entry == entries[-1]:
                writer.add("overflow", pa.concat_tables(rest))
                rest = []
        writer.count(counted("filtered", total - sum(map(len, kept)), OVERFLOW))
        sampled = {iso(hour * 3600): round(share, 6)}
        writer.about["sampled_hours"] = writer.about.get("sampled_hours", {}) | sampled
        return kept


def finish_commit(writer: Writer, journal: Journal) -> None:
    last = writer.state.get("watch")
    if last and last["journal"] == journal.recall("id"):
        journal.prune(*last["reached"])


def slice_end(waiting: dict[int, int], last_hour: int) -> int:
    """The last hour that the next commit takes, on the way to `last_hour`."""
    posts, previous = 0, None
    for hour, count in waiting.items():
        posts += count
        if hour > last_hour:
            break
        if posts > SLICE_POSTS and previous is not None:
            return previous
        previous = hour
    return last_hour
