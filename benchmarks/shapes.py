"""The posts of `ira-2014-2016` in other shapes. Their times, and some texts, are then synthetic."""

import bz2
import gzip
import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd


def retimed(posts: pd.DataFrame, per_hour: int) -> pd.DataFrame:
    offsets = pd.to_timedelta(np.arange(len(posts)) * 3_600_000 // per_hour, unit="ms")
    return posts.assign(created_at=pd.Timestamp("2016-01-01", tz="UTC") + offsets)


def storm(posts: pd.DataFrame) -> pd.DataFrame:
    """Every other post becomes a repost of one."""
    text = posts.text.where(np.arange(len(posts)) % 2 == 0, f"RT @source: {posts.text[500_000]}")
    return retimed(posts.assign(text=text), 100_000)


def unlike(posts: pd.DataFrame) -> pd.DataFrame:
    """Eight random words a post, from five million."""
    words = np.random.default_rng(0).integers(5_000_000, size=(len(posts), 8))
    text = [" ".join(f"w{word:x}" for word in row) for row in words.tolist()]
    return retimed(posts.assign(text=text), 100_000)


def write_tweets(posts: pd.DataFrame, stream_archive: Path, target: Path) -> None:
    """Gzipped API v1.1 lines: an archive's whole records in turn, each with one post's time and text."""
    records = map(json.loads, bz2.decompress(stream_archive.read_bytes()).splitlines())
    originals = [
        one for one in records if "text" in one and not {"retweeted_status", "extended_tweet"} & {*one}
    ]
    with gzip.open(target, "wt", compresslevel=1) as lines:
        for post, record in zip(posts.itertuples(), itertools.cycle(originals)):
            own = {
                "id": 10**17 + post.Index,
                "id_str": str(10**17 + post.Index),
                "created_at": f"{post.created_at:%a %b %d %H:%M:%S +0000 %Y}",
                "timestamp_ms": str(post.created_at.value // 10**6),
                "text": post.text,
                "lang": "en",
            }
            print(json.dumps(record | own), file=lines)
