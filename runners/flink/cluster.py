"""A small cluster on loopback: a JobManager, two TaskManagers, Python workers and a Kafka broker."""

import json
import os
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from groundswell.formats.errors import GroundswellError
from groundswell.runners.flink.jars import (
    ASSETS,
    cache_folder,
    flink_jars,
    java,
    kafka_jars,
    runner_class_path,
)
from groundswell.runners.flink.processes import LOOPBACK, Server, await_ready, free_ports, is_listening
from groundswell.runners.flink.rest import Flink

TASK_MANAGERS = ("taskmanager-1", "taskmanager-2")
_RECORD = "cluster.json"
_KAFKA_CLUSTER_ID = "Z3JvdW5kc3dlbGwtbG9jYQ"
LOGGING = f"-Dlog4j.configurationFile={ASSETS / 'log4j2.properties'}"


def cluster_folder() -> Path:
    """Where the cluster keeps its settings, logs and Kafka's data."""
    return Path(os.environ.get("GROUNDSWELL_CLUSTER") or cache_folder() / "cluster").absolute()


@dataclass
class Cluster:
    folder: Path
    ports: dict[str, int]
    servers: dict[str, Server] = field(default_factory=dict)
    python: str = sys.executable  # that of the workers

    @classmethod
    def find(cls, folder: Path) -> "Cluster | None":
        """The cluster that was started in a folder, if any part of it still runs."""
        if not (folder / _RECORD).exists():
            return None
        record = json.loads((folder / _RECORD).read_bytes())
        servers = {name: Server(**server) for name, server in record["servers"].items()}
        is_up = any(server.is_running for server in servers.values())
        return cls(folder, record["ports"], servers, record["python"]) if is_up else None

    @classmethod
    def start(cls, folder: Path, flink_port: int = 0, kafka_port: int = 0) -> "Cluster":
        """Starts whichever servers are not running, and waits until all can be used."""
        for fetch in (runner_class_path, kafka_jars):
            fetch()
        folder.mkdir(parents=True, exist_ok=True)
        running = cls.find(folder)
        names = ("flink", "kafka", "rpc", "controller", "workers")
        cluster = running or cls(
            folder, dict(zip(names, free_ports(flink_port, kafka_port, 0, 0, 0), strict=True))
        )
        try:
            cluster._start_missing()
            await_ready(cluster._is_ready, cluster.servers)
        except BaseException:
            if not running:
                cluster.stop()
            raise
        return cluster

    def address(self, name: str) -> str:
        """HOST:PORT of "flink", "kafka" or "workers"."""
        return f"{LOOPBACK}:{self.ports[name]}"

    def stop(self) -> None:
        for server in reversed(self.servers.values()):
            server.stop()
        (self.folder / _RECORD).unlink(missing_ok=True)

    def _start_missing(self) -> None:
        (self.folder / "config.yaml").write_text(_lines(self._flink_settings(), ": "))
        (self.folder / "kafka.properties").write_text(_lines(self._kafka_settings(), "="))
        for name, command in self._commands().items():
            if name not in self.servers or not self.servers[name].is_running:
                if name == "kafka":
                    self._format_kafka()
                self.servers[name] = Server.start(command, self.folder / f"{name}.log")
                (self.folder / _RECORD).write_text(json.dumps(asdict(self), indent=2, default=str))

    def _commands(self) -> dict[str, list[str]]:
        def flink(heap: str, main: str) -> list[str]:
            return java(runner_class_path(), heap, LOGGING, main, "--configDir", str(self.folder))

        kafka_path = [kafka_jars() / "*", *flink_jars().glob("log4j-slf4j-impl-*")]
        return {
            "jobmanager": flink(
                "-Xmx1g", "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
            ),
            "kafka": java(kafka_path, "-Xmx512m", LOGGING, "kafka.Kafka", "kafka.properties"),
            "workers": [self.python, "-m", "groundswell.runners.flink.workers", str(self.ports["workers"])],
            **dict.fromkeys(
                TASK_MANAGERS, flink("-Xmx3g", "org.apache.flink.runtime.taskexecutor.TaskManagerRunner")
            ),
        }

    def _format_kafka(self) -> None:
        """Writes what `kafka-storage format` would, for a lone broker with a fixed quorum."""
        (data := self.folder / "kafka-data").mkdir(exist_ok=True)
        if not (meta := data / "meta.properties").exists():
            meta.write_text(_lines({"version": 1, "node.id": 1, "cluster.id": _KAFKA_CLUSTER_ID}, "="))

    def _is_ready(self) -> bool:
        if not all(is_listening(self.ports[name]) for name in ("flink", "kafka", "workers")):
            return False
        try:
            return Flink(self.address("flink")).slots() >= len(TASK_MANAGERS)
        except GroundswellError:
            return False

    def _flink_settings(self) -> dict[str, object]:
        hosts = ("jobmanager.rpc.address", "jobmanager.bind-host", "rest.address", "rest.bind-address")
        return {
            **dict.fromkeys((*hosts, "taskmanager.host", "taskmanager.bind-host"), LOOPBACK),
            "rest.port": self.ports["flink"],
            "jobmanager.rpc.port": self.ports["rpc"],
            "io.tmp.dirs": json.dumps(str(self.folder / "tmp")),
            "web.tmpdir": json.dumps(str(self.folder / "tmp")),
            # Beam keeps a worker from one stage to the next only if its classes outlive the job.
            "classloader.parent-first-patterns.additional": "org.apache.beam.;com.fasterxml.;org.joda.",
            "pekko.ask.timeout": "120 s",
            "heartbeat.interval": "3 s",  # a killed TaskManager is noticed at the second beat that it misses
            "heartbeat.timeout": "120 s",
            "taskmanager.numberOfTaskSlots": 1,
            "taskmanager.cpu.cores": 1,
            "taskmanager.memory.task.heap.size": "2816m",
            "taskmanager.memory.task.off-heap.size": "512m",
            "taskmanager.memory.framework.heap.size": "256m",
            "taskmanager.memory.framework.off-heap.size": "128m",
            "taskmanager.memory.managed.size": "1024m",
            "taskmanager.memory.network.min": "128m",
            "taskmanager.memory.network.max": "128m",
            "taskmanager.memory.jvm-metaspace.size": "512m",
            "taskmanager.memory.jvm-overhead.min": "256m",
            "taskmanager.memory.jvm-overhead.max": "256m",
        }

    def _kafka_settings(self) -> dict[str, object]:
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"PLAINTEXT://{self.address('kafka')},CONTROLLER://{self.address('controller')}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.address('controller')}",
            "log.dirs": "kafka-data",
            "num.partitions": 2,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "broker.session.timeout.ms": 120_000,
            "log.cleaner.dedupe.buffer.size": 1 << 22,
        }


def _lines(settings: dict[str, object], separator: str) -> str:
    return "".join(f"{name}{separator}{value}\n" for name, value in settings.items())
