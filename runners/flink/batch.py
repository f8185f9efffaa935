"""A backfill's slices as Flink jobs. Tables go there and back through a shared folder."""

import uuid
from collections.abc import Sequence
from pathlib import Path

import apache_beam as beam

from groundswell.formats.store import PRIVATE
from groundswell.pipelines.settings import Settings
from groundswell.runners.direct import Named, detect_slice
from groundswell.runners.flink.probe import check_workers
from groundswell.runners.flink.session import Session
from groundswell.transforms.folder import SharedFolder, read_part
from groundswell.transforms.parts import Part

_ROWS = 65_536  # in one element, so that workers share a large table


class FlinkRunner:
    """A `Runner` that exchanges files in the result's folder, or in a given `temp_location`."""

    def __init__(self, session: Session, out: Path) -> None:
        self._session = session
        self._shared = SharedFolder(session.option("temp_location") or str(out.absolute() / PRIVATE))
        self._work = f"groundswell-{uuid.uuid5(uuid.NAMESPACE_URL, out.absolute().as_uri())}"
        self._is_checked = False

    def __call__(self, settings: Settings, tables: Sequence[Named]) -> list[Part]:
        if not self._is_checked:
            check_workers(self._session, self._shared)
            self._is_checked = True
        # A job of a run that was killed may still be writing, so each has a folder of its own.
        folder = SharedFolder(self._shared.path(f"{self._work}/{uuid.uuid4().hex}"))
        try:
            for name, table in tables:
                for start in range(0, len(table), _ROWS):
                    folder.write_part("in", Part(name, table.slice(start, _ROWS)))
            # A retry would leave its outputs beside those of the first try. The backfill resumes instead.
            self._session.run(
                lambda pipeline: _build(pipeline, folder, settings),
                folder.root,
                number_of_execution_retries=0,
                environment_cache_millis=10_000,
            )
            return [read_part(path) for path in folder.find("out/*.part")]
        finally:
            self._shared.delete(self._work)


def _build(pipeline: beam.Pipeline, folder: SharedFolder, settings: Settings) -> None:
    parts = pipeline | beam.Create(folder.find("in/*.part")) | "Read" >> beam.Map(read_part)
    _ = detect_slice(parts, settings) | "Write" >> beam.Map(lambda part: folder.write_part("out", part))
