"""Accuracy, cost and memory of the hashtag branch.

python benchmarks/hashtags.py ../shared/data [held_out sources cost rare_tags]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from groundswell.models.hashtags import training
from groundswell.models.hashtags.days import DAY_COUNTS
from groundswell.models.hashtags.history import History

LABELLED = Path(__file__).parent.parent / "training" / "hashtags"
ROUNDS = 2
DETECT = "import sys; from groundswell.cli import main; sys.exit(main())"
WITHOUT_BRANCH = (
    "import apache_beam as beam, groundswell.pipelines.detect as graph; "
    "graph.FindHashtagEvents = lambda *_, **__: beam.Filter(lambda _: False); "
)


def labelled(pattern: str) -> pa.Table:
    return pa.concat_tables(pq.read_table(path) for path in sorted(LABELLED.glob(pattern)))


def show(name: str, report: dict) -> None:
    rule = report["plain_rule"]
    print(
        f"{name:32} {report['rows']} tags  P {report['precision']:.3f}  R {report['recall']:.3f}"
        f"  F1 {report['f1']:.3f}  P@10 {report['precision_at_10']}"
        f"  | plain rule {rule['precision']:.3f} {rule['recall']:.3f} {rule['f1']:.3f}"
    )


def held_out(_data: Path) -> None:
    """The shipped model on the most used tags of two later periods."""
    for name in ("congress-2020", "ira-2016-h2", "*"):
        report = training.evaluate(labelled(f"held-out/{name}.parquet"))
        show(f"held-out/{name}", report)
    for point in report["precision_recall_curve"]:
        print("  from {threshold:4}: precision {precision:.3f}  recall {recall:.3f}".format(**point))


def sources(_data: Path) -> None:
    """The same tags, by models that never saw their source."""
    rows = labelled("*.parquet")
    for name in ("congress-2020", "ira-2016-h2"):
        test = labelled(f"held-out/{name}.parquet")
        model, _ = training.train(rows.filter(pc.field("source") != test["source"][0]), jobs=1)
        show(f"{name}, source left out", training.evaluate(test, model))


def run_detect(posts: Path, prelude: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-c", prelude + DETECT, "detect", posts, "--out", Path(scratch) / "out"]
        before = os.times()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


def cost(data: Path) -> None:
    """`detect` with and without the branch, in turns."""
    rounds = []
    for _ in range(ROUNDS):
        rounds.append(
            [run_detect(data / "ira-2014-2016.parquet", prelude) for prelude in ("", WITHOUT_BRANCH)]
        )
        print("  with, without (clock, CPU):", np.round(rounds[-1], 1).tolist(), flush=True)
    for name, (full, without) in zip(("clock", "CPU"), np.median(rounds, axis=0).T, strict=True):
        print(f"{name}: detect {full:.1f} s, without the branch {without:.1f} s: {full / without - 1:+.1%}")


def rare_tags(_data: Path) -> None:
    """Five million synthetic tags, each used once, over 50 days."""
    history, per_day = History(), 100_000
    start = time.perf_counter()
    for day in range(50):
        tags = pa.array(np.arange(day * per_day, (day + 1) * per_day)).cast(pa.string())
        history.add(pa.table([np.full(per_day, day), tags, np.ones(per_day)], schema=DAY_COUNTS))
        if day % 10 == 9:
            print(
                f"{(day + 1) * per_day:9,} tags seen, {len(history.counts):,} kept, "
                f"state {sum(array.nbytes for array in history.save().values()) / 1e6:.1f} MB, "
                f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB, "
                f"{time.perf_counter() - start:.1f} s"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rare_tags, held_out, sources, cost)}
    for part_name in sys.argv[2:] or parts:
        parts[part_name](Path(sys.argv[1]))
