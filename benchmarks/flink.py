"""Posts per second on a Flink cluster on this machine, beside the local runner.

    python benchmarks/flink.py [batch] [catch-up] [held] [--posts 1000000] [--per-hour 50000] [--rate 6000]

The input is the text and authors of ira-2014-2016.parquet in their own order, with synthetic times that put
`--per-hour` posts in each hour. `batch` times whole commands. `catch-up` reads a full topic, and the same
lines from standard input for the local runner. `held` sends `--rate` posts a second to a running job, and
gives the delay from the post that lets an hour close to that hour's results. CPU and memory are those of
all the cluster's processes, Kafka included.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from timing import GROUNDSWELL, groundswell, run

from groundswell.formats.kafka import KafkaFeed, KafkaTopic
from groundswell.runners.flink.cluster import Cluster
from groundswell.runners.flink.rest import ENDED, Flink

START = 1_714_521_600  # 2024-05-01
TAIL = 0.1  # of an hour of further posts, which close the last one


def retimed(data: Path, count: int, per_hour: int) -> pa.Table:
    posts = pq.read_table(data / "ira-2014-2016.parquet", columns=["created_at", "author", "text"])
    posts = posts.sort_by("created_at").drop_columns("created_at")
    numbers = np.arange(count + int(per_hour * TAIL))
    times = pa.array(START + numbers * 3600 // per_hour, pa.timestamp("s", "UTC"))
    posts = posts.take(numbers % len(posts)).append_column("created_at", times)
    return posts.append_column("id", pa.array(numbers).cast(pa.string()))


def usage(cluster: Cluster) -> dict[str, tuple[float, int]]:
    """CPU seconds so far and bytes of memory, for the JVMs and for the Python workers."""
    totals = {"JVMs": (0.0, 0), "Python": (0.0, 0)}
    for name, server in cluster.servers.items():
        kind, leader = "Python" if name == "workers" else "JVMs", psutil.Process(server.pid)
        for process in (leader, *leader.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                cpu, memory = totals[kind]
                totals[kind] = cpu + sum(process.cpu_times()[:4]), memory + process.memory_info().rss
    return totals


@contextlib.contextmanager
def streaming(cluster: Cluster, topic: KafkaTopic, out: Path) -> Iterator[None]:
    flink = Flink(cluster.address("flink"))
    try:
        groundswell("watch", topic, "--runner=flink", "--out", out, "--detach")
        yield
    finally:
        for job in flink.get("jobs/overview")["jobs"]:
            if job["state"] not in ENDED:
                if failure := flink.last_failure(job["jid"]):
                    print(f"  the job restarted: {failure}")
                flink.cancel(job["jid"])


def closed_hours(out: Path, last: int) -> Iterator[int]:
    """How many hours have results, each time that changes."""
    seen, deadline = 0, time.monotonic() + 3600
    while seen < last:
        until = json.loads((out / "summary.json").read_bytes())["closed_until"]
        hours = int(datetime.fromisoformat(until).timestamp() - START) // 3600 if until else 0
        if hours > seen:
            yield (seen := hours)
        if time.monotonic() > deadline:
            sys.exit(f"only {seen} hours closed in an hour")
        time.sleep(0.2)


def batch(posts: pa.Table, work: Path) -> None:
    pq.write_table(posts, work / "posts.parquet")
    for runner in ("direct", "flink"):
        seconds = groundswell(
            "detect", work / "posts.parquet", "--out", work / runner, "--runner", runner
        ).seconds
        print(f"batch, {runner}: {len(posts) / seconds:,.0f} posts/s ({seconds:.0f} s)")


def catch_up(cluster: Cluster, messages: list[bytes], per_hour: int, work: Path) -> None:
    (work / "lines").write_bytes(b"\n".join(messages))
    seconds = run("sh", "-c", '"$0" watch - --out "$1/watched" < "$1/lines"', GROUNDSWELL, work).seconds
    print(f"catching up, direct: {len(messages) / seconds:,.0f} posts/s ({seconds:.0f} s)")
    topic, hours = KafkaTopic(cluster.address("kafka"), "full"), len(messages) // per_hour
    KafkaFeed(topic).send(messages, [str(n) for n in range(len(messages))])
    began, before = time.perf_counter(), usage(cluster)
    with streaming(cluster, topic, work / "full"):
        samples = [(time.perf_counter(), usage(cluster)) for _ in closed_hours(work / "full", hours)]
    end, after = samples[-1]
    print(f"catching up, flink: {hours * per_hour / (end - began):,.0f} posts/s ({end - began:.0f} s)")
    for kind in after:
        cpu, memory = after[kind][0] - before[kind][0], max(used[kind][1] for _, used in samples)
        print(f"  {kind}: {cpu / len(messages) * 1e6:.0f} µs of CPU a post, {memory / 1e9:.1f} GB")


def held(cluster: Cluster, messages: list[bytes], per_hour: int, rate: int, work: Path) -> None:
    topic, hours = KafkaTopic(cluster.address("kafka"), "paced"), len(messages) // per_hour
    feed, step = KafkaFeed(topic), rate // 10
    feed.send([b""])  # makes the topic

    def send() -> None:
        for start in range(0, len(messages), step):
            time.sleep(max(0, began + start / rate - time.perf_counter()))
            feed.send(messages[start : start + step], [str(n) for n in range(step)])

    with streaming(cluster, topic, work / "paced"):
        began = time.perf_counter()
        threading.Thread(target=send, daemon=True).start()
        delays = [  # the default lateness is a minute
            time.perf_counter() - began - (done + 1 / 60) * per_hour / rate
            for done in closed_hours(work / "paced", hours)
        ]
    print(f"held at {rate:,} posts/s for {len(messages) / rate:.0f} s. Seconds until each hour's results:")
    print(" ", *(f"{delay:.0f}" for delay in delays))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["batch", "catch-up", "held"])
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    for name, default in (("posts", 1_000_000), ("per-hour", 50_000), ("rate", 6000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    posts = retimed(arguments.data, arguments.posts, arguments.per_hour)
    messages = [msgspec.json.encode(row) for rows in posts.to_batches(65_536) for row in rows.to_pylist()]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["GROUNDSWELL_CLUSTER"] = str(work / "cluster")
        cluster = Cluster.start(work / "cluster")
        try:
            if "batch" in arguments.parts:
                batch(posts, work)
            if "catch-up" in arguments.parts:
                catch_up(cluster, messages, arguments.per_hour, work)
            if "held" in arguments.parts:
                held(cluster, messages, arguments.per_hour, arguments.rate, work)
        finally:
            cluster.stop()


if __name__ == "__main__":
    main()
