"""One real cluster for all these tests, on free ports, driven through the command line."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path
from urllib.parse import quote

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from groundswell import Result
from groundswell.runners.flink.cluster import Cluster
from groundswell.runners.flink.rest import ENDED, Flink

COMMAND = [sys.executable, "-c", "import sys; from groundswell.cli import main; sys.exit(main())"]
PATIENCE = 600  # seconds. Only a failing test waits this long.
TABLES = ("posts", "candidates", "events", "merges", "clusters")


class Bench:
    """The cluster, and what a user does with it."""

    def __init__(self, folder):
        self.folder, self.background = folder, []
        self.environment = os.environ | {"GROUNDSWELL_CLUSTER": str(folder / "cluster")}

    def run(self, *arguments, succeeds=True, **more):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(
            command,
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **more,
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        return done

    def spawn(self, *arguments):
        log = self.folder / f"{uuid.uuid4().hex}.log"
        with log.open("w") as file:
            command = [*COMMAND, *map(str, arguments)]
            process = subprocess.Popen(command, env=self.environment, cwd=self.folder, stderr=file)
        process.log = log
        self.background.append(process)
        return process

    def start(self):
        self.run("cluster", "start", "--flink-port=0", "--kafka-port=0")
        self.cluster = Cluster.find(self.folder / "cluster")
        self.flink = Flink(self.cluster.address("flink"))

    def jobs(self):
        return [job["jid"] for job in self.flink.get("jobs/overview")["jobs"] if job["state"] not in ENDED]

    def metrics(self):
        """The running job's own, by name. Flink gathers them on demand, so the first answer is empty."""
        (job,), found = self.jobs(), {}
        for vertex in self.flink.get(f"jobs/{job}")["vertices"]:
            path = f"jobs/{job}/vertices/{vertex['id']}/metrics"
            for name in (metric["id"] for metric in self.flink.get(path) if ".groundswell_" in metric["id"]):
                for metric in self.flink.get(f"{path}?get={quote(name)}"):
                    found[name.partition(".groundswell_")[2]] = int(metric["value"])
        return found

    def new_topic(self):
        return Topic(self.cluster.address("kafka"), f"posts-{uuid.uuid4().hex[:8]}")

    def until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            time.sleep(0.5)
        return found

    def until_closed(self, out, moment, *, restarts=0):
        """Waits for a stream's results up to a time, and fails early if its job does."""

        def is_closed():
            (job,) = self.jobs()
            failures = self.flink.get(f"jobs/{job}/exceptions")["exceptionHistory"]["entries"]
            assert len(failures) <= restarts, failures[0]["stacktrace"]
            return (Result(out).summary["closed_until"] or "") >= f"{moment:%Y-%m-%dT%H:%M:%SZ}"

        self.until(is_closed, f"the hours until {moment}")
        return Result(out)

    def detect(self, posts, out, *flags):
        (file := Path(f"{out}.jsonl")).write_bytes(b"\n".join(map(Topic.encode, posts)))
        self.run("detect", file, "--out", out, *flags)
        return Result(out)

    @staticmethod
    def assert_same(result, expected, names=TABLES):
        """All rows and columns, but for where a post was read."""
        for name in names:
            found, wanted = (
                table.select(
                    [column for column in table.column_names if column not in ("source", "position")]
                )
                for table in (result.table(name), expected.table(name))
            )
            assert len(wanted), name
            assert found.to_pylist() == wanted.to_pylist(), name


class Topic:
    """A topic of two partitions, written and read without any of Groundswell's code."""

    def __init__(self, broker, name):
        self.broker, self.name, self.url = broker, name, f"kafka://{broker}/{name}"
        self._producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True, "log_level": 0})

    @staticmethod
    def encode(post):
        if not isinstance(post, dict):
            return post
        return json.dumps({k: str(v) for k, v in post.items() if k not in ("source", "position")}).encode()

    def send(self, partition, posts):
        for post in posts:
            self._producer.produce(self.name, self.encode(post), partition=partition)
        assert self._producer.flush(PATIENCE) == 0

    def spread(self, posts):
        for partition in (0, 1):
            self.send(partition, posts[partition::2])

    def messages(self, name=None):
        settings = {"bootstrap.servers": self.broker, "group.id": "test", "enable.auto.commit": False}
        consumer = Consumer(settings | {"enable.partition.eof": True})
        consumer.assign([TopicPartition(name or self.name, number, 0) for number in (0, 1)])
        found, unread = [], {0, 1}
        while unread:
            message = consumer.poll(PATIENCE)
            if message.error():
                unread.discard(message.partition())
            else:
                found.append(message)
        consumer.close()
        return found


@pytest.fixture(scope="session")
def whole_bench(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("flink"))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a time limit also stops the cluster
    try:
        bench.start()
        yield bench
    finally:
        bench.run("cluster", "stop")
    assert not any(server.is_running for server in bench.cluster.servers.values())


@pytest.fixture
def bench(whole_bench):
    yield whole_bench
    while whole_bench.background:
        process = whole_bench.background.pop()
        process.kill()
        process.wait()
    for job in whole_bench.jobs():
        whole_bench.flink.cancel(job)
    if not all(server.is_running for server in whole_bench.cluster.servers.values()):
        whole_bench.start()
