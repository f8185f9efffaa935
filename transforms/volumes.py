"""Hourly term volumes in fixed windows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam import coders
from apache_beam.transforms import window
from apache_beam.utils.windowed_value import WindowedValue

from groundswell.models.events.volumes import Volume, add_volumes, count_terms, volume_table
from groundswell.transforms.hourly import WINDOW_DELAY, Keyed, end_of
from groundswell.transforms.parts import Part

_Key = tuple[str, int, bool]  # language, hour, provisional. Many windows on one key are slow.


class CountTerms(beam.PTransform):
    """Takes tokenised "posts" keyed by language; emits "volumes" keyed the same way."""

    def expand(self, posts: beam.PCollection) -> beam.PCollection:
        return (
            posts
            | "Count" >> beam.FlatMap(_count).with_output_types(tuple[_Key, Volume])
            | "Hours" >> beam.WindowInto(window.FixedWindows(3600, offset=WINDOW_DELAY / 1000))
            | "Sum" >> beam.CombinePerKey(_AddVolumes())
            | "Leave windows" >> beam.WindowInto(window.GlobalWindows())
            | "Batch" >> beam.ParDo(_BatchVolumes()).with_output_types(Keyed)
        )


def _count(element: Keyed) -> Iterator[Any]:
    language, part = element
    for hour, volume in count_terms(part.table):
        yield window.TimestampedValue(((language, hour, part.provisional), volume), end_of(hour))


class _AddVolumes(beam.CombineFn):
    def create_accumulator(self) -> list[Volume]:
        return []

    def add_input(self, volumes: list[Volume], volume: Volume) -> list[Volume]:
        volumes.append(volume)
        return volumes

    def merge_accumulators(self, accumulators: Iterable[list[Volume]]) -> list[Volume]:
        return [volume for volumes in accumulators for volume in volumes]

    def compact(self, volumes: list[Volume]) -> list[Volume]:
        return [add_volumes(volumes)]

    def extract_output(self, volumes: list[Volume]) -> Volume:
        return add_volumes(volumes)

    def get_accumulator_coder(self) -> coders.Coder:
        return coders.ListCoder(coders.TupleCoder([coders.VarIntCoder(), coders.BytesCoder()]))


class _BatchVolumes(beam.DoFn):
    """One table for each language in a bundle, since a table for each hour would cost more than its rows."""

    def start_bundle(self) -> None:
        self._batches: dict[tuple[str, bool], dict[int, Volume]] = defaultdict(dict)

    def process(self, element: tuple[_Key, Volume]) -> None:
        (language, hour, provisional), volume = element
        self._batches[language, provisional][hour] = volume

    def finish_bundle(self) -> Iterator[WindowedValue]:
        for (language, provisional), volumes in self._batches.items():
            part = Part("volumes", volume_table(list(volumes), list(volumes.values())), provisional)
            yield window.GlobalWindows.windowed_value((language, part), end_of(max(volumes), WINDOW_DELAY))
