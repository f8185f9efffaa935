"""Clustering and ranking with default settings, through the command line.

python benchmarks/accuracy.py ../shared [labelled chatter keywords]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import groundswell, run

from groundswell import Result


def labelled(shared: Path, work: Path) -> None:
    for name, shards in (
        ("events2012", 1),
        ("events2012", 4),
        ("event2018-fr", 1),
        ("mixed", 1),
        ("mixed", 4),
    ):
        source, out = shared / "data" / f"{name}.parquet", work / f"{name}-{shards}"
        groundswell("detect", source, "--out", out, "--shards", shards)
        tables = [work / f"{table}.parquet" for table in ("posts", "events")]
        for table in tables:
            groundswell("export", out, table.stem, "--to", table)
        print(
            name,
            f"--shards {shards}",
            run(sys.executable, shared / "score.py", source, *tables).output,
            end="",
        )


def chatter(shared: Path, work: Path) -> None:
    """False events where there should be none. A few chatter posts are about events all the same."""
    posts = pd.read_parquet(shared / "data" / "mixed.parquet")
    days = posts.created_at.dt.date.nunique()
    for name, labels in (("chatter", [-1]), ("chatter and games", [-1, -2])):
        posts[posts.event_id.isin(labels)].to_parquet(work / "chatter.parquet")
        groundswell("detect", work / "chatter.parquet", "--out", work / name)
        result = Result(work / name)
        print(
            f"{name}: {result.events.cluster_id.nunique() / days:.1f} false events a day, of "
            f"{result.candidates.cluster_id.nunique() / days:.0f} scored clusters"
        )


def keywords(shared: Path, work: Path) -> None:
    """Whether the terms that a collection was made with glue it into one cluster."""
    crises = pd.read_parquet(shared / "data" / "crisislex-t6.parquet")
    collections = {
        "pheme": pd.read_parquet(shared / "data" / "pheme.parquet"),
        "crisislex-t6": crises,
        "crisislex-t6, on-topic posts alone": crises[crises.label == "on-topic"],
    }
    for name, posts in collections.items():
        posts.to_parquet(work / "keywords.parquet")
        groundswell("detect", work / "keywords.parquet", "--out", work / name, "--keep", "event")
        found = Result(work / name).posts
        if "label" in posts:
            found = found[found.id.isin(posts.id[posts.label == "on-topic"])]
        print(name)
        for story, clusters in found.groupby("event").cluster_id:
            sizes = clusters.value_counts()
            print(
                f"  {story}: largest {sizes.iloc[0] / len(clusters):.0%}, {(sizes >= 20).sum()} of 20+ posts"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[2:] or ("labelled", "chatter", "keywords"):
            {"labelled": labelled, "chatter": chatter, "keywords": keywords}[part](
                Path(sys.argv[1]), Path(folder)
            )
