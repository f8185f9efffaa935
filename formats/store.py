"""Reading a result on disk: `summary.json`, and a folder of Parquet files for each table.

The manifest in `.state/` says which files make up the last commit. A folder without one, such as a copy
or the output of a streaming job, is read as it lies.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from groundswell.formats.errors import GroundswellError
from groundswell.formats.schema import OUTCOMES, TIME

FORMAT = 1
SUMMARY = "summary.json"
PRIVATE = ".state"
MANIFEST = f"{PRIVATE}/manifest"
PENDING = f"{PRIVATE}/pending"  # a commit's files wait here until the manifest names them
_UNSETTLED_FILES = 3

Json = dict[str, Any]


class ResultChanged(GroundswellError):
    """A writer replaced a file between the reading of the manifest and of that file."""


class Stored:
    """A result's files as of one commit."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = read_manifest(folder)
        self.summary: Json = self._manifest["summary"] if self._manifest else _read_summary(folder)
        self.commit: int = self._manifest["commit"] if self._manifest else 0

    def tables(
        self,
        name: str,
        columns: Sequence[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Iterator[pa.Table]:
        """Each file's rows from `since` to just before `until`, with those of the columns that it has."""
        paths, path = self._paths(name, since, until), ""
        try:
            # A writer replaces a table's last files, so those are opened before it can.
            last = {}
            for path in paths[-_UNSETTLED_FILES:]:
                last[path] = open_committed(self.folder, path)
            for path in paths:
                with last.get(path) or open_committed(self.folder, path) as file:
                    yield _read_between(pq.ParquetFile(file), columns, since, until)
        except FileNotFoundError:
            if Stored(self.folder).commit != self.commit:
                raise ResultChanged(f"{self.folder} changed while it was read; try again") from None
            raise GroundswellError(f"{self.folder} is damaged: {path} is missing") from None
        except pa.ArrowInvalid as error:
            raise GroundswellError(f"{self.folder} is damaged: {path}: {error}") from None

    @property
    def is_ordered(self) -> bool:
        """Whether the files of posts, candidates and events follow each other in time."""
        return self._manifest is not None

    def _paths(self, name: str, since: datetime | None, until: datetime | None) -> list[str]:
        if self._manifest is None:
            found = (self.folder / name).glob("**/[!._]*.parquet")
            return sorted(path.relative_to(self.folder).as_posix() for path in found)
        return [
            file["path"]
            for file in self._manifest["tables"].get(name, ())
            if "first" not in file
            or not ((since and file["last"] < _micros(since)) or (until and file["first"] >= _micros(until)))
        ]


def read_manifest(folder: Path) -> Json | None:
    try:
        manifest: Json = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError:
        raise GroundswellError(f"{folder} is damaged: {MANIFEST} cannot be read") from None
    _check_format(folder, manifest["summary"])
    return manifest


def read_summary(folder: Path) -> Json:
    return Stored(folder).summary


def read_rows(folder: Path, name: str, columns: list[str] | None = None) -> pa.Table | None:
    """A table's stored rows, in no particular order, or None if it has none."""
    tables = list(Stored(folder).tables(name, columns))
    return pa.concat_tables(tables) if tables else None


def summarise(counts: pa.Table) -> Json:
    """The entries of the summary that account for records, from rows of COUNTS."""
    totals = dict.fromkeys(OUTCOMES, 0)
    reasons: dict[str, Counter[str]] = {}
    for row in counts.sort_by([("outcome", "ascending"), ("reason", "ascending")]).to_pylist():
        totals[row["outcome"]] += row["count"]
        if row["reason"]:
            reasons.setdefault(row["outcome"], Counter())[row["reason"]] += row["count"]
    return {"read": sum(totals.values()), **totals, "reasons": reasons}


def pending_path(folder: Path, path: str) -> Path:
    return folder / PENDING / "-".join(PurePosixPath(path).parts)


def open_committed(folder: Path, path: str) -> pa.NativeFile:
    """Opens a file that the manifest names, whether or not it has been moved to its place yet."""
    try:
        return pa.OSFile(str(pending_path(folder, path)))
    except FileNotFoundError:
        return pa.OSFile(str(folder / path))


def time_column(schema: pa.Schema) -> str | None:
    """The column by which a table is partitioned."""
    times = (name for name in ("hour", "created_at") if name in schema.names)
    return next((name for name in times if schema.field(name).type == TIME), None)


def _read_between(
    file: pq.ParquetFile, columns: Sequence[str] | None, since: datetime | None, until: datetime | None
) -> pa.Table:
    names = [name for name in file.schema_arrow.names if columns is None or name in columns]
    time = time_column(file.schema_arrow)
    if time is None or not (since or until):
        return file.read(names)
    table = file.read(list(dict.fromkeys([*names, time])))
    for bound, is_within in ((since, pc.greater_equal), (until, pc.less)):
        if bound and not pc.all(is_kept := is_within(table[time], pa.scalar(bound, TIME))).as_py():
            table = table.filter(is_kept)
    return table.select(names)


def _micros(time: datetime) -> int:
    return int(pa.scalar(time, TIME).value)


def _read_summary(folder: Path) -> Json:
    try:
        summary: Json = json.loads((folder / SUMMARY).read_bytes())
        _check_format(folder, summary)
    except (OSError, ValueError, KeyError, TypeError):
        raise GroundswellError(
            f"{folder} is not a Groundswell result: it has no readable {SUMMARY}"
        ) from None
    return summary


def _check_format(folder: Path, summary: Json) -> None:
    if (found := summary["versions"]["format"]) > FORMAT:
        raise GroundswellError(
            f"{folder} has format {found}, from a later release; this one reads up to {FORMAT}"
        )
