"""Whole processes on several shapes of input, beside the peer. `make bench` runs this.

python benchmarks/speed.py ../shared [--peer PYTHON_WITH_TWEMBEDDINGS] [--only sparse small ...]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Run, groundswell, run


def retimed(posts: pd.DataFrame, per_hour: int) -> pd.DataFrame:
    offsets = pd.to_timedelta(np.arange(len(posts)) * 3_600_000 // per_hour, unit="ms")
    return posts.assign(created_at=pd.Timestamp("2016-01-01", tz="UTC") + offsets)


def storm(posts: pd.DataFrame) -> pd.DataFrame:
    """Every other post becomes a repost of one."""
    text = posts.text.where(np.arange(len(posts)) % 2 == 0, f"RT @source: {posts.text[500_000]}")
    return retimed(posts.assign(text=text), 100_000)


def unlike(posts: pd.DataFrame) -> pd.DataFrame:
    """Synthetic: eight random words a post, from five million."""
    words = np.random.default_rng(0).integers(5_000_000, size=(len(posts), 8))
    return retimed(
        posts.assign(text=[" ".join(f"w{word:x}" for word in row) for row in words.tolist()]), 100_000
    )


CASES = {
    "sparse": (lambda posts: posts, ()),
    "sparse-4-shards": (lambda posts: posts, ("--shards", 4)),
    "sparse-food": (lambda posts: posts, ("--topic", "food")),
    "dense": (lambda posts: retimed(posts, 100_000), ()),
    "densest": (lambda posts: retimed(posts, 1_000_000), ()),
    "storm": (storm, ()),
    "unlike": (unlike, ()),
    "small": (lambda posts: posts[500_000:502_000], ()),
}


def show(name: str, done: Run, posts: int = 0) -> None:
    rate = f"{posts / done.seconds:10,.0f} posts/s" if posts else ""
    print(f"{name:24}{done.seconds:8.1f} s{done.peak_megabytes:8,.0f} MB{rate}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    source = arguments.shared / "data" / "ira-2014-2016.parquet"
    posts = pd.read_parquet(source)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        groundswell("demo", "--out", work / "demo")  # compiles the kernels, if they are not cached
        for name in arguments.only:
            shape, options = CASES[name]
            shaped, file = shape(posts), work / "input.parquet"
            if shaped is not posts:
                shaped.to_parquet(file)
            done = groundswell("detect", source if shaped is posts else file, "--out", work / name, *options)
            show(name, done, len(shaped))
        show("--help", groundswell("--help"))
        show("export, small", groundswell("export", work / "demo", "events", "--to", work / "events.csv"))
        if arguments.peer:
            peer = run(
                arguments.peer, arguments.shared / "peer_twembeddings.py", source, work / "peer.parquet"
            )
            show("twembeddings, sparse", peer, len(posts))
            print(f"twembeddings by its own clock, without imports and files: {int(peer.output):,} posts/s")


if __name__ == "__main__":
    main()
