"""Sums of counts in fixed windows of event time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import apache_beam as beam
import pyarrow as pa
from apache_beam.transforms.window import FixedWindows, GlobalWindows, TimestampedValue

from groundswell.models.stage import runs
from groundswell.transforms.hourly import SHARD_DELAY, WINDOW_DELAY, Keyed, end_of
from groundswell.transforms.parts import Part, PartCoder

Add = Callable[[Iterable[pa.Table]], pa.Table]
_Key = tuple[str, int, bool]  # with the window's number, since many windows on one key are slow


class SumInWindows(beam.PTransform):
    """Takes keyed parts whose rows are in order of `hour`; emits one part for each key and window.

    Args:
        add: Sums tables, keeping their hours apart.
        hours: The length of a window. In a stream it must be 1. On bounded input longer ones give the same
            sums sooner, as Beam spends more on a window than a thin hour's counting takes.
    """

    def __init__(self, add: Add, hours: int) -> None:
        super().__init__()
        self._add, self._hours = add, hours

    def expand(self, keyed: beam.PCollection) -> beam.PCollection:
        return (
            keyed
            | "Stamp" >> beam.FlatMap(_stamped, self._hours).with_output_types(tuple[_Key, Part])
            | "Windows" >> beam.WindowInto(FixedWindows(3600 * self._hours, offset=WINDOW_DELAY / 1000))
            | "Sum" >> beam.CombinePerKey(_Sum(self._add))
            | "Leave windows" >> beam.WindowInto(GlobalWindows())
            | "Key" >> beam.MapTuple(lambda key, part: (key[0], part)).with_output_types(Keyed)
        )


def _stamped(element: Keyed, hours: int) -> Iterator[TimestampedValue]:
    key, part = element
    windows = part.table["hour"].to_numpy() // hours
    for start, stop in pairwise(runs(windows).tolist()):
        window, rows = int(windows[start]), replace(part, table=part.table.slice(start, stop - start))
        stamp = end_of((window + 1) * hours - 1, SHARD_DELAY)
        yield TimestampedValue(((key, window, part.provisional), rows), stamp)


class _Sum(beam.CombineFn):
    """Collects tables and sums them only when they pile up, since most windows get a single one."""

    PILE = 24

    def __init__(self, add: Add) -> None:
        self._add = add

    def create_accumulator(self) -> list[Part]:
        return []

    def add_input(self, pile: list[Part], counts: Part) -> list[Part]:
        return self.merge_accumulators([pile, [counts]])

    def merge_accumulators(self, piles: Iterable[list[Part]]) -> list[Part]:
        merged = [counts for pile in piles for counts in pile]
        return self.compact(merged) if len(merged) > self.PILE else merged

    def compact(self, pile: list[Part]) -> list[Part]:
        return [replace(pile[0], table=self._add(part.table for part in pile))] if len(pile) > 1 else pile

    def extract_output(self, pile: list[Part]) -> Part:
        return self.compact(pile)[0]

    def get_accumulator_coder(self) -> beam.coders.Coder:
        return beam.coders.ListCoder(PartCoder())
