"""Replays posts into `groundswell watch - --every 1m` at a steady rate, and times each ranking.

    python benchmarks/live.py ../shared/data [--rate 6000] [--minutes 10] [--first-minute 55]
    python benchmarks/live.py ../shared/data --whole-hour

The posts are the shared streams, shuffled and repeated with new ids and times, and with no language
stated. By default the replay crosses the end of an hour, so that steps have to share the machine with
its close. A ranking's delay runs from its step's end, on the replay's schedule, until latest.parquet
holds it. The feed's lag is how far the posts in the journal are behind that schedule.

--whole-hour fills the journal with an hour at that rate as fast as it can, and times steps and the close.
"""

import argparse
import contextlib
import json
import resource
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
from timing import GROUNDSWELL, megabytes

from groundswell import Settings
from groundswell.formats.schema import POST, TIME
from groundswell.runners.live.closing import Closer
from groundswell.runners.live.journal import Journal, waiting_posts
from groundswell.runners.live.options import Live
from groundswell.runners.live.steps import LiveSteps
from groundswell.runners.writer import open_writer

STREAMS = ("ira-2014-2016", "congress-2019-2020", "mixed", "sample-2011", "pheme")
START = int(datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp())
TICKS = 20  # writes a second
OVERRUN = 20  # seconds, so that the last step is ranked under the same load as the others


def shuffled_posts(data: Path) -> pa.Table:
    schema = pa.schema({"author": pa.string(), "text": pa.string()})
    tables = (pq.read_table(data / f"{name}.parquet", columns=schema.names).cast(schema) for name in STREAMS)
    posts = pa.concat_tables(tables)
    return posts.take(np.random.default_rng(0).permutation(len(posts))).combine_chunks()


def send(pipe, ends: list[bytes], rate: int, seconds: int, first: float, began: float) -> None:
    """`ends` are JSON lines without their id and time."""
    for tick in range(seconds * TICKS):
        time.sleep(max(began + (tick + 1) / TICKS - time.time(), 0))
        stamp = datetime.fromtimestamp(first + tick / TICKS, UTC).isoformat(timespec="milliseconds").encode()
        numbers = range(tick * rate // TICKS, (tick + 1) * rate // TICKS)
        lines = (b'{"id":"%d","created_at":"%s",%s\n' % (n, stamp, ends[n % len(ends)]) for n in numbers)
        pipe.write(b"".join(lines))
        pipe.flush()


def replay(watch: psutil.Popen, out: Path, ends: list[bytes], options: argparse.Namespace) -> None:
    while not (out / "status.json").exists():
        if watch.poll() is not None:
            sys.exit("watch failed")
        time.sleep(0.2)
    first, seconds, began = START + 60 * options.first_minute, options.minutes * 60 + OVERRUN, time.time()
    sender = Thread(target=send, args=(watch.stdin, ends, options.rate, seconds, first, began), daemon=True)
    sender.start()
    journal, delays, lag, peak, is_closed = Journal(out), {}, 0.0, 0.0, False
    print("step   delay s  worst feed lag s  sample share  peak MB")
    while sender.is_alive():
        time.sleep(0.2)
        elapsed, peak = time.time() - began, max(peak, megabytes(watch))
        lag = max(lag, elapsed - journal.recall("records", 0) / options.rate)
        with contextlib.suppress(FileNotFoundError), (out / "latest.parquet").open("rb") as file:
            end, share = pq.ParquetFile(file).read(["as_of", "sample_share"]).to_pylist()[0].values()
            if end not in delays:
                delays[end] = first + elapsed - end.timestamp()
                print(f"{end:%H:%M}{delays[end]:9.1f}{lag:18.1f}{share:14.4f}{peak:9.0f}")
                lag = 0.0
        if not is_closed and (is_closed := (out / "posts").exists()):
            print(f"The hour closed {first + elapsed - START - 3600:.0f} s after its end (--lateness is 60).")
    cpu = sum(sum(one.cpu_times()[:2]) for one in [watch, *watch.children()])
    watch.send_signal(signal.SIGINT)
    stopping = time.time()
    watch.wait()
    kept = json.loads((out / "summary.json").read_bytes())["read"] + waiting_posts(out)
    print(f"{len(delays)} of {options.minutes} steps ranked; worst delay {max(delays.values()):.1f} s.")
    print(f"{options.rate * seconds:,} posts sent, {kept:,} in the result or its journal.")
    print(f"{cpu:.0f} s of CPU, peak memory {peak:.0f} MB. Ctrl-C took {time.time() - stopping:.1f} s.")


@contextlib.contextmanager
def timed(label: str):
    began, cpu = time.perf_counter(), time.process_time()
    yield
    spent = f"{time.perf_counter() - began:.1f} s ({time.process_time() - cpu:.1f} s of CPU)"
    print(f"{label}: {spent}; peak so far {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


def whole_hour(out: Path, posts: pa.Table, rate: int) -> None:
    def arrive(minute: int) -> None:
        with journal.transaction():
            for second in range(60 * minute, 60 * minute + 60):
                rows = posts.slice(second * rate % (len(posts) - rate), rate)
                given = {name: rows[name] for name in rows.column_names}
                given["id"] = pa.array(np.arange(rate) + second * rate).cast(pa.string())
                given["created_at"] = pa.repeat(pa.scalar((START + second) * 10**6, TIME), rate)
                columns = [given.get(field.name, pa.nulls(rate, field.type)) for field in POST]
                journal.add("posts", pa.table(columns, schema=POST))

    with open_writer(out, Settings()) as writer:
        closer, journal, hour = Closer(writer, "replay", Live.max_hour), Journal(out), START // 3600
        steps = LiveSteps(journal, writer.settings)
        steps.continue_from([], None)
        steps.warm_up()
        for minute in range(62):
            arrive(minute)
            if minute % 10 in (8, 9) or minute in (0, 60, 61):  # a timed step follows one a minute before
                is_timed = minute % 10 != 8
                with timed(f"step {minute + 1}") if is_timed else contextlib.nullcontext():
                    steps.rank(START + 60 * (minute + 1))
            if minute == 60:
                with timed(f"close of {journal.waiting()[hour]:,} posts"):
                    steps.continue_from(closer.commit(hour, hour, 0).carried, hour)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rate", type=int, default=6000, help="posts a second")
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--first-minute", type=int, default=55, help="where in the hour the replay starts")
    parser.add_argument("--whole-hour", action="store_true")
    options = parser.parse_args()
    posts = shuffled_posts(options.data)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "result")
        if options.whole_hour:
            whole_hour(out, posts, options.rate)
            return
        ends = [json.dumps(row)[1:].encode() for rows in posts.to_batches(9999) for row in rows.to_pylist()]
        command = [GROUNDSWELL, "watch", "-", "--out", out, "--every", "1m"]
        with Path(folder, "log").open("w") as log:
            watch = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log)
            try:
                replay(watch, out, ends, options)
            finally:
                if watch.poll() != 0:
                    print(Path(log.name).read_text(), file=sys.stderr)
                with contextlib.suppress(psutil.NoSuchProcess):
                    watch.kill()


if __name__ == "__main__":
    main()
