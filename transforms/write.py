"""A plain sink, for a pipeline of one's own."""

import os
import uuid

import apache_beam as beam
import pyarrow.parquet as pq

from groundswell.formats.carried import OPEN_POSTS, SNAPSHOT
from groundswell.transforms.folder import SharedFolder
from groundswell.transforms.parts import Part


class WriteTables(beam.PTransform):
    """Writes each part to a Parquet file in `folder/<name>/`, on any Beam filesystem, and emits nothing.

    A provisional part's file starts with `open-`. Snapshots and open posts are not tables, and are left out.
    A bundle that the runner retries writes its parts again.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        super().__init__()
        self._folder = SharedFolder(os.fspath(folder))

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        return parts | "Write" >> beam.FlatMap(_write, self._folder)


def _write(part: Part, folder: SharedFolder) -> None:
    if part.name not in (SNAPSHOT, OPEN_POSTS):
        name = f"{'open' if part.provisional else 'part'}-{uuid.uuid4().hex}.parquet"
        with folder.create(f"{part.name}/{name}") as file:
            pq.write_table(part.table, file, compression="zstd")
