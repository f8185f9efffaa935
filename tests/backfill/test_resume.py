"""However a run is divided or interrupted, it ends with the same tables."""

import errno
import gc
import itertools
import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import groundswell
from groundswell import GroundswellError, Result, Settings
from groundswell.formats.schema import OUTCOMES
from groundswell.runners.steps import LostRecords
from groundswell.runners.writer import open_writer

SLICED = {"slice_posts": 450}


def test_slices_change_nothing(archive, unbroken, tmp_path, assert_same):
    assert_same(archive.detect(archive.halves, tmp_path, **SLICED), unbroken)
    assert Result(tmp_path).commit >= unbroken.commit + 2


def test_slices_that_overlap_in_two_threads_change_nothing(archive, unbroken, tmp_path, assert_same):
    assert_same(groundswell.detect(archive.halves, tmp_path, slice_posts=300), unbroken)


def test_two_appended_halves_equal_one_run(archive, unbroken, tmp_path, assert_same):
    archive.detect(archive.halves[0], tmp_path)
    assert_same(archive.detect(archive.halves[1], tmp_path), unbroken)


class Killed(BaseException):
    pass


def fail_at(monkeypatch, moment, error):
    """Makes the nth call that changes the disk fail. After a kill, nothing more reaches the disk."""
    calls = itertools.count()

    def failing(real):
        def call(*arguments, **options):
            number = next(calls)
            if number == moment or (number > moment and error is Killed):
                raise error
            return None if real is fsync else real(*arguments, **options)

        return call

    fsync = os.fsync
    for name in ("fsync", "replace", "unlink") if error is Killed else ("fsync",):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    return calls


@pytest.mark.parametrize(("error", "stride"), [(Killed, 5), (OSError(errno.ENOSPC, "full"), 9)])
def test_a_failure_at_any_write_is_resumed(archive, unbroken, tmp_path, assert_same, error, stride):
    # Neither the writes that cache a new kernel nor the removal of other tests' temporary results may count.
    archive.detect(archive.halves, tmp_path / "warm", **SLICED)
    gc.collect()
    with pytest.MonkeyPatch.context() as patch:
        calls = fail_at(patch, 10**9, error)
        archive.detect(archive.halves, tmp_path / "counted", **SLICED)
    moments = range(0, next(calls), 1 if os.environ.get("GROUNDSWELL_THOROUGH") else stride)
    assert len(moments) > 5
    for moment in moments:
        out = tmp_path / str(moment)
        expected = pytest.raises(Killed) if error is Killed else pytest.raises(GroundswellError, match="full")
        with pytest.MonkeyPatch.context() as patch, expected:
            fail_at(patch, moment, error)
            archive.detect(archive.halves, out, **SLICED)
        if (out / "summary.json").exists():
            between = Result(out)
            assert len(between.table("posts", ["id"])) == between.summary["accepted"]
            assert between.summary["read"] == sum(between.summary[name] for name in OUTCOMES)

        resumed = archive.detect(archive.halves, out, **SLICED)
        assert_same(resumed, unbroken)
        assert json.loads((out / "summary.json").read_text()) == unbroken.summary
        assert sorted(pd.read_parquet(out / "posts")["id"]) == sorted(archive.posts["id"].to_pylist())
        assert not (out / ".state" / "spool").exists()


@pytest.mark.parametrize("stage", ["intake.Intake", "events.candidates.Candidates"])
def test_ctrl_c_in_either_half_of_the_graph_stays_an_interrupt(archive, tmp_path, monkeypatch, stage):
    def interrupt(stage, tables):
        raise KeyboardInterrupt

    monkeypatch.setattr(f"groundswell.models.{stage}.advance", interrupt)
    with pytest.raises(KeyboardInterrupt):
        groundswell.detect(archive.whole, tmp_path, slice_posts=300)


def test_a_second_writer_is_refused_until_the_first_is_killed(archive, unbroken, tmp_path, assert_same):
    script = (
        "import pathlib, sys; from groundswell.formats.commits import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as first:
        first.stdout.readline()
        with pytest.raises(GroundswellError, match="another run is writing"):
            archive.detect(archive.halves, tmp_path, overwrite=True)
        first.send_signal(signal.SIGKILL)
    assert_same(archive.detect(archive.halves, tmp_path), unbroken)


def test_a_reader_follows_a_writer_that_replaces_its_files(archive, unbroken, tmp_path):
    reader = archive.detect(archive.halves[0], tmp_path)
    archive.detect(archive.halves[1], tmp_path)
    assert reader.table("posts").equals(unbroken.table("posts"))
    assert reader.summary["accepted"] == 1200


@pytest.mark.parametrize("name", ["posts", "counts"])
def test_a_loss_inside_the_graph_fails_the_run(archive, tmp_path, monkeypatch, name):
    real = archive.runner

    def lossy(settings, tables):
        parts = list(real(settings, tables))
        lost = max((part for part in parts if part.name == name), key=lambda part: str(part.table[-1]))
        return [part for part in parts if part.name != name or part.provisional != lost.provisional]

    monkeypatch.setattr(archive, "runner", lossy)
    with pytest.raises(LostRecords):
        archive.detect(archive.halves, tmp_path)
    assert Result(tmp_path).summary["waiting"] == 1200


def test_posts_that_were_received_and_never_run_cannot_be_committed(archive, tmp_path):
    with open_writer(tmp_path, Settings()) as writer, pytest.raises(LostRecords, match="1,200 records"):
        writer.receive([("posts", archive.posts)])
        writer.commit()
