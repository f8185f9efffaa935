"""A result's tables as files of whole days. Thin days share a file, and a dense day has several."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from groundswell.formats.arrays import sorted_by
from groundswell.formats.commits import Commits
from groundswell.formats.schema import HOUR_MICROS
from groundswell.formats.store import Json, open_committed, time_column

DAY_MICROS = 24 * HOUR_MICROS
SMALL_ROWS, SMALL_BYTES = 50_000, 1 << 20  # a file under both is joined by the rows that follow it
_WITHIN_TIME = ("as_of", "rank", "id", "old_id", "language")
# Dictionaries and statistics of values that seldom repeat cost time and save nothing.
_REPETITIVE = {"language", "source", "file", "reason", "model", "why", "hour"}


class Partitions:
    """Writes tables as part of the coming commit.

    Attributes:
        files: For each table, its files in the order of their writing.
    """

    def __init__(self, commits: Commits, files: dict[str, list[Json]]) -> None:
        self._commits = commits
        self.files = files

    def append(self, name: str, rows: pa.Table, *, provisional: bool = False) -> None:
        if not len(rows):
            return
        files = self.files.setdefault(name, [])
        closed = [file for file in files if not file["open"]]
        if not provisional and closed and _is_small(closed[-1]):
            rows = pa.concat_tables([self._read(closed[-1]), rows], promote_options="default")
            self.drop(name, lambda file: file is closed[-1])
        self.files[name] += [self._write(name, days, provisional) for days in _whole_days(rows)]

    def drop(self, name: str, is_unwanted: Callable[[Json], bool] = lambda _: True) -> None:
        for file in filter(is_unwanted, self.files.get(name, ())):
            self._commits.remove(file["path"])
        self.files[name] = list(itertools.filterfalse(is_unwanted, self.files.get(name, ())))

    def rewrite(
        self,
        name: str,
        edit: Callable[[pa.Table], pa.Table],
        is_concerned: Callable[[Json], bool] = lambda _: True,
    ) -> None:
        """Replaces each file for which `edit` returns another table than it was given."""
        kept = []
        for file in self.files.get(name, ()):
            if not is_concerned(file) or (edited := edit(rows := self._read(file))) is rows:
                kept.append(file)
                continue
            self._commits.remove(file["path"])
            if len(edited):
                kept.append(self._write(name, edited, file["open"]))
        self.files[name] = kept

    def drop_before(self, name: str, micros: int) -> None:
        self.drop(name, lambda file: file["last"] < micros)
        self.rewrite(
            name, lambda rows: rows.filter(_times(rows) >= micros), lambda file: file["first"] < micros
        )

    def read(self, name: str) -> Iterator[tuple[Json, pa.Table]]:
        return ((file, self._read(file)) for file in self.files.get(name, ()))

    def _read(self, file: Json) -> pa.Table:
        with open_committed(self._commits.folder, file["path"]) as opened:
            return pq.ParquetFile(opened).read()

    def _write(self, name: str, rows: pa.Table, provisional: bool) -> Json:
        entry: Json = {"rows": len(rows), "open": provisional}
        label = "part"
        if time := time_column(rows.schema):
            times = _times(rows)
            entry |= {"first": int(times.min()), "last": int(times.max())}
            days = {str(np.datetime64(entry[end] // DAY_MICROS, "D")) for end in ("first", "last")}
            label = "_".join(sorted(days))
        entry["path"] = f"{name}/{label}.{self._commits.stamp()}{'.open' * provisional}.parquet"
        options = {"use_dictionary": sorted(_REPETITIVE), "write_statistics": [time] if time else False}
        with self._commits.create(entry["path"]) as file:
            pq.write_table(rows, file, compression="zstd", **options)
            entry["bytes"] = file.tell()
        return entry


def _is_small(file: Json) -> bool:
    return bool(file["rows"] < SMALL_ROWS and file["bytes"] < SMALL_BYTES)


def _times(rows: pa.Table) -> np.ndarray:
    return np.asarray(rows[time_column(rows.schema)].cast(pa.int64()))


def _whole_days(rows: pa.Table) -> Iterator[pa.Table]:
    """The rows in order of time, cut at the first midnight after each SMALL_ROWS of them."""
    time = time_column(rows.schema)
    if time is None:
        yield rows
        return
    order = [time, *(name for name in _WITHIN_TIME if name in rows.column_names)]
    rows = sorted_by(rows, order)
    days, start = _times(rows) // DAY_MICROS, 0
    while start < len(rows):
        stop = int(np.searchsorted(days, days[min(start + SMALL_ROWS, len(rows)) - 1], side="right"))
        yield rows.slice(start, stop - start)
        start = stop
