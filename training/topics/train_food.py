"""Trains the shipped food topic.

python training/topics/train_food.py ../shared/data
"""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from corpus import HERE, KEYWORD_TWEETS, STREAM, TITLES, training_posts
from sklearn.metrics import precision_recall_curve

from groundswell.models.topics import Settings, Topic
from groundswell.models.topics.images import SCORED, describe_all
from groundswell.models.topics.topic import SHIPPED
from groundswell.models.topics.training import Labelled, fit_text, reweighted, train_images

PREVALENCE = 0.04
READ_WEIGHT, WORD_WEIGHT = 2.0, 1.0
SOURCE_WEIGHTS = {TITLES: 0.05, KEYWORD_TWEETS: 0.2}  # these are not written like the stream
STOP_WORDS = (
    "apple iphone", "apple music", "apple tv", "apple watch", "big apple", "candy crush", "cherry blossom",
    "cherry blossoms", "fruit ninja", "hunger games", "orange county",
)  # fmt: skip
SEED_USERS = ("bbcgoodfood", "bonappetit", "epicurious", "food52", "foodnetwork", "seriouseats")


def examples(data: Path) -> tuple[Labelled, Labelled]:
    """Training and validation posts. In the latter, posts that were not read count as irrelevant."""
    posts = training_posts(data)
    weak = pd.read_parquet(HERE / "food_weak_positives.parquet").assign(weak=1.0)
    posts = posts.merge(weak, how="left")
    posts["label"] = posts["food"].fillna(posts["weak"]) == 1
    posts["weight"] = posts["source"].map(SOURCE_WEIGHTS).fillna(1).where(posts["food"].isna(), READ_WEIGHT)
    # Each word three times, which is what it takes to be known to the lexicon and to be a seed.
    words = pd.DataFrame({"text": (HERE / "food_weak_words.txt").read_text().split() * 3, "label": True})
    training = pd.concat([posts[posts["source"] != STREAM], words.assign(weight=WORD_WEIGHT)])
    validation = posts[posts["source"] == STREAM]
    validation = validation.assign(weight=reweighted(validation["label"].to_numpy(), PREVALENCE))
    return _labelled(training), _labelled(validation)


def _labelled(posts: pd.DataFrame) -> Labelled:
    return Labelled(pa.array(posts["text"].tolist()), posts["label"].to_numpy(), posts["weight"].to_numpy())


def food_5k(data: Path, split: str) -> tuple[list[bytes], np.ndarray]:
    with zipfile.ZipFile(data / "food-5k.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.startswith(split))
        return [archive.read(name) for name in names], np.array(["/food/" in name for name in names])


def main(data: Path) -> None:
    training, validation = examples(data)
    text, seeds, trials = fit_text(training, validation, "en")
    probabilities = text.probabilities(text.lexicon.find_terms(validation.texts))
    precision, recall, _ = precision_recall_curve(
        validation.labels, probabilities, sample_weight=validation.weights
    )
    # For calibrated probabilities, F1 peaks at a threshold of half its best value (Lipton et al. 2014).
    best_f1 = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))
    settings = Settings(
        "food",
        round(float(best_f1) / 2, 2),
        seed_users=SEED_USERS,
        stop_words=STOP_WORDS,
        seed_terms=tuple(seeds),
    )

    pictures, labels = food_5k(data, "training")
    described, statuses = describe_all(pictures)
    images, image_report = train_images(described, labels[statuses == SCORED])

    Topic(settings, text, images).save(SHIPPED / "food")
    report = {"text": {"trials": [trial._asdict() for trial in trials]}, "images": image_report}
    (SHIPPED / "food" / "training.json").write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
