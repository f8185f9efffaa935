"""The posts that the food topic is trained and tested on. Labels are kept here by id; the texts are not."""

import html
import re
from pathlib import Path

import pandas as pd
import pycld2

HERE = Path(__file__).parent
STREAM = "sample-2011"  # a natural stream: it gives the test set and the validation set, and nothing else
TITLES = "reddit-food-titles"
KEYWORD_TWEETS = "food-keyword-tweets"
SAMPLED = {
    "crisislex-t6": 35_000,
    KEYWORD_TWEETS: 8_000,
    "health-news": 10_000,
    "ira-2014-2016": 50_000,
    "pheme": 15_000,
    "congress-2019-2020": 3_000,
    "events2012-day1": 5_000,
    TITLES: 25_000,
}


def cleaned(text: str) -> str:
    """Without names, links and retweet marks."""
    return " ".join(re.sub(r"\bRT\b|https?://\S+|pic\.twitter\S+|@\w+:?", "", html.unescape(text)).split())


def test_posts(data: Path) -> pd.DataFrame:
    """3,000 random English tweets of the stream, each read and labelled by a model before any tuning."""
    labels = pd.read_csv(HERE / "food_test_labels.csv", dtype={"id": str})
    return labels.merge(_read(data, STREAM)[["id", "text"]])


def training_posts(data: Path) -> pd.DataFrame:
    """Columns source, id, text and food, which is null for posts that were not read. No test text is here."""
    labels = pd.read_csv(HERE / "food_labels.csv", dtype={"id": str})
    stream = _read(data, STREAM)
    parts = [stream[(stream["user_lang"] == "en") & stream["text"].map(_is_english)]]
    for source, size in SAMPLED.items():
        posts = _read(data, source)
        chatty = posts
        if "account_category" in posts:
            chatty = posts[posts["account_category"] == "HashtagGamer"]
        if "label" in posts:
            chatty = posts[posts["label"] == "off-topic"]
        was_read = posts["id"].isin(labels["id"][labels["source"] == source])
        parts += [posts[was_read], chatty.sample(min(size, len(chatty)), random_state=0)]
    posts = pd.concat([part[["source", "id", "text"]] for part in parts]).merge(labels, how="left")
    posts["wording"] = _wordings(posts)
    posts = posts[~posts["wording"].isin(_wordings(test_posts(data))) & (posts["wording"].str.len() > 1)]
    posts = posts.sort_values("food", kind="stable").drop_duplicates("wording")  # a labelled copy first
    return posts.drop(columns="wording").sort_index().reset_index(drop=True)


def _read(data: Path, source: str) -> pd.DataFrame:
    return pd.read_parquet(data / f"{source}.parquet").drop_duplicates("id").assign(source=source)


def _wordings(posts: pd.DataFrame) -> pd.Series:
    return posts["text"].map(cleaned).str.lower().str.replace(r"[^a-z]+", "", regex=True)


def _is_english(text: str) -> bool:
    try:
        return bool(pycld2.detect(re.sub(r"http\S+|@\w+", "", text), bestEffort=True)[2][0][1] == "en")
    except pycld2.error:
        return False
