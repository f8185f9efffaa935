"""Accuracy and speed of topics, through the command line.

python benchmarks/topics.py ../shared/data [text speed images floods]
"""

import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from groundswell.formats.schema import HOUR_MICROS
from groundswell.models.topics import Topic, TopicGate
from groundswell.models.topics.search import measure

TEST_LABELS = Path(__file__).parent.parent / "training/topics/food_test_labels.csv"


def groundswell(*arguments: object) -> float:
    """Runs the command, and returns the seconds that it took."""
    start = time.perf_counter()
    program = Path(sys.executable).with_name("groundswell")
    subprocess.run([program, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def score(topic: object, posts: pd.DataFrame, scratch: Path) -> tuple[pd.DataFrame, float]:
    posts.to_parquet(scratch / "posts.parquet", index=False)
    seconds = groundswell(
        "topic", "score", topic, scratch / "posts.parquet", "--to", scratch / "scores.parquet"
    )
    return pd.read_parquet(scratch / "scores.parquet"), seconds


def show(name: str, labels: pd.Series, verdicts: pd.Series) -> None:
    print(f"{name:52}", measure(labels.to_numpy(bool), verdicts.to_numpy(bool)))


def test_tweets(data: Path) -> pd.DataFrame:
    stream = pd.read_parquet(data / "sample-2011.parquet", columns=["id", "text"]).drop_duplicates("id")
    return pd.read_csv(TEST_LABELS, dtype={"id": str}).merge(stream)


def text(data: Path, scratch: Path) -> None:
    tweets = test_tweets(data)
    scores, _ = score("food", tweets[["id", "text"]], scratch)
    show("food, model-labelled tweets", tweets["food"], scores["relevant"])
    show("  through the whole gate", tweets["food"], scores["filtered"].isna())
    rows = np.random.default_rng(0).integers(len(tweets), size=(2000, len(tweets)))
    labels, verdicts = tweets["food"].to_numpy()[rows], scores["relevant"].to_numpy(int)[rows]
    f1 = 2 * (labels * verdicts).sum(axis=1) / (labels + verdicts).sum(axis=1)
    print(
        f"  {tweets['food'].sum()} are relevant; 95% bootstrap interval of F1:",
        np.percentile(f1, [2.5, 97.5]),
    )


def speed(data: Path, scratch: Path) -> None:
    posts = pd.read_parquet(data / "ira-2014-2016.parquet", columns=["id", "created_at", "author", "text"])
    for size in (100, 100_000, len(posts)):
        _, seconds = score("food", posts[:size], scratch)
        print(f"topic score, {size:,} posts: {seconds:.1f} s, {size / seconds:,.0f} posts/s")
    hours = posts["created_at"].dt.as_unit("us").astype("int64") // HOUR_MICROS
    table = pa.table(posts.assign(hour=hours, language="en"))
    gate = TopicGate(Topic.load("food"))
    start = time.perf_counter()
    changes = sum(len(found) for name, found in gate.advance({"posts": table}) if name == "seed_changes")
    rate = len(table) / (time.perf_counter() - start)
    print(f"the gate alone, over {hours.nunique():,} hours: {rate:,.0f} posts/s, {changes} seed changes")


def images(data: Path, scratch: Path) -> None:
    with zipfile.ZipFile(data / "food-5k.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.startswith("validation"))
        archive.extractall(scratch, names)
    photos = pd.DataFrame({"text": "", "image": names, "food": ["/food/" in name for name in names]})
    scores, seconds = score("food", photos, scratch)
    show(f"Food-5K validation, {len(photos) / seconds:.0f} images/s", photos["food"], scores["relevant"])
    image_verdicts = dict(zip(names, scores["relevant"], strict=True))

    # Synthetic pairs: a test tweet and a validation photo of the same class, joined at random.
    tweets = test_tweets(data).astype({"food": bool})
    for name, fixed, drawn, column in (
        ("even", photos, tweets, "text"),
        ("natural", tweets, photos, "image"),
    ):
        pairs = fixed.assign(**{column: ""})
        for food, group in pairs.groupby("food"):
            choices = drawn[column][drawn["food"] == food]
            pairs.loc[group.index, column] = choices.sample(
                len(group), replace=True, random_state=0
            ).to_numpy()
        verdicts = {
            "text": score("food", pairs[["text"]], scratch)[0]["relevant"],
            "image": pairs["image"].map(image_verdicts),
            "fused": score("food", pairs[["text", "image"]], scratch)[0]["relevant"],
        }
        for kind, found in verdicts.items():
            show(f"synthetic pairs, {name} shares: {kind}", pairs["food"], found)


def floods(data: Path, scratch: Path) -> None:
    crises = dict(iter(pd.read_parquet(data / "crisislex-t6.parquet").groupby("event")))
    for known, unknown in (("Queensland", "Alberta"), ("Alberta", "Queensland")):
        training, test = (crises[f"2013_{place}_Floods"] for place in (known, unknown))
        training.to_parquet(scratch / "training.parquet", index=False)
        labels = test["label"] == "on-topic"
        for name, options in (("labels", []), ("keyword", ["--keywords", "flood"])):
            folder = scratch / f"{known}-{name}"
            seconds = groundswell("topic", "train", scratch / "training.parquet", "--out", folder, *options)
            scores, _ = score(folder, test[["id", "text"]], scratch)
            show(f"{known} ({name}, trained in {seconds:.0f} s) on {unknown}", labels, scores["relevant"])
        show('  searching for "flood"', labels, test["text"].str.contains("flood", case=False))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (text, speed, images, floods)}
    with tempfile.TemporaryDirectory() as folder:
        for chosen in sys.argv[2:] or parts:
            parts[chosen](Path(sys.argv[1]), Path(folder))
