"""The sink."""

import uuid

import apache_beam as beam
import pyarrow.parquet as pq
from apache_beam.io.filesystems import FileSystems

from groundswell.transforms.hourly import OPEN_POSTS, SNAPSHOT
from groundswell.transforms.parts import Part


class WriteTables(beam.PTransform):
    """Writes each part to `folder/<name>/` as Parquet. Snapshots are not tables, and are left out."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = folder

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        return parts | beam.Map(_write, self._folder)


def _write(part: Part, folder: str) -> None:
    if part.name not in (SNAPSHOT, OPEN_POSTS):
        name = f"{'open' if part.provisional else 'part'}-{uuid.uuid4().hex}.parquet"
        with FileSystems.create(FileSystems.join(folder, part.name, name)) as file:
            pq.write_table(part.table, file, compression="zstd")
