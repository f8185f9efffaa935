"""Scoring candidates, and each hour's top K."""

from collections.abc import Iterator

import apache_beam as beam
from apache_beam.utils.shared import Shared

from groundswell.models.events.classifier import EventModel, read_model
from groundswell.models.events.ranking import TOP_K, Ranking
from groundswell.transforms.hourly import RANK_DELAY, Keyed, RunStage
from groundswell.transforms.parts import Part


class RankEvents(beam.PTransform):
    """Takes "described" candidates; emits "candidates" and "events".

    Args:
        model: The bytes of a model file. By default, the shipped model.
        top: How many events each language lists in an hour.
    """

    def __init__(self, *, model: bytes | None = None, top: int = TOP_K, streaming: bool = False) -> None:
        super().__init__()
        self._score = _Score(model)
        self._rank = RunStage("rank", lambda _: Ranking(top), RANK_DELAY, streaming=streaming)

    def expand(self, described: beam.PCollection) -> beam.PCollection:
        return described | "Score" >> beam.ParDo(self._score) | self._rank


class _Score(beam.DoFn):
    def __init__(self, data: bytes | None) -> None:
        self._data = data
        self._shared = Shared()  # one copy of the model for all of a worker's threads

    def setup(self) -> None:
        self._model: EventModel = self._shared.acquire(lambda: read_model(self._data))

    def process(self, part: Part) -> Iterator[Keyed]:
        yield "", Part("scored", self._model.score(part.table), part.provisional)
