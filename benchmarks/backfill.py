"""`groundswell detect` as a backfill: its time and memory by size of input, and its recovery from kills.

    python benchmarks/backfill.py scale [--millions 1 10]
    python benchmarks/backfill.py kills [--kills 20]
    python benchmarks/backfill.py small

`scale` repeats ira-2014-2016.parquet with new ids, each copy shifted past the last, in files that are
shuffled within and among themselves. Memory is the peak of the sum over the command's processes.
`kills` takes mixed.parquet in shuffled files, and compares every table with that of a run in one slice.
"""

import argparse
import json
import random
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from timing import GROUNDSWELL, groundswell, megabytes

from groundswell import Result

COLUMNS = ["id", "created_at", "author", "text"]
DERIVED = ("clusters", "hashtags")


def start(*arguments: object) -> "subprocess.Popen[bytes]":
    quiet = subprocess.DEVNULL
    return subprocess.Popen([GROUNDSWELL, *map(str, arguments)], stdout=quiet, stderr=quiet)


def finish(*arguments: object) -> float:
    return groundswell(*arguments).seconds


def save_shuffled(posts: pa.Table, folder: Path, name: str, files: int, seed: int = 0) -> None:
    folder.mkdir(exist_ok=True)
    order = np.random.default_rng(seed).permutation(len(posts))
    for number, rows in enumerate(np.array_split(order, files)):
        pq.write_table(posts.take(rows), folder / f"{number}-{name}.parquet", row_group_size=65_536)


def scale(data: Path, work: Path, millions: list[int]) -> None:
    posts = pq.read_table(data / "ira-2014-2016.parquet", columns=[*COLUMNS, "is_retweet"])
    weeks = (pc.max(posts["created_at"]).as_py() - pc.min(posts["created_at"]).as_py()).days // 7 + 1
    print("     posts  seconds  µs/post  CPU µs/post  peak MB  snapshot MB after each tenth")
    for copies in millions:
        for copy in range(copies):
            times = pc.subtract(posts["created_at"], timedelta(weeks=weeks * copy))
            ids = pc.binary_join_element_wise(posts["id"].cast(pa.string()), str(copy), "-")
            shifted = posts.set_column(0, "id", ids).set_column(1, "created_at", times)
            save_shuffled(shifted, work / "in", f"copy{copy}", files=4, seed=copy)
        cpu, began = children_cpu(), time.perf_counter()
        peak, snapshots = watch(start("detect", work / "in", "--out", work / "out"), work / "out")
        seconds, cpu = time.perf_counter() - began, children_cpu() - cpu
        count = Result(work / "out").summary["accepted"]
        assert count == len(posts) * copies
        tenths = [[size for done, size in snapshots if done <= count * n / 10][-1] for n in range(1, 11)]
        print(
            f"{count:10,} {seconds:8.1f} {seconds / count * 1e6:8.1f} {cpu / count * 1e6:12.1f} {peak:8.0f} ",
            *(f"{size / 1e6:.1f}" for size in tenths),
            flush=True,
        )
        for name in ("in", "out"):
            shutil.rmtree(work / name)


def watch(process: "subprocess.Popen[bytes]", out: Path) -> tuple[float, list[tuple[int, int]]]:
    """The peak memory, and the snapshot's size by the number of posts done."""
    peak, snapshots, root = 0.0, [(0, 0)], psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(OSError):
            peak = max(peak, megabytes(root))
            done = json.loads((out / "summary.json").read_bytes())["accepted"]
            snapshots += [(done, path.stat().st_size) for path in (out / ".state").glob("snapshot.*")]
        time.sleep(0.1)
    assert process.returncode == 0
    return peak, snapshots


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def kills(data: Path, work: Path, count: int) -> None:
    posts = pq.read_table(data / "mixed.parquet", columns=COLUMNS).sort_by("created_at")
    half = len(posts) // 2
    save_shuffled(posts.slice(0, half), work / "early", "posts", files=3)
    save_shuffled(posts.slice(half), work / "later", "posts", files=3)
    inputs = work / "early", work / "later"
    sliced = "detect", *inputs, "--slice-posts", 6000, "--out"

    finish("detect", *inputs, "--out", work / "one")
    seconds = finish(*sliced, work / "sliced")
    print("sliced:", verdict(work / "one", work / "sliced"))
    for folder in inputs:
        finish("detect", folder, "--out", work / "halves")
    print("two halves:", verdict(work / "one", work / "halves"))

    rng, landed = random.Random(0), 0
    while landed < count:
        out = work / "killed"
        shutil.rmtree(out, ignore_errors=True)
        process, moment = start(*sliced, out), rng.uniform(0, seconds)
        with suppress(subprocess.TimeoutExpired):
            process.wait(moment)
        process.kill()
        if process.wait() != -signal.SIGKILL:
            continue  # it had finished
        landed += 1
        done = Result(out).summary["accepted"] if (out / "summary.json").exists() else 0
        finish(*sliced, out)
        print(
            f"kill {landed} at {moment:.1f} s, {done:,} posts done:", verdict(work / "one", out), flush=True
        )


def verdict(one: Path, other: Path) -> str:
    first, second = Result(one), Result(other)
    names = sorted({*first.summary["tables"], *DERIVED})
    differing = [name for name in names if not first.table(name).equals(second.table(name))]
    differing += ["summary.json"] * (first.summary != second.summary)
    return f"DIFFERENT: {', '.join(differing)}" if differing else "identical"


def small(data: Path, work: Path) -> None:
    pq.write_table(pq.read_table(data / "events2012.parquet").slice(0, 2000), work / "posts.parquet")
    detect = "detect", work / "posts.parquet", "--out", work / "out", "--overwrite"
    export = "export", work / "out", "events", "--to", work / "events.csv"
    for name, command in (("detect of 2,000 posts", detect), ("export of its events", export)):
        print(f"{name}: {np.median([finish(*command) for _ in range(5)]):.2f} s, the median of 5")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["scale", "kills", "small"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--kills", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data, work = arguments.data, Path(folder)
        finish("detect", data / "events2012.parquet", "--out", work / "compiled")  # fills Numba's cache
        if arguments.what == "scale":
            scale(data, work, arguments.millions)
        elif arguments.what == "kills":
            kills(data, work, arguments.kills)
        else:
            small(data, work)


if __name__ == "__main__":
    main()
