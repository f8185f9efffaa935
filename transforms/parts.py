"""The element that flows between stages, and its coder."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import apache_beam as beam
import numpy as np
import pyarrow as pa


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


PIECE_BYTES = 8 << 20  # Flink fails on a record that outgrows a sort buffer: 50 MB for each GB it manages
_HELD: ContextVar[list[Part] | None] = ContextVar("held", default=None)


@contextmanager
def by_reference() -> Iterator[None]:
    """For a pipeline that runs wholly in this thread: a part is encoded as its number, and never copied."""
    token = _HELD.set([])
    try:
        yield
    finally:
        _HELD.reset(token)


class PartCoder(beam.coders.Coder):
    """A format version, the provisional mark, the name and an Arrow IPC stream."""

    VERSION = 1

    def encode(self, part: Part) -> bytes:
        if (held := _HELD.get()) is not None:
            held.append(part)
            return (len(held) - 1).to_bytes(8)
        name = part.name.encode()
        sink = pa.BufferOutputStream()
        sink.write(bytes([self.VERSION, part.provisional, len(name)]) + name.ljust(61))
        with pa.ipc.new_stream(sink, part.table.schema) as writer:
            writer.write_table(part.table)
        return bytes(sink.getvalue().to_pybytes())

    def decode(self, data: bytes) -> Part:
        if (held := _HELD.get()) is not None:
            return held[int.from_bytes(data)]
        if data[0] != self.VERSION:
            raise ValueError(f"cannot read an element of format version {data[0]}")
        # The header is padded to 64 bytes so that Arrow's buffers stay aligned.
        table = pa.ipc.open_stream(pa.py_buffer(data)[64:]).read_all()
        return Part(data[3 : 3 + data[2]].decode(), table, bool(data[1]))

    def to_type_hint(self) -> type[Part]:
        return Part


beam.coders.registry.register_coder(Part, PartCoder)


def split_off(label: str, parts: beam.PCollection, *names: str) -> tuple[beam.PCollection, beam.PCollection]:
    """The parts with these names, and the rest. `Partition` would lose their type, and have them pickled."""
    named = parts | label >> beam.Filter(lambda part: part.name in names).with_output_types(Part)
    rest = parts | f"Not {label}" >> beam.Filter(lambda part: part.name not in names).with_output_types(Part)
    return named, rest


def in_pieces(element: tuple[str, Part]) -> Iterator[tuple[str, Part]]:
    """Cuts a keyed part down to what a runner can shuffle."""
    key, part = element
    if _HELD.get() is not None or part.table.nbytes <= PIECE_BYTES:
        yield element
        return
    rows = max(1, len(part.table) * PIECE_BYTES // part.table.nbytes)
    for start in range(0, len(part.table), rows):
        yield key, replace(part, table=part.table.slice(start, rows))


def by_language(part: Part) -> Iterator[tuple[str, Part]]:
    """Copies nothing where each language's rows lie together, as the intake leaves them."""
    languages = part.table["language"].combine_chunks().dictionary_encode()
    for code, language in enumerate(languages.dictionary.to_pylist()):
        rows = np.flatnonzero(languages.indices.to_numpy() == code)
        is_run = rows[-1] - rows[0] < len(rows)
        yield (
            language,
            replace(part, table=part.table.slice(rows[0], len(rows)) if is_run else part.table.take(rows)),
        )
