"""Runs the graph on this machine."""

import logging
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from groundswell.pipelines.settings import Settings

if TYPE_CHECKING:
    from groundswell.transforms.parts import Part

Named = tuple[str, pa.Table]
# Applies `detect_slice` to some tables, wherever it likes, and returns all that comes out.
Runner: TypeAlias = "Callable[[Settings, Sequence[Named]], list[Part]]"

CARRIED = SNAPSHOT, OPEN_POSTS = "snapshot", "open posts"  # what one bounded run hands to the next

# The worker is this very process, so tables go in and out by reference instead of being pickled.
_IN_FLIGHT: dict[str, tuple[Sequence[Named], list["Part"]]] = {}


def detect_slice(parts: Any, settings: Settings) -> Any:
    """The graph, for a PCollection of "posts", a "clock" and the parts that the slice before carried over."""
    from groundswell.pipelines.detect import DetectEvents
    from groundswell.transforms.parts import split_off

    carried, fresh = split_off("Carried", parts, *CARRIED)
    return fresh | DetectEvents(settings, snapshots=carried)


def run_locally(settings: Settings, tables: Sequence[Named]) -> list["Part"]:
    """The Runner for this process."""
    beam = import_beam()
    from apache_beam.options.pipeline_options import PipelineOptions
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    from groundswell.transforms.parts import Part

    job = uuid.uuid4().hex
    _IN_FLIGHT[job] = tables, []
    try:
        # The engine is named because `DirectRunner` would first try to download Prism.
        with beam.Pipeline(FnApiRunner(), PipelineOptions([], save_main_session=False)) as pipeline:
            parts = pipeline | beam.Impulse() | "Feed" >> beam.FlatMap(_feed, job).with_output_types(Part)
            _ = detect_slice(parts, settings) | "Collect" >> beam.Map(_collect, job)
        return _IN_FLIGHT[job][1]
    finally:
        del _IN_FLIGHT[job]


def import_beam() -> Any:
    """Beam warns through the root logger, as it is imported, about extras that this job does not use."""
    logging.getLogger().addFilter(_is_not_beam_noise)
    logging.getLogger("apache_beam").setLevel(logging.ERROR)
    import apache_beam

    return apache_beam


def _is_not_beam_noise(record: logging.LogRecord) -> bool:
    return "apache_beam" not in record.pathname


def _feed(_: bytes, job: str) -> Iterator[Any]:
    from groundswell.transforms.parts import Part

    return (Part(name, table) for name, table in _IN_FLIGHT[job][0])


def _collect(part: Any, job: str) -> None:
    _IN_FLIGHT[job][1].append(part)
