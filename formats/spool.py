"""Posts that have been read and wait for their turn, in files that are each sorted by hour.

The files are uncompressed Arrow, so a stretch of hours is read from each without touching the rest.
"""

import contextlib
import shutil
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.formats.commits import durable, sync_folder
from groundswell.formats.errors import GroundswellError
from groundswell.formats.schema import HOUR_MICROS

_INDEX = b"groundswell.hours"  # in the schema's metadata: the file's hours, and then their numbers of posts


@dataclass(frozen=True)
class Run:
    """A file of the spool, of whose rows the first `done` are committed."""

    name: str
    rows: int
    done: int = 0


def hours_of(posts: pa.Table) -> Array:
    return np.asarray(posts["created_at"].cast(pa.int64()).to_numpy() // HOUR_MICROS)


class Spool:
    """A folder of runs. It is the result's manifest that says which of them count."""

    def __init__(self, folder: Path, runs: Iterable[Run] = ()) -> None:
        self.folder = folder
        self.runs = list(runs)

    @property
    def waiting(self) -> int:
        return sum(run.rows - run.done for run in self.runs)

    def bytes_per_post(self) -> float:
        posts = sum(run.rows for run in self.runs)
        return sum(self._open(run).read_all().nbytes for run in self.runs) / max(posts, 1)

    def add(self, posts: pa.Table) -> None:
        if not len(posts):
            return
        hours = hours_of(posts)
        if (np.diff(hours) < 0).any():
            posts = posts.take(np.argsort(hours, kind="stable"))
        index = np.concatenate(np.unique(hours, return_counts=True)).astype("<i8")
        schema = posts.schema.with_metadata({_INDEX: index.tobytes()})
        run = Run(f"{uuid.uuid4().hex}.arrow", len(posts))
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with durable(self.folder / run.name) as file, pa.ipc.new_file(file, schema) as writer:
            writer.write_table(posts)
        sync_folder(self.folder)
        self.runs.append(run)

    def histogram(self) -> tuple[Array, Array]:
        """The hours that have posts waiting, and how many each has."""
        found = [np.zeros((2, 0), np.int64)]
        for run in self.runs:
            index = self._index(run)
            found.append(index[:, np.cumsum(index[1]) > run.done])
        hours, counts = np.concatenate(found, axis=1)
        distinct, places = np.unique(hours, return_inverse=True)
        return distinct, np.bincount(places, counts).astype(np.int64)

    def through(self, hour: int) -> list[pa.Table]:
        """The waiting posts up to and including an hour."""
        stops = [self._stop(run, hour) for run in self.runs]
        return [self._rows(run, stop) for run, stop in zip(self.runs, stops, strict=True) if stop > run.done]

    def finish(self, hour: int) -> None:
        """Marks those posts as done."""
        runs = (replace(run, done=self._stop(run, hour)) for run in self.runs)
        self.runs = [run for run in runs if run.done < run.rows]

    def rewrite(self, edit: Callable[[pa.Table], pa.Table]) -> None:
        """Replaces each run that `edit` changes. Its done rows are looked at too, since they hold text."""
        runs, self.runs = self.runs, []
        for run in runs:
            whole = self._rows(replace(run, done=0), run.rows)
            if edit(whole) is whole:
                self.runs.append(run)
            else:
                self.add(edit(whole.slice(run.done)))

    def prune(self, keep: Sequence[Run]) -> None:
        """Deletes the other files."""
        if not keep:
            shutil.rmtree(self.folder, ignore_errors=True)
            return
        for path in set(self.folder.glob("*.arrow")) - {self.folder / run.name for run in keep}:
            with contextlib.suppress(PermissionError):  # Windows keeps a mapped file; a later call gets it
                path.unlink()

    def _open(self, run: Run) -> pa.ipc.RecordBatchFileReader:
        try:
            return pa.ipc.open_file(pa.memory_map(str(self.folder / run.name)))
        except (FileNotFoundError, pa.ArrowInvalid):
            raise GroundswellError(
                f"the posts that an unfinished run staged in {self.folder} are gone or damaged;"
                " put them back, or pass --overwrite to start afresh"
            ) from None

    def _index(self, run: Run) -> Array:
        return np.frombuffer(self._open(run).schema.metadata[_INDEX], "<i8").reshape(2, -1)

    def _stop(self, run: Run, hour: int) -> int:
        hours, counts = self._index(run)
        return max(int(counts[hours <= hour].sum()), run.done)

    def _rows(self, run: Run, stop: int) -> pa.Table:
        return self._open(run).read_all().slice(run.done, stop - run.done).replace_schema_metadata()
