"""Reading on from where a file was left."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from groundswell.formats.reading import Piece, ReadOptions, json_text, read
from groundswell.formats.reading.accounts import Named
from groundswell.formats.reading.archives import Member, unpack
from groundswell.formats.reading.delimited import posts_header
from groundswell.formats.reading.options import BLOCK_BYTES, HEAD_BYTES, MAX_JSON_BYTES
from groundswell.formats.reading.streams import Budget, LongLine, Stream, kind_of, line_blocks
from groundswell.formats.schema import COUNTS
from groundswell.formats.store import Json
from groundswell.runners.live.notices import Deletion, deletions
from groundswell.runners.live.sources.feed import Batch

SETTLE_SECONDS = 2.0  # without a change, before a file that can only be read whole is taken to be whole
ABANDON_SECONDS = 60.0  # without a change, before an unfinished last row is taken as it is
MARK_BYTES = 4096


@dataclass(frozen=True)
class Bookmark:
    """How far a file has been read.

    Attributes:
        done: Bytes.
        line: The number of the next line.
        mark: A digest of the first and last of those bytes, by which the file is known again.
        delivered: Of a file that is read whole, the rows of each kind that were passed on.
    """

    done: int = 0
    line: int = 1
    mark: str = ""
    delivered: dict[str, int] = field(default_factory=dict)


class GrowingFile:
    """A file as it stood at one look. Lines of JSON and CSV are read as they come, anything else whole.

    Attributes:
        has_more: `read_on` left something for later.
        is_arriving: It left the whole file, which is new and still being written.
    """

    def __init__(self, path: Path, options: ReadOptions) -> None:
        status = path.stat()
        self.path, self.version = path, (status.st_size, status.st_mtime_ns)
        self.has_more = self.is_arriving = False
        self._size, self._options = status.st_size, options
        self._quiet_seconds = abs(time.time() - status.st_mtime)
        self._whole = Piece(str(path), status.st_size, str(path.absolute()), stop=status.st_size)

    def continues(self, bookmark: Bookmark) -> bool:
        try:
            return bookmark.done <= self._size and self._mark(bookmark.done) == bookmark.mark
        except OSError:
            return False

    def bookmark_after(self, entry: Json) -> Bookmark | None:
        """Where `detect` left off, if the file still starts with what that entry of its ledger describes."""
        done, digest, line = entry["signature"][0], hashlib.sha256(), 1
        for start in range(0, done, BLOCK_BYTES):
            block = self._bytes(start, min(start + BLOCK_BYTES, done))
            digest.update(block)
            line += block.count(b"\n")
        delivered = {f"{outcome}: {reason}": count for outcome, reason, count in entry["skipped"]}
        rejected = sum(count for outcome, _, count in entry["skipped"] if outcome == "rejected")
        delivered |= {"posts": entry["posts"], "rejected": rejected}
        return (
            Bookmark(done, line, self._mark(done), delivered)
            if digest.hexdigest() == entry["sha256"]
            else None
        )

    def read_on(self, bookmark: Bookmark) -> Iterator[tuple[Batch, Bookmark]]:
        head = self._bytes(0, min(HEAD_BYTES, self._size))
        is_plain = kind_of(head) == "text" and self._options.encoding == "utf-8" and b"\0" not in head[:200]
        if not head.strip():
            return
        if is_plain and b"\n" in head and json_text.is_json(head) and json_text.is_json_lines(head):
            yield from self._read_lines(replace(self._whole, kind="lines"), bookmark)
        elif is_plain and b"\n" in head and not json_text.is_json(head):
            header = posts_header(head, self._options)
            yield from self._read_lines(replace(self._whole, kind="rows", header=header), bookmark)
        elif self._quiet_seconds < SETTLE_SECONDS:
            self.has_more, self.is_arriving = True, not bookmark.done
        elif is_plain and self._quiet_seconds < ABANDON_SECONDS and self._is_cut(head):
            self.has_more = True
        elif bookmark.done < self._size or "unfinished" in bookmark.delivered:
            yield from self._read_whole(bookmark)

    def _is_cut(self, head: bytes) -> bool:
        """Whether this is a first line that its writer has yet to finish."""
        return b"\n" not in head and b"\r" not in head and not _is_json_value(self._bytes(0, self._size))

    def _read_lines(self, lines: Piece, bookmark: Bookmark) -> Iterator[tuple[Batch, Bookmark]]:
        while bookmark.done < self._size:
            data = self._whole_records(bookmark.done, is_csv=lines.kind == "rows")
            if not data:
                self.has_more = True
                return
            start, stop = bookmark.done, bookmark.done + len(data)
            piece = replace(lines, start=start, stop=stop, size=len(data), first_position=bookmark.line)
            notices = list(deletions(data.split(b"\n"))) if lines.kind == "lines" else []
            batch = Batch(tables=list(read(piece, self._options)), deletions=notices)
            bookmark = Bookmark(stop, bookmark.line + data.count(b"\n"), self._mark(stop))
            yield batch, bookmark

    def _whole_records(self, start: int, *, is_csv: bool) -> bytes:
        """The next block, without a last record that its writer may not have finished."""
        for size in (BLOCK_BYTES, MAX_JSON_BYTES + 1):
            data = self._bytes(start, min(start + size, self._size))
            is_last = start + size >= self._size
            end = _rows_end(data) if is_csv else data.rfind(b"\n") + 1
            if is_last and (
                self._quiet_seconds > ABANDON_SECONDS or (not is_csv and _is_json_value(data[end:]))
            ):
                return data
            if end or is_last:
                return data[:end]
        return data  # past the limit, for the reader to reject

    def _read_whole(self, bookmark: Bookmark) -> Iterator[tuple[Batch, Bookmark]]:
        """A compressed file may have grown, so what was delivered before is read again and left out."""
        delivered = Counter(bookmark.delivered) | Counter(unfinished=1)
        seen: Counter[str] = Counter()
        bookmark = Bookmark(self._size, 1, self._mark(self._size))
        for name, table in read(self._whole, self._options):
            notices = self._deletions() if name == "counts" and _has_notices(table) else []
            fresh = _not_yet_delivered(name, table, seen, delivered)
            delivered |= seen
            yield Batch(tables=[fresh], deletions=notices), replace(bookmark, delivered=dict(delivered))
        del delivered["unfinished"]
        yield Batch(), replace(bookmark, delivered=dict(delivered))

    def _deletions(self) -> list[Deletion]:
        found: list[Deletion] = []
        with self.path.open("rb") as file:
            whole = Member(self._whole.source, Stream(file.read, self._size))
            for member in unpack(whole, Budget(self._whole.source, self._size)):
                for lines in line_blocks(member.stream, MAX_JSON_BYTES) if isinstance(member, Member) else ():
                    found += [] if isinstance(lines, LongLine) else deletions(lines)
        return found

    def _mark(self, done: int) -> str:
        ends = self._bytes(0, min(MARK_BYTES, done)) + self._bytes(max(done - MARK_BYTES, 0), done)
        return hashlib.blake2b(ends, digest_size=12).hexdigest()

    def _bytes(self, start: int, stop: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(stop - start)


# Rows up to their line's end. Only a quote that opens a cell can hide one.
_ROWS = re.compile(rb'(?:(?:[^"\n]++|(?<![^,;|\t\n])"[^"]*+(?:""[^"]*+)*+"|(?<=[^,;|\t\n])")*+\n)*+')


def _rows_end(data: bytes) -> int:
    rows = _ROWS.match(data)
    return rows.end() if rows else 0


def _is_json_value(data: bytes) -> bool:
    try:
        return bool(json_text.decode(data))
    except ValueError:
        return False


def _has_notices(counts: pa.Table) -> bool:
    return "notices" in counts["outcome"].to_pylist()


def _not_yet_delivered(name: str, table: pa.Table, seen: Counter[str], delivered: Counter[str]) -> Named:
    """Adds the table to what this reading has seen, and returns the part that an earlier one did not."""
    if name != "counts":
        skipped = max(delivered[name] - seen[name], 0)
        seen[name] += len(table)
        return name, table.slice(min(skipped, len(table)))
    rows = table.to_pylist()
    for row in rows:
        key = f"{row['outcome']}: {row['reason']}"
        seen[key] += row["count"]
        row["count"] = max(seen[key] - delivered[key], 0)
    return name, pa.Table.from_pylist(rows, COUNTS)
