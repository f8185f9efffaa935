"""Files and tables as a collection of posts."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam

from groundswell.formats.reading import Piece, ReadOptions, plan, read
from groundswell.transforms.parts import Part


class ReadPosts(beam.PTransform):
    """Reads posts of any known format as `Part`s named "posts", "rejected", "counts" and "notes".

    Args:
        inputs: Paths, folders, globs, URLs, frames or pieces from `plan`. They are checked at once.
        options: How to read them.
    """

    def __init__(self, inputs: Any, options: ReadOptions | None = None) -> None:
        super().__init__()
        self._options = options or ReadOptions()
        self._pieces = plan(inputs, self._options)

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        return (
            begin
            | "Pieces" >> beam.Create(self._pieces, reshuffle=True)
            | "Read" >> beam.FlatMap(_read_parts, self._options).with_output_types(Part)
        )


def _read_parts(piece: Piece, options: ReadOptions) -> Iterator[Part]:
    for name, table in read(piece, options):
        yield Part(name, table)
