"""Writes the streams that the shipped model's clusters were sampled from.

    python training/events/streams.py DATA_FOLDER OUT_FOLDER

Every post whose text is in mixed.parquet is left out, so that file stays a fair test.
"""

import html
import re
import sys
from pathlib import Path

import pandas as pd

STREAMS = (
    "congress-2019-2020", "crisislex-t6", "event2018-fr", "events2012-day1", "food-keyword-tweets",
    "health-news", "ira-2014-2016", "pheme", "reddit-food-titles", "sample-2011",
)  # fmt: skip


def comparable(text: str) -> str:
    return re.sub(r"\s+", " ", html.unescape(text)).strip().casefold()


def main(data: Path, out: Path) -> None:
    held_out = set(pd.read_parquet(data / "mixed.parquet").text.map(comparable))
    out.mkdir(parents=True, exist_ok=True)
    for name in STREAMS:
        posts = pd.read_parquet(data / f"{name}.parquet")
        if "created_at" not in posts:  # synthetic times, which make a dense stream of everyday chatter
            posts = posts.sample(frac=1, random_state=0)
            posts["created_at"] = pd.date_range("2016-06-01", periods=len(posts), freq="s", tz="UTC")
        kept = posts[~posts.text.map(comparable).isin(held_out)]
        kept.to_parquet(out / f"{name}.parquet", index=False)
        print(f"{name}: {len(kept):,} of {len(posts):,} posts")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
