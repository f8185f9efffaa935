"""The life of a streaming job: starting or resuming it, following it, and stopping with a savepoint."""

import dataclasses
import signal
import sys
import time
from pathlib import Path

from groundswell.formats.errors import GroundswellError
from groundswell.formats.kafka import KafkaFeed, KafkaTopic
from groundswell.formats.reading import ReadOptions
from groundswell.formats.store import SUMMARY
from groundswell.models.cursor import Limits
from groundswell.models.events.classifier import read_model
from groundswell.pipelines.settings import Settings
from groundswell.pipelines.stream import stream_events
from groundswell.runners.flink.probe import check_workers
from groundswell.runners.flink.record import begin_record, check_record, describe_job, read_record
from groundswell.runners.flink.rest import ENDED
from groundswell.runners.flink.session import Session
from groundswell.runners.flink.start import start_offsets
from groundswell.transforms.commit import STREAM_FILES
from groundswell.transforms.folder import SharedFolder

_SAVED = f"{STREAM_FILES}/flink"  # checkpoints and savepoints
_JOB_OPTIONS = {
    "streaming": True,
    "checkpointing_interval": 60_000,
    "min_pause_between_checkpoints": 1000,
    "checkpoint_timeout_millis": 3_600_000,  # a checkpoint waits while a large hour closes
    "externalized_checkpoints_enabled": True,
    "retain_externalized_checkpoints_on_cancellation": True,
    "state_backend": "filesystem",
    "max_parallelism": 128,
    "max_bundle_time_mills": 100,  # the watermark crosses a stage only between bundles
}


class Stream:
    """The one streaming job of a result folder."""

    def __init__(self, session: Session, out: str) -> None:
        self._session, self._flink = session, session.flink
        self._folder = SharedFolder(out if "://" in out else str(Path(out).absolute()))
        saved = session.option("state_backend_storage_path") or self._folder.path(_SAVED)
        self._saved = saved if "://" in saved else f"file://{saved}"

    def start(
        self,
        source: KafkaTopic,
        settings: Settings,
        options: ReadOptions,
        limits: Limits,
        *,
        start: str | None = None,
        results_topic: str | None = None,
        from_result: str | None = None,
    ) -> str:
        """Returns the id of the running job. `start` and `from_result` apply to a new result only."""
        results = None
        if results_topic:
            results = KafkaTopic.parse(f"kafka://{source.brokers}/{results_topic}", source.settings_file)
            if results == source:
                raise GroundswellError("--results-topic cannot be the topic that is read")
            KafkaFeed(results)  # fails here, and not in a worker, if the topic cannot be had
        model = read_model(settings.model_bytes())
        if record := read_record(self._folder):
            check_record(record, self._folder, source, settings, options, start, from_result)
            for job, state in self._flink.jobs(record.name).items():
                if state not in ENDED:
                    _say(f"Job {job} already writes to {self._folder.root}, with the options it was given.")
                    return job
            start_offsets(source, "earliest")  # fails here, and not in a worker, if Kafka cannot be read
        else:
            record = begin_record(self._folder, source, settings, options, start, from_result)
        check_workers(self._session, self._folder, (source.settings_file,) if source.settings_file else ())
        describe_job(self._folder, source, settings, limits, model.version)

        saved = self._latest_saved()
        job = self._session.submit(
            lambda pipeline: stream_events(
                pipeline,
                source=source,
                start=record.start,
                folder=self._folder,
                results=results,
                limits=limits,
                settings=dataclasses.replace(settings, threshold=record.threshold),
                options=options,
            ),
            record.name,
            self._folder.path(STREAM_FILES),
            state_backend_storage_path=self._saved,
            **_JOB_OPTIONS,
            **({"savepoint_path": saved} if saved else {}),
        )
        while (state := self._flink.state(job)) in ("INITIALIZING", "CREATED"):
            time.sleep(0.5)
        self._fail_if_ended(job, state)
        _say(f"Job {job} reads {source}" + (f", on from {saved}" if saved else ""))
        return job

    def follow(self, job: str) -> None:
        """Reports hours and failures until an interruption, and then stops the job."""
        for number in (signal.SIGINT, signal.SIGTERM):  # a shell has background commands ignore the first
            signal.signal(number, signal.default_int_handler)
        closed = failure = None
        try:
            _say("Ctrl-C stops it with a savepoint, and the same command goes on from there.")
            while True:
                self._fail_if_ended(job, self._flink.state(job))
                if failure != (failure := self._flink.last_failure(job)):
                    _say(f"The job restarts from its last checkpoint after: {failure}")
                summary = self._folder.read_json(SUMMARY)
                if closed != (closed := summary["closed_until"]):
                    counts = ", ".join(
                        f"{summary[name]:,} {name}" for name in ("accepted", "late", "rejected")
                    )
                    _say(f"Closed until {closed}: {counts}")
                time.sleep(2)
        except KeyboardInterrupt:
            self.stop(job)

    def stop(self, job: str) -> None:
        _say("Taking a savepoint.")
        try:
            _say(f"Stopped at {self._flink.stop_with_savepoint(job, self._saved)}")
        except GroundswellError as error:
            self._flink.cancel(job)
            _say(f"{error}. The job is cancelled, and will resume from its last checkpoint.")

    def _latest_saved(self) -> str | None:
        """The newest savepoint or checkpoint. Flink writes `_metadata` last."""
        found = SharedFolder(self._saved.removeprefix("file://")).find("**/_metadata")
        return found[-1].removesuffix("/_metadata") if found else None

    def _fail_if_ended(self, job: str, state: str) -> None:
        if state in ENDED:
            raise GroundswellError(
                f"Flink job {job} {state.lower()}: {self._flink.last_failure(job) or 'from outside'}"
            )


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
