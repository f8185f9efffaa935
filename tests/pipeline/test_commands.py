"""The commands, as a user runs them, on the demo's synthetic stream."""

import contextlib
import io
import json

import pandas as pd
import pytest

import groundswell
from groundswell.cli import main
from groundswell.models.demo import EVENTS, demo_posts
from groundswell.models.events.classifier import read_model
from groundswell.models.events.labelling import given_labels
from groundswell.runners import tuning
from support import START


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["demo", "--out", str(folder)]) == 0
    return groundswell.Result(folder), printed.getvalue()


def test_the_demo_lists_its_planted_events_and_nothing_else(demo):
    result, printed = demo
    planted = result.posts.groupby("cluster_id").planted.agg(lambda kinds: kinds.mode()[0])
    assert sorted(planted[result.events.cluster_id.unique()]) == sorted(EVENTS)
    assert {"meme", "spam", "chatter"} <= set(planted[result.candidates.cluster_id])
    assert "synthetic" in printed
    assert "Port Alder" in printed
    assert result.hashtags.set_index("hashtag").kind["muffinmonday"] == "periodic"


def test_ranks_count_from_one_and_events_say_why(demo):
    candidates = demo[0].candidates
    assert (candidates["rank"] == candidates.groupby("hour").cumcount() + 1).all()
    assert (candidates.groupby("hour").is_event.apply(lambda flags: flags.is_monotonic_decreasing)).all()
    assert demo[0].events.why.str.contains("for: ").all()


def test_labelling_by_key_resumes_and_round_trips_through_a_table(demo, monkeypatch, tmp_path, capsys):
    label = ["label", str(demo[0].folder), "--count", "6"]
    for keys in ("exPq", "o b aq"):  # a wrong key is ignored; space skips, b goes back
        monkeypatch.setattr("sys.stdin", io.StringIO(keys))
        assert main(label) == 0
    assert list(given_labels(demo[0]).values()) == ["event", "platform", "other", "ambiguous"]

    table = tmp_path / "labels.csv"
    assert main([*label, "--export", str(table)]) == 0
    edited = pd.read_csv(table).fillna({"label": " E "}).rename(columns=str.title)
    edited.to_csv(table, sep=";", index=False)
    assert main([*label, "--import", str(table)]) == 0
    assert list(given_labels(demo[0]).values()) == [
        "event",
        "platform",
        "other",
        "event",
        "ambiguous",
        "event",
    ]

    edited.assign(Label="maybe").to_csv(table, index=False)
    assert main([*label, "--import", str(table)]) == 1
    assert "'maybe'" in capsys.readouterr().err


def test_train_tunes_the_threshold_on_labelled_posts(tmp_path, monkeypatch, capsys):
    posts = demo_posts().to_pandas().tail(1500)
    posts.assign(story=posts.planted.where(posts.planted.isin(EVENTS))).to_csv(
        tmp_path / "posts.csv", index=False
    )
    monkeypatch.setattr(tuning, "THRESHOLDS", (0.01, 0.3))
    model = tmp_path / "model.npz"
    assert (
        main(["train", "--posts", str(tmp_path / "posts.csv"), "--event-column", "story", "--to", str(model)])
        == 0
    )
    scores = json.loads(capsys.readouterr().out)["b_cubed_f1_by_threshold"]
    assert scores["0.3"] > scores["0.01"]
    assert read_model(model.read_bytes()).threshold == 0.3


def test_a_run_without_events_says_why(tmp_path, capsys):
    pd.DataFrame({"created_at": [START] * 2, "text": ["one thing", "quite another"]}).to_csv(
        tmp_path / "two.csv"
    )
    assert main(["detect", str(tmp_path / "two.csv"), "--out", str(tmp_path / "out")]) == 0
    assert "No events: too few posts are alike" in capsys.readouterr().out
