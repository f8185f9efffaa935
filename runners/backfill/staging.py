"""Reading the inputs into the spool."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import ReadOptions, read
from groundswell.formats.schema import TIME, counted
from groundswell.formats.store import Json
from groundswell.runners.backfill.inputs import Input, by_content, reading_of
from groundswell.runners.backfill.options import Backfill
from groundswell.runners.continuity import START_AFRESH
from groundswell.runners.progress import Progress
from groundswell.runners.writer import Writer

BEFORE_SINCE, AFTER_UNTIL = "before --since", "from --until on"
RUN_BYTES = 96 << 20  # of posts, sorted in memory at a time


def is_due(given: Input, until: datetime | None) -> bool:
    """Whether an input is new, or was read only up to an earlier time."""
    if given.earlier is None:
        return True
    read_until = _read_until(given.earlier)
    if until and (read_until is None or until < read_until):
        raise GroundswellError(
            f"{given.source} was read into this result past that --until. Use a later one, {START_AFRESH}"
        )
    return read_until != until


class Stager:
    """Commits whole inputs, so a resumed run reads each one either entirely or not at all."""

    def __init__(self, writer: Writer, options: ReadOptions, backfill: Backfill, progress: Progress) -> None:
        self._writer, self._options, self._progress = writer, options, progress
        self._until = backfill.until
        self._earliest = _earliest(backfill, writer.closed_hour)
        self._held: list[pa.Table] = []
        self._held_bytes = 0

    def stage(self, inputs: Sequence[Input]) -> None:
        writer = self._writer
        committed = len(writer.spool.runs)
        for copies in by_content(inputs):
            if copies[0].earlier:
                self._read_on(copies[0])
            else:
                for given in copies:
                    self._read(given)
            if len(writer.spool.runs) > committed:
                self._commit()
                committed = len(writer.spool.runs)
        self._commit()

    def _read(self, given: Input) -> None:
        posts, skipped = 0, Counter[tuple[str, str]]()
        for piece in given.pieces:
            for name, table in read(piece, self._options):
                if name == "counts":
                    skipped.update(
                        {(row["outcome"], row["reason"]): row["count"] for row in table.to_pylist()}
                    )
                for received in self._writer.receive([(name, table)]):
                    posts += len(received)
                    self._hold(self._within_bounds(received))
            self._progress.advance(piece.size)
        entry: Json = {
            "source": given.source,
            "path": given.path,
            "signature": given.signature,
            "bytes": given.size,
            "sha256": given.digest,
            "reading": reading_of(self._options),
            "until": self._until and self._until.isoformat(),
            "posts": posts,
            "skipped": [[*key, count] for key, count in skipped.items()],
        }
        self._writer.state.setdefault("inputs", []).append(entry)

    def _read_on(self, given: Input) -> None:
        """Takes the posts that an earlier --until left out."""
        entries = [entry for entry in self._writer.state["inputs"] if entry["sha256"] == given.digest]
        start = pa.scalar(_read_until(entries[0]), TIME)
        for piece in given.pieces:
            for posts in (table for name, table in read(piece, self._options) if name == "posts"):
                left_out = pa.concat_tables([posts.filter(pc.field("created_at") >= start)] * len(entries))
                self._writer.count(counted("filtered", -len(left_out), AFTER_UNTIL))
                self._hold(self._within_bounds(left_out))
            self._progress.advance(piece.size)
        for entry in entries:
            entry["until"] = self._until and self._until.isoformat()

    def _within_bounds(self, posts: pa.Table) -> pa.Table:
        tests = (self._earliest, pc.greater_equal, BEFORE_SINCE), (self._until, pc.less, AFTER_UNTIL)
        for bound, is_within, reason in tests:
            if bound:
                kept = posts.filter(is_within(posts["created_at"], pa.scalar(bound, TIME)))
                self._writer.count(counted("filtered", len(posts) - len(kept), reason))
                posts = kept
        return posts

    def _hold(self, posts: pa.Table) -> None:
        self._held.append(posts)
        self._held_bytes += posts.nbytes
        if self._held_bytes >= RUN_BYTES:
            self._spill()

    def _spill(self) -> None:
        if self._held:
            self._writer.spool.add(pa.concat_tables(self._held))
        self._held, self._held_bytes = [], 0

    def _commit(self) -> None:
        self._spill()
        self._writer.about["inputs"] = [
            {name: entry[name] for name in ("source", "bytes", "sha256")}
            | {"records": entry["posts"] + sum(count for *_, count in entry["skipped"])}
            for entry in sorted(self._writer.state.get("inputs", ()), key=lambda entry: entry["source"])
        ]
        self._writer.commit()


def _read_until(entry: Json) -> datetime | None:
    return datetime.fromisoformat(entry["until"]) if entry["until"] else None


def _earliest(backfill: Backfill, closed_hour: int | None) -> datetime | None:
    """Once the warm-up is over, its posts can add nothing."""
    if backfill.since is None:
        return None
    is_warm = closed_hour is not None and (closed_hour + 1) * 3600 >= backfill.since.timestamp()
    return backfill.since - (timedelta() if is_warm else backfill.warm_up)
