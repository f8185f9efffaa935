"""What a run may do to a folder that already holds something."""

import dataclasses
import os
import shutil

import pyarrow.compute as pc
import pytest

from groundswell import GroundswellError, ReadOptions, Result, Settings
from groundswell.cli import main
from groundswell.models.events.classifier import read_model


@pytest.fixture
def out(archive, tmp_path):
    """A result of the early half."""
    return archive.detect(archive.halves[0], tmp_path / "out").folder


def test_a_file_is_not_counted_twice_under_any_name(archive, unbroken, out, tmp_path, assert_same, capsys):
    copy = shutil.copy(archive.halves[0], tmp_path / "copy.parquet")
    assert_same(archive.detect([copy, *archive.halves], out), unbroken)
    assert "not counted again: 2 of 3" in capsys.readouterr().err


def test_copies_within_one_run_are_duplicates(archive, tmp_path):
    summary = archive.detect([archive.whole, archive.whole], tmp_path).summary
    assert (summary["read"], summary["accepted"], summary["duplicates"]) == (2400, 1200, 1200)


def test_a_changed_file_is_refused_even_with_its_old_size_and_time(archive, tmp_path):
    file = tmp_path / "posts.csv"
    file.write_text("created_at,text\n2024-05-01 10:00,one thing\n")
    before = file.stat()
    archive.detect(file, tmp_path / "out")
    file.write_text("created_at,text\n2024-05-01 10:00,two thing\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(GroundswellError, match=r"posts\.csv has changed"):
        archive.detect(file, tmp_path / "out")


def test_frames_are_told_apart_by_content(archive, tmp_path):
    posts = archive.posts.sort_by("created_at")
    first, second = posts.slice(0, 20).to_pandas(), posts.slice(20, 20).to_pandas()
    assert [archive.detect(frame, tmp_path).summary["accepted"] for frame in (first, first, second)] == [
        20,
        20,
        40,
    ]


def test_older_posts_are_kept_as_late(archive, tmp_path, capsys):
    before = archive.detect(archive.halves[1], tmp_path).table("candidates")
    result = archive.detect(archive.halves[0], tmp_path)
    early = archive.posts.filter(archive.posts["created_at"].to_numpy() < archive.middle)
    assert sorted(result.late["text"]) == sorted(early["text"].to_pylist())
    assert (result.summary["late"], result.summary["read"]) == (len(early), 1200)
    assert result.table("candidates").equals(before)
    assert "--overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"settings": Settings(shards=2)}, "--shards"),
        ({"settings": Settings(min_size=9)}, "--min-size"),
        ({"settings": Settings(day_zone="Asia/Tokyo")}, "--day-zone"),
        ({"reading": ReadOptions(keep=("author",))}, "--keep"),
        ({"reading": ReadOptions(timezone="Asia/Tokyo")}, "--timezone"),
        ({"since": "2024-05-02"}, "--since"),
        ({"until": "2024-05-02"}, "--until"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(archive, out, change, named):
    before = Result(out)
    with pytest.raises(GroundswellError, match=f"{named}.*--overwrite"):
        archive.detect(archive.halves, out, **change)
    assert Result(out).commit == before.commit


@pytest.fixture(scope="module")
def eager_model(tmp_path_factory):
    path, shipped = tmp_path_factory.mktemp("model") / "eager.npz", read_model()
    path.write_bytes(dataclasses.replace(shipped, knots=shipped.knots * 0.5, threshold=0.9).to_bytes())
    return path


def test_a_new_model_and_k_keep_the_ids_and_mark_their_rows(archive, unbroken, out, eager_model):
    closed = Result(out).summary["closed_until"]
    result = archive.detect(archive.halves, out, Settings(model=eager_model, top=1))
    assert result.table("posts").equals(unbroken.table("posts"))
    is_new = result.candidates["hour"] >= closed
    assert set(result.candidates["model"][~is_new]) == {read_model().version}
    assert set(result.candidates["model"][is_new]) == {read_model(eager_model.read_bytes()).version}
    assert result.events[result.events["hour"] >= closed]["language_rank"].max() == 1


def test_rescoring_equals_a_run_with_that_model(archive, unbroken, out, tmp_path, eager_model):
    assert main(["rescore", str(out), "--model", str(eager_model), "--top", "2"]) == 0
    settings = Settings(model=eager_model, top=2, threshold=read_model().threshold)
    rescored = archive.detect(archive.halves, out, Settings(model=eager_model, top=2))
    direct = archive.detect(archive.halves, tmp_path / "direct", settings)
    assert not direct.table("events").equals(unbroken.table("events"))
    for name in ("candidates", "events"):
        assert rescored.table(name).equals(direct.table(name))


def test_overwriting_starts_afresh_and_spares_the_users_files(archive, out, tmp_path, assert_same):
    own = [out / "labels.csv", out / "events" / "notes.txt"]
    for path in own:
        path.write_text("mine")
    result = archive.detect(archive.halves[1], out, overwrite=True)
    assert_same(result, archive.detect(archive.halves[1], tmp_path / "fresh"))
    assert [path.read_text() for path in own] == ["mine", "mine"]
    assert len(list((out / "posts").iterdir())) == len(list((tmp_path / "fresh" / "posts").iterdir()))


@pytest.mark.parametrize(("name", "overwrite"), [("thesis.txt", False), ("summary.json", True)])
def test_a_folder_of_something_else_is_left_alone(archive, tmp_path, name, overwrite):
    (tmp_path / name).write_text("{}")
    with pytest.raises(GroundswellError, match="not a"):
        archive.detect(archive.whole, tmp_path, overwrite=overwrite)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_copy_without_its_state_is_read_but_not_continued(archive, unbroken, tmp_path, assert_same):
    copy = shutil.copytree(unbroken.folder, tmp_path / "copy", ignore=shutil.ignore_patterns(".state"))
    assert_same(Result(copy), unbroken)
    with pytest.raises(GroundswellError, match="--overwrite"):
        archive.detect(archive.whole, copy)
    archive.detect(archive.halves[0], copy, overwrite=True)
    shutil.rmtree(copy / ".state")
    assert pc.max(Result(copy).table("posts")["created_at"]).value < archive.middle.astype(int)


def test_a_run_that_could_read_nothing_does_not_block_the_corrected_one(archive, tmp_path):
    file = tmp_path / "posts.csv"
    file.write_text("created_at,text,seen\nsoon,one thing,2024-05-01 10:00\n")
    for _ in range(2):
        with pytest.raises(GroundswellError, match="could not be read"):
            archive.detect(file, tmp_path / "out")
    summary = archive.detect(file, tmp_path / "out", reading=ReadOptions({"created_at": "seen"})).summary
    assert (summary["read"], summary["accepted"]) == (1, 1)


def test_a_result_of_a_later_release_is_refused(out):
    manifest = out / ".state" / "manifest"
    manifest.write_text(manifest.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(GroundswellError, match="later release"):
        Result(out)
