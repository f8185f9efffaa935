"""Runs the graph on this machine."""

import copy
import logging
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from groundswell.pipelines.settings import Settings

if TYPE_CHECKING:
    from groundswell.transforms.parts import Part

Named = tuple[str, pa.Table]
# Applies `detect_slice` to some tables, wherever it likes, and returns all that comes out.
Runner: TypeAlias = Callable[[Settings, Sequence[Named]], list["Part"]]

CARRIED = SNAPSHOT, OPEN_POSTS = "snapshot", "open posts"  # what one bounded run hands to the next

SAMPLING_MILLISECONDS = 10

# The worker is this very process, so tables go in and out by reference instead of being pickled.
_IN_FLIGHT: dict[str, tuple[Sequence[Named], list["Part"]]] = {}


def detect_slice(parts: Any, settings: Settings) -> Any:
    """The graph, for a PCollection of "posts", a "clock" and the parts that the slice before carried over."""
    from groundswell.pipelines.detect import DetectEvents
    from groundswell.transforms.parts import split_off

    carried, fresh = split_off("Carried", parts, *CARRIED)
    return fresh | DetectEvents(settings, snapshots=carried)


class LocalRunner:
    """The Runner for this process. It builds its pipeline once, as that takes longer than a small slice."""

    def __init__(self) -> None:
        self._job = uuid.uuid4().hex
        self._built_for: Settings | None = None
        self._building = threading.Lock()

    def __call__(self, settings: Settings, tables: Sequence[Named]) -> list["Part"]:
        self.build(settings)
        # The engine is named because `DirectRunner` would first try to download Prism.
        from apache_beam.runners.portability.fn_api_runner import FnApiRunner

        from groundswell.transforms.parts import by_reference

        _IN_FLIGHT[self._job] = tables, []
        try:
            with by_reference():
                FnApiRunner().run_via_runner_api(copy.deepcopy(self._pipeline), self._options)
            return _IN_FLIGHT[self._job][1]
        except RuntimeError as error:
            if isinstance(error.__context__, KeyboardInterrupt):  # Beam wraps even this
                raise KeyboardInterrupt from None
            raise
        finally:
            del _IN_FLIGHT[self._job]

    def build(self, settings: Settings) -> None:
        """Imports Beam and builds the pipeline, unless that is done. Another thread may call it early."""
        with self._building:
            if settings != self._built_for:
                self._build(settings)

    def _build(self, settings: Settings) -> None:
        beam = import_beam()
        logging.getLogger("apache_beam.runners.common").disabled = True  # it logs each error that it raises
        from apache_beam.options.pipeline_options import PipelineOptions
        from apache_beam.runners.pipeline_utils import group_by_key_input_visitor
        from apache_beam.runners.worker.statesampler import StateSampler
        from apache_beam.transforms.environments import EmbeddedPythonEnvironment

        from groundswell.transforms.parts import Part

        # Each stage of each slice ends by waiting out its profiler's sleep, which is up to 200 ms by default.
        StateSampler.__init__.__defaults__ = (SAMPLING_MILLISECONDS,)

        self._options = PipelineOptions([], save_main_session=False, experiments=["beam_fn_api"])
        pipeline = beam.Pipeline("apache_beam.runners.portability.fn_api_runner.FnApiRunner", self._options)
        parts = pipeline | beam.Impulse() | "Feed" >> beam.FlatMap(_feed, self._job).with_output_types(Part)
        _ = detect_slice(parts, settings) | "Collect" >> beam.Map(_collect, self._job)
        pipeline.visit(group_by_key_input_visitor())
        self._pipeline = pipeline.to_runner_api(default_environment=EmbeddedPythonEnvironment.default())
        shutil.rmtree(pipeline.local_tempdir, ignore_errors=True)
        self._built_for = settings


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
