"""Posts that share an id within an hour."""

import itertools

import pytest

import groundswell
from groundswell.models.intake import Intake, prepare
from support import advance, post, table

WHOLE = "the river has burst its banks"


def accepted(posts):
    """The ids and texts that the intake passes on, which must be the same in any order."""
    results = [
        advance(Intake(), posts=prepare(table(list(order))))["posts"].sort_by("order")
        for order in itertools.permutations(posts)
    ]
    assert all(result.equals(results[0]) for result in results)
    return [(row["id"], row["text"]) for row in results[0].to_pylist()]


@pytest.mark.parametrize("id_", ["17", "row_17", "0000000017", "1294030000000000000"])
def test_different_posts_with_one_row_number_or_rounded_id_all_stay(id_):
    posts = [post(id_, 0.1, "one", source="a"), post(id_, 0.2, "two", source="b")]
    assert accepted([*posts, posts[0] | {"source": "c"}]) == [(id_, "one"), (id_, "two")]


def test_posts_that_share_their_instant_too_get_ids_of_their_own():
    posts = [post(17, 0, text, source=text) for text in ("one", "two", "three")]
    assert accepted(posts) == [("17", "three"), ("17~2", "one"), ("17~3", "two")]


def test_one_text_by_two_authors_is_two_posts():
    posts = [post(17, 0, WHOLE, author=name) for name in ("ann", "bob")]
    assert accepted(posts) == [("17", WHOLE), ("17~2", WHOLE)]


@pytest.mark.parametrize(
    ("hours", "text", "author"),
    [
        (0.1, "the river has bur… https://t.co/a", None),
        (0.1, "the river has", None),
        (0.1, "an edited text", "ann"),
        (0.2, "the river has...", "ann"),
    ],
)
def test_cut_and_edited_copies_of_a_numbered_post_count_once(hours, text, author):
    whole = post(17, 0.1, WHOLE + " again", author="ann", source="a")
    assert accepted([whole, post(17, hours, text, author=author, source="b")]) == [("17", whole["text"])]


def test_a_platforms_id_needs_no_other_agreement():
    id_ = "1294030000000000001"
    assert accepted([post(id_, 0.1, WHOLE, source="a"), post(id_, 0.2, "x", source="b")]) == [(id_, WHOLE)]


def test_detect_keeps_two_files_of_numbered_rows_apart(tmp_path):
    for name, text in [("a", "flood closes the river bridge"), ("b", "striker scores a late winning goal")]:
        rows = "".join(f"{n},{1710504000 + n},{text}\n" for n in range(1, 41))
        (tmp_path / f"{name}.csv").write_text("id,date,text\n" + rows)
    result = groundswell.detect([tmp_path / "a.csv", tmp_path / "b.csv"], out=tmp_path / "out")
    assert (result.summary["accepted"], result.summary["duplicates"]) == (80, 0)
    candidates = result.table("candidates")
    assert candidates["size"].to_pylist() == [40, 40]
    assert len(set(candidates["cluster_id"].to_pylist())) == 2
