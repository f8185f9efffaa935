from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hashtags.streams import MODEL, day_counts, posts, six_weeks

from groundswell.formats.errors import GroundswellError
from groundswell.models.hashtags import training
from groundswell.models.hashtags.days import count_days
from groundswell.models.hashtags.reading import HASHTAG_TABLE, hashtag_table, histograms
from groundswell.models.hashtags.stage import CHANGES, COUNTS, HASHTAGS, STORED, HashtagStage


def as_stored(table, **columns):
    size = len(table)
    defaults = {
        "id": [f"p{row}" for row in range(size)],
        "text": [f"text {row}" for row in range(size)],
        "author": pa.nulls(size, pa.string()),
        "cluster_id": pa.nulls(size, pa.string()),
        "is_repost": [False] * size,
    }
    return pa.table({name: table[name] for name in table.column_names} | defaults | columns)


def judged(table):
    return dict(HashtagStage(MODEL, "UTC", daily=False).advance({COUNTS: count_days(table, "UTC")}))[HASHTAGS]


POSTS = as_stored(
    posts(
        ("2024-01-01 08:00", ["quake"]),
        ("2024-01-02 08:00", ["Quake"]),
        ("2024-01-02 09:00", ["Quake", "spam", "ham"]),
        ("2024-01-02 10:00", ["Quake"]),
        ("2024-01-02 11:00", ["QUAKE"]),
        ("2024-01-03 08:00", ["quake", "quake", "quake"]),
    ),
    author=["a", "b", "a", None, "c", "c"],
    cluster_id=["x", "y", "y", "y", None, "z"],
    is_repost=[False, True, False, False, False, False],
)


def test_posts_give_spelling_authors_clusters_and_an_example():
    (row,) = hashtag_table(judged(POSTS), POSTS).to_pylist()
    assert (row["hashtag"], row["posts"], row["spelling"], row["authors"]) == ("quake", 6, "Quake", 3)
    assert (row["post_id"], row["post_text"], row["cluster_ids"]) == ("p3", "text 3", ["y", "x", "z"])


def test_deleted_posts_are_not_shown():
    stored = judged(POSTS)
    assert hashtag_table(stored, POSTS.filter(pc.field("id") != "p3"))["post_id"].to_pylist() == ["p4"]
    (row,) = hashtag_table(stored, POSTS.slice(0, 0)).to_pylist()
    assert (row["spelling"], row["authors"], row["post_text"], row["cluster_ids"]) == (
        "quake",
        None,
        None,
        [],
    )


def test_a_result_without_hashtags_has_an_empty_table():
    assert judged(POSTS.slice(0, 5)) == STORED.empty_table()
    assert hashtag_table(STORED.empty_table(), POSTS) == HASHTAG_TABLE.empty_table()


def test_histograms_can_be_had_from_a_result():
    assert histograms(hashtag_table(judged(POSTS), POSTS), POSTS)["quake"].tolist() == [1, 4, 1]


def test_an_event_that_becomes_a_standing_tag_is_withdrawn():
    counts = np.r_[np.zeros(30, int), np.full(90, 30)]
    outputs = HashtagStage(MODEL, "UTC", daily=True).advance({COUNTS: day_counts({"covid": counts}, 500)})
    kinds = [kind for name, table in outputs if name == CHANGES for kind in table["kind"].to_pylist()]
    assert (kinds[0], kinds[-1]) == ("spike", "none")


def result_of(table):
    return SimpleNamespace(table={"posts": table, "hashtags": hashtag_table(judged(table), table)}.get)


def test_sampled_rows_can_be_labelled_and_scored():
    rows = training.sample(result_of(as_stored(six_weeks())), count=10, seed=1).sort_by("key")
    assert rows["hashtag"].to_pylist() == ["mondayrun", "news", "quake"]
    assert "#MondayRun: 30 posts on 6 days\ntag      9______9______9" in rows["card"][0].as_py()
    assert "Mon-Sun  30 0 0 0 0 0 0" in rows["card"][0].as_py()
    rows = rows.append_column("source", [["s"] * 3]).append_column("label", [["none", "ambiguous", "spike"]])
    report = training.evaluate(rows)
    assert (report["ambiguous"], report["precision"], report["recall"], report["f1"]) == (1, 0.5, 1, 0.667)
    with pytest.raises(GroundswellError, match="needs 10 hashtags of each kind"):
        training.train(rows, jobs=1)


def test_a_short_result_cannot_be_labelled():
    with pytest.raises(GroundswellError, match="too little history: 3 of 28 days"):
        training.sample(result_of(POSTS), count=10, seed=1)
