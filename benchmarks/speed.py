"""Whole processes on several shapes of input, beside the peers. `make bench` runs this.

python benchmarks/speed.py ../shared [--peers PYTHON_WITH_THE_PEERS] [--only sparse small ...] [--runs 3]
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from shapes import retimed, storm, unlike, write_tweets
from timing import GROUNDSWELL, Run, groundswell, run

HERE = Path(__file__).parent
SMALL, TWEETS = slice(500_000, 502_000), slice(500_000, 700_000)
FLAGS = {"4-shards": ("--shards", 4), "16-shards": ("--shards", 16), "food": ("--topic", "food")}
SHAPES: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "dense": lambda posts: retimed(posts, 100_000),
    "densest": lambda posts: retimed(posts, 1_000_000),
    "storm": storm,
    "unlike": unlike,
    "small": lambda posts: posts[SMALL],
}
PARTS = ("sparse", *FLAGS, *SHAPES, "json", "api", "commands", "stages")
API = "import sys, groundswell, pandas; groundswell.detect(pandas.read_parquet(sys.argv[1])).events"


class Bench:
    def __init__(self, shared: Path, work: Path, runs: int) -> None:
        self._shared, self._work, self._runs = shared, work, runs
        self._source, self._out = shared / "data" / "ira-2014-2016.parquet", work / "result"
        self._posts = pd.read_parquet(self._source)

    def measure(self, name: str, *command: object, posts: int = 0, runs: int = 0) -> Run:
        """Prints the median run, and the range of all."""
        done = []
        for _ in range(runs or self._runs):
            shutil.rmtree(self._out, ignore_errors=True)
            done.append(run(*command))
        median = sorted(done)[len(done) // 2]
        spread = f"({min(done).seconds:.1f} to {max(done).seconds:.1f})" if len(done) > 1 else ""
        rate = f"{posts / median.seconds:10,.0f} posts/s" if posts else ""
        print(
            f"{name:24}{median.seconds:6.1f} s {spread:16}{median.peak_megabytes:6,.0f} MB{rate}", flush=True
        )
        return median

    def detect(self, name: str, source: Path, posts: int, *flags: object) -> Run:
        return self.measure(name, GROUNDSWELL, "detect", source, "--out", self._out, *flags, posts=posts)

    def sparse(self, peers: Path | None) -> None:
        posts = len(self._posts)
        seconds = self.detect("sparse", self._source, posts).seconds
        if not peers:
            return
        twembeddings = self._shared / "peer_twembeddings.py", self._source, self._work / "peer.parquet"
        textclust = HERE / "peer_textclust.py", self._saved("small")
        for name, command in (("twembeddings", twembeddings), ("TextClust, 2,000 posts", textclust)):
            rate = int(self.measure(name, peers, *command, runs=1).output)
            print(
                f"  {rate:,} posts/s without imports and files; Groundswell is {posts / seconds / rate:.1f}x"
            )

    def part(self, name: str) -> None:
        posts = len(self._posts)
        if name in FLAGS:
            self.detect(name, self._source, posts, *FLAGS[name])
        elif name in SHAPES:
            self.detect(name, self._saved(name), len(self._posts[SMALL]) if name == "small" else posts)
        elif name == "json":
            tweets, file = self._posts[TWEETS], self._work / "tweets.jsonl.gz"
            write_tweets(tweets, self._shared / "data/formats/stream-grab/00.json.bz2", file)
            self.detect("Twitter JSON, gzip", file, len(tweets))
        elif name == "api":
            self.measure("Python API", sys.executable, "-c", API, self._source, posts=posts)
            self.measure("Python API, small", sys.executable, "-c", API, self._saved("small"))
        elif name == "commands":
            self._commands()
        else:
            print(run(sys.executable, HERE / "stages.py", self._source).output)

    def _commands(self) -> None:
        work, labels = self._work, sorted(HERE.parent.glob("training/events/*.parquet"))
        groundswell("detect", self._source, "--out", work / "large")
        commands = {
            "--help": ["--help"],
            "inspect": ["inspect", self._saved("small")],
            "export, small": ["export", work / "demo", "events", "--to", work / "events.csv"],
            "export, all posts": ["export", work / "large", "posts", "--to", work / "posts.csv"],
            "report": ["report", work / "large"],
            "train": ["train", *labels, "--to", work / "model.npz"],
        }
        for name, arguments in commands.items():
            self.measure(name, GROUNDSWELL, *arguments)

    def _saved(self, shape: str) -> Path:
        SHAPES[shape](self._posts).to_parquet(self._work / "input.parquet")
        return self._work / "input.parquet"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.shared, Path(folder), arguments.runs)
        groundswell("demo", "--out", Path(folder, "demo"))  # compiles the kernels, if they are not cached
        for name in arguments.only:
            bench.sparse(arguments.peers) if name == "sparse" else bench.part(name)


if __name__ == "__main__":
    main()
