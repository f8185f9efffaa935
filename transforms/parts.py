"""The element that flows between stages, and its coder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc


@dataclass(frozen=True)
class Part:
    """Some rows of a named table. Beam is slow per element, so every element is a batch.

    Attributes:
        name: What the rows are: "posts", "counts", "candidates", ...
        table: The rows. Between stages they have an `hour` column: whole hours since 1970, UTC.
        provisional: The rows belong to the last hour of a bounded run, which more input may still
            change. They are reported, but leave no trace in a snapshot.
    """

    name: str
    table: pa.Table
    provisional: bool = False


class PartCoder(beam.coders.Coder):
    """A format version, the provisional mark, the name and an Arrow IPC stream."""

    VERSION = 1

    def encode(self, part: Part) -> bytes:
        name = part.name.encode()
        sink = pa.BufferOutputStream()
        sink.write(bytes([self.VERSION, part.provisional, len(name)]) + name.ljust(61))
        with pa.ipc.new_stream(sink, part.table.schema) as writer:
            writer.write_table(part.table)
        return bytes(sink.getvalue().to_pybytes())

    def decode(self, data: bytes) -> Part:
        if data[0] != self.VERSION:
            raise ValueError(f"cannot read an element of format version {data[0]}")
        # The header is padded to 64 bytes so that Arrow's buffers stay aligned.
        table = pa.ipc.open_stream(pa.py_buffer(data)[64:]).read_all()
        return Part(data[3 : 3 + data[2]].decode(), table, bool(data[1]))

    def to_type_hint(self) -> type[Part]:
        return Part


beam.coders.registry.register_coder(Part, PartCoder)


def split_off(label: str, parts: beam.PCollection, *names: str) -> tuple[beam.PCollection, beam.PCollection]:
    """The parts with these names, and the rest."""
    named, rest = parts | label >> beam.Partition(
        lambda part, _: int(part.name not in names), 2
    ).with_output_types(Part)
    return named, rest


def by_language(part: Part) -> Iterator[tuple[str, Part]]:
    languages = pc.unique(part.table["language"]).to_pylist()
    for language in languages:
        rows = part.table.filter(pc.field("language") == language) if len(languages) > 1 else part.table
        yield language, replace(part, table=rows)
