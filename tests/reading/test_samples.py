"""Files as real tools wrote them, checked against the standard library's parsers."""

import bz2
import csv
import html
import io
import json
from datetime import datetime
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[3] / "shared/data/formats"
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs ../shared")


def expectations(path):
    """Each post's id and time, and the number of other records."""
    text = (bz2.decompress(path.read_bytes()) if path.suffix == ".bz2" else path.read_bytes()).decode()
    records, others = [], 0
    if path.suffix == ".csv":
        records = list(csv.DictReader(io.StringIO(text)))
    else:
        for line in filter(str.strip, text.split("\n")):
            try:
                record = json.loads(line)
            except ValueError:
                record = {}
            inside = record.get("data", record)
            posts = [r for r in (inside if isinstance(inside, list) else [inside]) if "created_at" in r]
            records, others = records + posts, others + (not posts)

    def time(spelled):
        iso = spelled[0].isdigit()
        return datetime.fromisoformat(spelled) if iso else datetime.strptime(spelled, "%a %b %d %X %z %Y")

    return sorted((r.get("id_str", str(r["id"])), time(r["created_at"])) for r in records), others


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*/*")), ids=lambda path: path.name)
def test_ids_times_and_counts(load, path):
    result = load(path)
    found = sorted(zip(result["id"], result["created_at"], strict=True))
    assert (found, sum(result.counts.values())) == expectations(path)
    assert len(result.rejected) == (path.name == "streaming_output_with_error.jsonl")


def test_every_retweet_has_its_whole_text(load):
    path = SAMPLES / "twitter-v1/twut-500-sample.jsonl"
    tweets = map(json.loads, path.read_bytes().splitlines())
    for tweet, post in zip(tweets, load(path).posts.to_pylist(), strict=True):
        shown = tweet.get("retweeted_status", tweet)
        whole = shown["extended_tweet"]["full_text"] if shown["truncated"] else shown["text"]
        assert post["text"].endswith(html.unescape(whole).strip())
        assert post["is_repost"] == ("retweeted_status" in tweet)


def test_one_page_as_three_tools_wrote_it(load):
    fields = ["id", "created_at", "author", "text", "language", "is_repost", "is_reply"]
    names = ["twitter-v2-pages/noflat.jsonl", "twitter-v2-flat/flat.jsonl", "twarc-csv/noflat.csv"]
    page, flat, table = (
        load(SAMPLES / name).posts.select(fields).sort_by("id").to_pylist() for name in names
    )
    assert page == table
    assert page == flat
