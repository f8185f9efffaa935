"""The life of a streaming job: its first start, resuming, following it, and stopping with a savepoint."""

import dataclasses
import signal
import sys
import time
import uuid
from importlib.metadata import version
from pathlib import Path

import msgspec

from groundswell.formats.errors import GroundswellError
from groundswell.formats.kafka import KafkaFeed, KafkaTopic
from groundswell.formats.reading import ReadOptions
from groundswell.formats.schema import COUNTS
from groundswell.formats.store import FORMAT, SUMMARY, Json, summarise
from groundswell.models.cursor import Cursor, Limits, Partition
from groundswell.models.events.classifier import read_model
from groundswell.pipelines.settings import Settings
from groundswell.pipelines.stream import INHERITED, stream_events
from groundswell.runners.continuity import fixed_settings
from groundswell.runners.flink.probe import check_workers
from groundswell.runners.flink.rest import ENDED
from groundswell.runners.flink.session import Session
from groundswell.runners.flink.start import inheritance, start_offsets
from groundswell.transforms.commit import PRIVATE
from groundswell.transforms.folder import SharedFolder
from groundswell.transforms.parts import Part

RECORD_VERSION = 1
_RECORD = f"{PRIVATE}/stream.json"
_SAVED = f"{PRIVATE}/flink"  # checkpoints and savepoints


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
        if record := self._folder.read_json(_RECORD):
            given = {"--kafka-start": start, "--from-result": from_result}
            self._check_unchanged(
                record, _fixed(source, settings, options) | {n: v for n, v in given.items() if v}
            )
            for job, state in self._flink.jobs(record["name"]).items():
                if state not in ENDED:
                    _say(f"Job {job} already writes to {self._folder.root}, with the options it was given.")
                    return job
            start_offsets(source, "earliest")  # fails here, and not in a worker, if Kafka cannot be read
        else:
            record = self._begin(source, settings, options, start, from_result, model.threshold)
        check_workers(self._session, self._folder, (source.settings_file,) if source.settings_file else ())
        self._describe(record, source, settings, limits, model.version)

        saved = self._latest_saved()
        job = self._session.submit(
            lambda pipeline: stream_events(
                pipeline,
                source=source,
                start=msgspec.convert(record["start"], Cursor, str_keys=True),
                folder=self._folder,
                results=results,
                limits=limits,
                settings=dataclasses.replace(settings, threshold=record["threshold"]),
                options=options,
            ),
            record["name"],
            self._folder.path(PRIVATE),
            streaming=True,
            checkpointing_interval=60_000,
            min_pause_between_checkpoints=1000,
            checkpoint_timeout_millis=3_600_000,  # a checkpoint waits while a large hour closes
            externalized_checkpoints_enabled=True,
            retain_externalized_checkpoints_on_cancellation=True,
            state_backend="filesystem",
            state_backend_storage_path=self._saved,
            max_parallelism=128,
            max_bundle_time_mills=100,  # the watermark crosses a stage only between bundles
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

    def _begin(
        self,
        source: KafkaTopic,
        settings: Settings,
        options: ReadOptions,
        start: str | None,
        from_result: str | None,
        model_threshold: float,
    ) -> Json:
        if [path for path in self._folder.find("**") if not path.startswith(self._folder.path(PRIVATE))]:
            raise GroundswellError(
                f"{self._folder.root} is not empty: choose a new folder."
                " To continue a backfill, name that with --from-result"
            )
        offsets = start_offsets(source, start or "earliest")
        carried, closed, threshold = (
            inheritance(Path(from_result), settings, options) if from_result else ([], None, None)
        )
        self._folder.delete(INHERITED)
        for name, table in carried:
            self._folder.write_part(INHERITED, Part(name, table))
        partitions = {number: Partition(offset) for number, offset in offsets.items()}
        record = {
            "version": RECORD_VERSION,
            "name": f"groundswell-{source.name}-{uuid.uuid4().hex[:12]}",
            "fixed": _fixed(source, settings, options)
            | {"--kafka-start": start, "--from-result": from_result},
            "threshold": threshold or settings.threshold or model_threshold,
            "start": msgspec.to_builtins(Cursor(partitions, closings=[] if closed is None else [closed])),
        }
        self._folder.write_json(_RECORD, record)
        return dict(self._folder.read_json(_RECORD))

    def _check_unchanged(self, record: Json, fixed: Json) -> None:
        if record["version"] > RECORD_VERSION:
            raise GroundswellError(f"{self._folder.root} is from a later release")
        for name, value in fixed.items():
            if (earlier := record["fixed"].get(name, value)) != value:
                raise GroundswellError(
                    f"{name} cannot change within a result: {self._folder.root} was made with"
                    f" {earlier or 'the default'}. Use the same, or choose another folder"
                )

    def _describe(
        self, record: Json, source: KafkaTopic, settings: Settings, limits: Limits, model: str
    ) -> None:
        empty: Json = {**summarise(COUNTS.empty_table()), "closed_until": None, "notes": [], "tables": []}
        about = {
            "versions": {"format": FORMAT} | {name: version(name) for name in ("groundswell", "apache-beam")},
            "settings": dataclasses.asdict(settings),
            "model": model,
            "inputs": [{"source": str(source)}],
            "stream": dataclasses.asdict(limits),
        }
        self._folder.write_json(SUMMARY, (self._folder.read_json(SUMMARY) or empty) | about)

    def _latest_saved(self) -> str | None:
        """The newest savepoint or checkpoint. Flink writes `_metadata` last."""
        found = SharedFolder(self._saved.removeprefix("file://")).find("**/_metadata")
        return found[-1].removesuffix("/_metadata") if found else None

    def _fail_if_ended(self, job: str, state: str) -> None:
        if state in ENDED:
            raise GroundswellError(
                f"Flink job {job} {state.lower()}: {self._flink.last_failure(job) or 'from outside'}"
            )


def _fixed(source: KafkaTopic, settings: Settings, options: ReadOptions) -> Json:
    return {"the Kafka topic": source.name} | {
        f"--{name.replace('_', '-')}": value for name, value in fixed_settings(settings, options).items()
    }


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
