"""Submitting Beam graphs to a Flink cluster, the local one or the user's own."""

import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.portable_runner import PortableRunner

from groundswell.formats.errors import GroundswellError
from groundswell.runners.flink.cluster import LOGGING, Cluster, cluster_folder
from groundswell.runners.flink.jars import FLINK_SERIES, java, runner_class_path
from groundswell.runners.flink.processes import LOOPBACK, await_ready, free_ports, helper_server, is_listening
from groundswell.runners.flink.rest import ENDED, Flink, root_cause

SIDECAR_POOL = "localhost:50000"  # where Beam's container listens when it is started with --worker_pool
_JOB_SERVER = "org.apache.beam.runners.flink.FlinkJobServerDriver"
Build = Callable[[beam.Pipeline], object]


@dataclass(frozen=True)
class Session:
    """A cluster and the options that all jobs on it share.

    Attributes:
        beam_options: The user's own, as `--name=value`. They override this project's defaults.
        is_local: The workers run on this machine and in this very Python.
    """

    flink: Flink
    workers: str
    parallelism: int
    beam_options: tuple[str, ...] = ()
    is_local: bool = False

    @classmethod
    def connect(cls, master: str | None, parallelism: int, beam_options: list[str]) -> "Session":
        if master:
            flink, workers, is_local = Flink(master), SIDECAR_POOL, False
        elif cluster := Cluster.find(cluster_folder()):
            flink, workers = Flink(cluster.address("flink")), cluster.address("workers")
            is_local = cluster.python == sys.executable
        else:
            raise GroundswellError(
                "no cluster is running: start one with `groundswell cluster start`,"
                " or name your own with --flink-master"
            )
        if not (found := flink.version()).startswith(f"{FLINK_SERIES}."):
            raise GroundswellError(f"{flink.address} runs Flink {found}; this release needs {FLINK_SERIES}")
        if parallelism < 1:
            raise GroundswellError(f"parallelism must be at least 1, not {parallelism}")
        if not master and parallelism > (slots := flink.slots()):  # another cluster may add TaskManagers
            raise GroundswellError(f"parallelism is {parallelism}, but the cluster has {slots} slots")
        flags = tuple(f"--{option.lstrip('-')}" for option in beam_options)
        FileSystems.set_options(PipelineOptions(flags))  # such as s3_endpoint_url
        return cls(flink, workers, parallelism, flags, is_local)

    def option(self, name: str) -> str | None:
        """The value of one of the user's Beam options."""
        given = dict(flag[2:].partition("=")[::2] for flag in self.beam_options)
        return given.get(name)

    def run(self, build: Build, folder: str, **options: object) -> None:
        """Runs a bounded job to its end. An interruption cancels it."""
        job = self.submit(build, f"groundswell-{uuid.uuid4().hex[:12]}", folder, **options)
        try:
            while (state := self.flink.state(job)) not in ENDED:
                time.sleep(0.5)
        except KeyboardInterrupt:
            self.flink.cancel(job)
            raise
        if state != "FINISHED":
            raise GroundswellError(f"Flink job {job} {state.lower()}: {self.flink.last_failure(job)}")

    def submit(self, build: Build, name: str, folder: str, **options: object) -> str:
        """Returns the job's id once Flink has it. The job server only translates, and is stopped then.

        `folder` is shared with the workers, which take any staged package from it.
        """
        earlier = self.flink.jobs(name)
        with tempfile.TemporaryDirectory() as scratch:
            (port,) = free_ports(0)
            staging = scratch if "://" in folder else f"{folder}/staged"
            with helper_server(_job_server(port, staging), Path(scratch, "job-server.log")) as server:
                flags = self._flags(job_name=name, job_endpoint=f"{LOOPBACK}:{port}", **options)
                pipeline = beam.Pipeline(PortableRunner(), PipelineOptions(flags, save_main_session=False))
                build(pipeline)
                await_ready(lambda: is_listening(port), {"Beam's job server": server})
                result = pipeline.run()
                while not (new := self.flink.jobs(name).keys() - earlier):
                    if result.state == "FAILED" and not self.flink.jobs(name).keys() - earlier:
                        log = Path(server.log).read_text(errors="replace")
                        trace = log.partition("Error during job invocation")[2].partition("\n")[2]
                        raise GroundswellError(f"Flink did not take the job: {root_cause(trace or log)}")
                    time.sleep(0.5)
                return new.pop()

    def _flags(self, **options: object) -> list[str]:
        defaults: Mapping[str, object] = {
            "flink_master": self.flink.address,
            "parallelism": self.parallelism,
            "environment_type": "EXTERNAL",
            "environment_config": self.workers,
            "experiments": "disable_logging_submission_environment",
            "job_server_timeout": 300,
            **options,
        }
        flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in defaults.items()]
        return [*flags, *self.beam_options]


def _job_server(port: int, staging: str) -> list[str]:
    return java(
        runner_class_path(),
        *("-Xmx1g", LOGGING, _JOB_SERVER, f"--job-host={LOOPBACK}", f"--job-port={port}"),
        *("--artifact-port=0", "--expansion-port=0", f"--artifacts-dir={staging}"),
    )
