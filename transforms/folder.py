"""A folder on any Beam filesystem, and parts as files in it."""

import contextlib
import json
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import apache_beam as beam
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems

from groundswell.transforms.parts import Part, PartCoder


@dataclass(frozen=True)
class SharedFolder:
    """A folder that the submitting machine and all workers can reach. Paths are relative, with slashes."""

    root: str

    def path(self, relative: str) -> str:
        return str(FileSystems.join(self.root, *relative.split("/")))

    def find(self, pattern: str) -> list[str]:
        """The whole paths of matching files, oldest first."""
        found = FileSystems.match([self.path(pattern)])[0].metadata_list
        return [
            file.path for file in sorted(found, key=lambda file: (file.last_updated_in_seconds, file.path))
        ]

    def read(self, relative: str) -> bytes | None:
        path = self.path(relative)
        return read_file(path) if FileSystems.exists(path) else None

    def read_json(self, relative: str) -> Any:
        data = self.read(relative)
        return data and json.loads(data)

    @contextlib.contextmanager
    def create(self, relative: str) -> Iterator[IO[bytes]]:
        """The file appears, or replaces an earlier one, only once it is whole."""
        folder, _, name = relative.rpartition("/")
        unfinished = self.path(f"{folder}/.{name}.{uuid.uuid4().hex}".lstrip("/"))
        with FileSystems.create(unfinished, compression_type=CompressionTypes.UNCOMPRESSED) as file:
            yield file
        FileSystems.rename([unfinished], [self.path(relative)])

    def write(self, relative: str, data: bytes) -> None:
        with self.create(relative) as file:
            file.write(data)

    def write_json(self, relative: str, value: Any) -> None:
        self.write(relative, json.dumps(value, indent=2).encode() + b"\n")

    def write_part(self, folder: str, part: Part) -> None:
        self.write(f"{folder}/{uuid.uuid4().hex}.part", PartCoder().encode(part))

    def delete(self, folder: str) -> None:
        if "://" in self.root:  # an object store has no folders, only files
            FileSystems.delete(self.find(f"{folder}/**"))
        else:
            shutil.rmtree(self.path(folder), ignore_errors=True)


class ReadParts(beam.PTransform):
    """The parts that `write_part` left in a folder."""

    def __init__(self, shared: SharedFolder, folder: str) -> None:
        super().__init__()
        self._shared, self._pattern = shared, f"{folder}/*.part"

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        return (
            begin
            | beam.Impulse()
            | "List"
            >> beam.FlatMap(lambda _, shared, pattern: shared.find(pattern), self._shared, self._pattern)
            | "Read" >> beam.Map(read_part)
        )


def read_part(path: str) -> Part:
    return PartCoder().decode(read_file(path))


def read_file(path: str) -> bytes:
    with FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
        return bytes(file.read())
