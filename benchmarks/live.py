"""Replays posts into `groundswell watch - --every 1m` at a steady rate, and times each ranking.

    python benchmarks/live.py ../shared/data [--rate 6000] [--minutes 10] [--first-minute 55]

The posts are the shared streams, shuffled and repeated with new ids and times, and with no language
stated. By default the replay crosses the end of an hour, so that steps have to share the machine with
its close. A ranking's delay runs from its step's end, on the replay's schedule, until latest.parquet
holds it. The feed's lag is how far the posts in the journal are behind that schedule.
"""

import argparse
import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from threading import Thread

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from groundswell.runners.live.journal import Journal, waiting_posts

STREAMS = ("ira-2014-2016", "congress-2019-2020", "mixed", "sample-2011", "pheme")
HOUR = datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp()
TICKS = 20  # writes a second
OVERRUN = 20  # seconds, so that the last step is ranked under the same load as the others


def record_ends(data: Path) -> list[bytes]:
    """Each post's JSON line, but for its id and time."""
    posts = pa.concat_tables(
        pq.read_table(data / f"{name}.parquet", columns=["author", "text"]).cast(
            pa.schema({"author": pa.string(), "text": pa.string()})
        )
        for name in STREAMS
    )
    posts = posts.take(np.random.default_rng(0).permutation(len(posts)))
    return [
        json.dumps(row)[1:].encode() + b"\n" for batch in posts.to_batches(9999) for row in batch.to_pylist()
    ]


def replay(pipe, ends: list[bytes], rate: int, seconds: int, first: float, began: float) -> None:
    for tick in range(seconds * TICKS):
        time.sleep(max(began + (tick + 1) / TICKS - time.time(), 0))
        stamp = datetime.fromtimestamp(first + tick / TICKS, UTC).isoformat(timespec="milliseconds").encode()
        numbers = range(tick * rate // TICKS, (tick + 1) * rate // TICKS)
        pipe.write(
            b"".join(b'{"id":"%d","created_at":"%s",%s' % (n, stamp, ends[n % len(ends)]) for n in numbers)
        )
        pipe.flush()


def memory(process: psutil.Process) -> float:
    with contextlib.suppress(psutil.Error):
        return sum(one.memory_info().rss for one in [process, *process.children()]) / 1e9
    return 0


def measure(watch: psutil.Popen, out: Path, ends: list[bytes], options: argparse.Namespace) -> None:
    while not (out / "status.json").exists():
        if watch.poll() is not None:
            sys.exit("watch failed")
        time.sleep(0.2)
    first, began = HOUR + 60 * options.first_minute, time.time()
    job = (watch.stdin, ends, options.rate, options.minutes * 60 + OVERRUN, first, began)
    feeder = Thread(target=replay, args=job, daemon=True)
    feeder.start()
    journal = Journal(out)
    delays, lags, peak, closed = {}, [0.0], 0.0, None
    print("step ends  delay s  worst feed lag s  sample share  events  peak GB")
    while feeder.is_alive():
        time.sleep(0.2)
        elapsed, peak = time.time() - began, max(peak, memory(watch))
        lags[-1] = max(lags[-1], elapsed - journal.recall("records", 0) / options.rate)
        with contextlib.suppress(FileNotFoundError), (out / "latest.parquet").open("rb") as file:
            events = pq.ParquetFile(file).read(["as_of", "sample_share"]).to_pylist()
            if (end := events[0]["as_of"]) not in delays:
                delays[end] = elapsed - (end.timestamp() - first)
                share = events[0]["sample_share"]
                print(
                    f"{end:%H:%M}{delays[end]:13.1f}{lags[-1]:18.1f}{share:14.4f}{len(events):8}{peak:9.1f}"
                )
                lags.append(0.0)
        if (
            closed is None
            and (json.loads((out / "summary.json").read_bytes())["closed_until"] or "") > "2024-05-01T12:59"
        ):
            closed = elapsed - (HOUR + 3600 - first)
            print(f"The hour closed {closed:.0f} s after its end, of which 60 s are --lateness.")
    cpu = sum(sum(one.cpu_times()[:2]) for one in [watch, *watch.children()])
    watch.send_signal(signal.SIGINT)
    stopping = time.time()
    watch.wait()
    kept = json.loads((out / "summary.json").read_bytes())["read"] + waiting_posts(out)
    print(f"{len(delays)} of {options.minutes} steps ranked; worst delay {max(delays.values()):.1f} s.")
    print(f"{options.rate * job[3]:,} posts sent, {kept:,} in the result or its journal.")
    print(f"{cpu:.0f} s of CPU, peak memory {peak:.1f} GB. Ctrl-C took {time.time() - stopping:.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--rate", type=int, default=6000, help="posts a second")
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--first-minute", type=int, default=55, help="where in the hour the replay starts")
    options, more = parser.parse_known_args()
    ends = record_ends(options.data)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "result")
        command = [
            Path(sys.executable).with_name("groundswell"),
            "watch",
            "-",
            "--out",
            out,
            "--every",
            "1m",
            *more,
        ]
        with Path(folder, "log").open("w+") as log:
            watch = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log)
            try:
                measure(watch, out, ends, options)
            finally:
                if watch.poll() != 0:
                    print(Path(log.name).read_text(), file=sys.stderr)
                with contextlib.suppress(psutil.NoSuchProcess):
                    watch.kill()


if __name__ == "__main__":
    main()
