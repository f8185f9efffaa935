import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from groundswell.cli import main
from groundswell.formats.errors import GroundswellError
from groundswell.models.topics import Settings, Topic
from groundswell.models.topics.labels import parse_labels


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, labelled):
    monkeypatch.chdir(tmp_path)
    pyarrow.csv.write_csv(labelled, "labelled.csv")
    (tmp_path / "new.csv").write_text(
        "id,text\nb,river flood in town\na,guitar concert tonight\nb,flood again\n"
    )


def verdicts(topic):
    assert main(["topic", "score", topic, "new.csv", "--to", "scores.parquet"]) == 0
    scores = pq.read_table("scores.parquet")
    assert scores.column_names[:3] == ["id", "probability", "relevant"]
    return list(zip(scores["id"].to_pylist(), scores["relevant"].to_pylist(), strict=True))


@pytest.mark.parametrize("source", [[], ["--keywords", "floods,river"]])
def test_train_then_score_gives_a_row_for_each_post(source, tmp_path):
    assert main(["topic", "train", "labelled.csv", "--out", "floods", *source]) == 0
    assert verdicts("floods") == [("b", True), ("a", False), ("b", True)]
    report = json.loads((tmp_path / "floods/training.json").read_text())
    assert {trial["kernel"] for trial in report["text"]["trials"]} == {"linear", "rbf"}


def test_training_finds_images_beside_the_table(labelled, picture, tmp_path, capsys):
    (tmp_path / "in").mkdir()
    for row in range(24):
        (tmp_path / f"in/{row}.png").write_bytes(picture(row, blue=row % 2 == 0))
    images = [f"{row}.png" if row < 25 else None for row in range(len(labelled))]
    pyarrow.csv.write_csv(labelled.append_column("image", pa.array(images)), "in/posts.csv")
    assert main(["topic", "train", "in/posts.csv", "--out", "floods"]) == 0
    assert "24 scored, 1 unreadable" in capsys.readouterr().out
    assert Topic.load("floods").images


def test_edits_to_a_copy_take_effect(floods, tmp_path):
    floods.save(tmp_path / "floods")
    assert main(["topic", "copy", "floods", "mine"]) == 0
    settings = tmp_path / "mine/topic.toml"
    settings.write_text(settings.read_text().replace("threshold = 0.5", "threshold = 0"))
    assert verdicts("mine") == [("b", True), ("a", True), ("b", True)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score fod new.csv --to x.csv", "neither a shipped topic (food)"),
        ("score food new.csv --to new.csv", "is an input"),
        ("train new.csv --out x", "label"),
        ("train labelled.csv --out .", "not an empty folder"),
        ("train labelled.csv --out x --positive flooded", "no row is labelled flooded"),
        ("train labelled.csv --out x --keywords volcano", "only 0 different posts have a keyword"),
        ("train labelled.csv --out x --keywords the", "is a stop word"),
    ],
)
def test_errors_name_the_cause(arguments, message, capsys):
    assert main(["topic", *arguments.split()]) == 1
    assert message in capsys.readouterr().err


def test_scoring_imports_neither_beam_nor_opencv():
    script = (
        "import sys; from groundswell.cli import main; main('topic score food new.csv --to x.csv'.split());"
        "print('heavy:', *{'apache_beam', 'cv2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("heavy:\n")


def test_labels_as_people_write_them():
    has_label, labels = parse_labels(
        pa.chunked_array([[" On-topic", "off_topic", "1.0", "FALSE", "Yes", None]])
    )
    assert has_label.tolist() == [True] * 5 + [False]
    assert labels.tolist() == [True, False, True, False, True, False]
    assert parse_labels(pa.chunked_array([["Flood", "fire"]]), "flood")[1].tolist() == [True, False]
    with pytest.raises(GroundswellError, match="'maybe'"):
        parse_labels(pa.chunked_array([["yes", "no", "maybe"]]))


def test_settings_survive_being_written():
    settings = Settings(
        'a "b"', stop_words=("café", "back\\slash"), seed_terms=tuple(f"w {n}" for n in range(99))
    )
    assert Settings.from_toml(settings.to_toml().encode()) == settings


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stopwords = []", "no setting stopwords"),
        ('stop_words = "apple"', "must be a list"),
        ("threshold = 40", "between 0 and 1"),
        ("version = 2", "version 2"),
        ('image_hosts = ["https://a.example"]', "whole host names"),
        ('languages = ["English"]', "codes"),
        ("name = food", "line 2"),
    ],
)
def test_faulty_settings_are_named(line, message):
    with pytest.raises(GroundswellError, match=message):
        Settings.from_toml(f'seed_terms = ["a"]\n{line}\n'.encode())


def test_scores_with_their_text_can_be_trained_on(floods, tmp_path):
    floods.save(tmp_path / "first")
    assert main(["topic", "score", "first", "labelled.csv", "--keep", "text", "--to", "scores.csv"]) == 0
    assert main(["topic", "train", "scores.csv", "--label", "relevant", "--out", "second"]) == 0
    assert verdicts("second") == [("b", True), ("a", False), ("b", True)]
