"""A Beam pipeline that is built once and run many times, wholly in the calling thread."""

import copy
import logging
import shutil
import uuid
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.pipeline_utils import group_by_key_input_visitor
from apache_beam.runners.portability.fn_api_runner import FnApiRunner, worker_handlers
from apache_beam.runners.worker.statesampler import StateSampler
from apache_beam.transforms.environments import EmbeddedPythonEnvironment

from groundswell.transforms.parts import Part, by_reference

SAMPLING_MILLISECONDS = 3

# The worker is this very process, so parts go in and out by reference instead of being pickled.
_IN_FLIGHT: dict[str, tuple[Sequence[Part], list[Part]]] = {}


class _LastingWorker(FnApiRunner):  # type: ignore[misc]
    """Keeps its worker from run to run, as a cluster does. Setting up the DoFns takes 0.1 s."""

    def __init__(self, environments: Any) -> None:
        super().__init__()
        self._workers = worker_handlers.WorkerHandlerManager(environments, self._provision_info)
        weakref.finalize(self, self._workers.close_all)

    def run_stages(self, *arguments: Any) -> Any:
        self._workers.state_servicer.checkpoint()
        try:
            return super().run_stages(*arguments)
        finally:
            self._workers.state_servicer.restore()  # every run starts without state

    def _execute_bundle(self, run: Any, bundles: Any, bundle: Any) -> Any:
        run.worker_handler_manager, bundles._worker_handlers = self._workers, None
        bundles.bundle_uid = bundles.stage.name  # by which the worker knows what it has set up
        return super()._execute_bundle(run, bundles, bundle)


class EmbeddedPipeline:
    """Applies a function from parts to parts. Building takes longer than running a small slice does."""

    def __init__(self, graph: Callable[[beam.PCollection], beam.PCollection]) -> None:
        logging.getLogger("apache_beam.runners.common").disabled = True  # it logs each error that it raises
        # Each stage ends by waiting out its profiler's sleep, which is up to 200 ms by default.
        StateSampler.__init__.__defaults__ = (SAMPLING_MILLISECONDS,)
        # State is in memory already. A cache would outlast a run's, and is slow to weigh its entries.
        worker_handlers.STATE_CACHE_SIZE_MB = 0

        self._job = uuid.uuid4().hex
        self._options = PipelineOptions([], save_main_session=False, experiments=["beam_fn_api"])
        pipeline = beam.Pipeline(FnApiRunner(), self._options)  # `DirectRunner` would try to download Prism
        parts = pipeline | beam.Impulse() | "Feed" >> beam.FlatMap(_feed, self._job).with_output_types(Part)
        _ = graph(parts) | "Collect" >> beam.Map(_collect, self._job)
        pipeline.visit(group_by_key_input_visitor())
        self._pipeline = pipeline.to_runner_api(default_environment=EmbeddedPythonEnvironment.default())
        shutil.rmtree(pipeline.local_tempdir, ignore_errors=True)
        self._runner = _LastingWorker(self._pipeline.components.environments)

    def run(self, parts: Sequence[Part]) -> list[Part]:
        _IN_FLIGHT[self._job] = parts, []
        try:
            with by_reference():
                self._runner.run_via_runner_api(copy.deepcopy(self._pipeline), self._options)
            return _IN_FLIGHT[self._job][1]
        except RuntimeError as error:
            if isinstance(error.__context__, KeyboardInterrupt):  # Beam wraps even this
                raise KeyboardInterrupt from None
            raise
        finally:
            del _IN_FLIGHT[self._job]


def _feed(_: bytes, job: str) -> Sequence[Part]:
    return _IN_FLIGHT[job][0]


def _collect(part: Part, job: str) -> None:
    _IN_FLIGHT[job][1].append(part)
