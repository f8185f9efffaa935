"""The command, as users run it."""

import json
import signal
import subprocess
import sys
import time
from datetime import timedelta

import pytest

import groundswell
from groundswell.cli import main
from groundswell.runners.live.status import latest_ranking
from support import PATIENCE, START, stream

COMMAND = [sys.executable, "-P", "-c", "import sys, groundswell.cli as c; sys.exit(c.main())"]
POSTS = sorted(stream(count=900, hours=6), key=lambda post: post["created_at"])
TABLES = ("posts", "candidates", "events", "merges", "hashtags")


def lines(first, last):
    fields = ("id", "created_at", "author", "text", "language")
    chosen = (post for post in POSTS if first <= (post["created_at"] - START) / timedelta(hours=1) < last)
    return "".join(json.dumps({name: str(post[name]) for name in fields}) + "\n" for post in chosen)


@pytest.fixture
def start(tmp_path, settings):
    started = []

    def watch(source, *more):
        command = [*COMMAND, "watch", source, "--out", tmp_path / "out", "--model", settings.model]
        command += ["--min-disk", "0", *more]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        started.append(subprocess.Popen(command, text=True, **pipes))
        return started[-1]

    yield watch
    for process in started:
        process.kill()
        process.wait()


def wait_for(process, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)


def output_of(process, given=None):
    return process.communicate(given, PATIENCE)[0].splitlines()


def test_backfill_kill_and_ctrl_c_end_in_the_tables_of_one_run(tmp_path, settings, start):
    folder, out = tmp_path / "in", tmp_path / "out"
    folder.mkdir()
    (tmp_path / "all.jsonl").write_text(lines(0, 6))
    (folder / "a.jsonl").write_text(lines(0, 1.5))
    groundswell.detect(folder, out, model=settings.model, progress=False)

    def feed(process, first, last):
        with (folder / "a.jsonl").open("a") as file:
            file.write(lines(first, last))
        wanted = START + timedelta(hours=last - 0.05)
        wait_for(process, lambda: (found := latest_ranking(out)) and found["as_of"][0].as_py() >= wanted)

    flags = ("--every", "1m", "--min-authors", "3", "--min-history", "0")
    first = start(folder, *flags)
    feed(first, 1.5, 2.61)
    first.kill()
    killed = output_of(first)  # which ends only with the child that holds the result's lock
    second = start(folder, *flags)
    feed(second, 2.61, 3.51)
    second.send_signal(signal.SIGINT)
    later = output_of(second)
    assert second.returncode == 0
    assert json.loads((out / "status.json").read_text())["state"] == "stopped"
    third = start("-")
    later += output_of(third, lines(3.51, 6))
    assert third.returncode == 0

    watched, whole = (
        groundswell.Result(out),
        groundswell.detect(tmp_path / "all.jsonl", model=settings.model, progress=False),
    )
    assert watched.summary["read"] == watched.summary["accepted"] == len(POSTS)
    for name in TABLES:
        found, expected = (result.table(name) for result in (watched, whole))
        columns = [column for column in expected.column_names if column not in ("source", "position")]
        assert found.select(columns).to_pylist() == expected.select(columns).to_pylist(), name
    assert len(watched.table("provisional"))
    if killed[-1:] == later[:1]:  # the kill fell between printing this alert and noting that down
        later = later[1:]
    keys = [json.loads(line)["key"] for line in killed + later]
    assert len(keys) == len(set(keys)) > 0


def test_a_running_watch_erases_on_notice_and_request_and_says_when_it_is_stale(tmp_path, start, capsys):
    out, process = tmp_path / "out", start("-", "--stale-after", "1s")
    process.stdin.write(lines(0, 1.5))
    process.stdin.flush()
    wait_for(process, lambda: (out / "events").exists())

    def texts():
        return {post["id"]: post["text"] for post in groundswell.Result(out).table("posts").to_pylist()}

    noticed, requested, kept = list(texts())[:3]
    process.stdin.write(json.dumps({"event": "delete", "payload": noticed}) + "\n")
    process.stdin.flush()
    wait_for(process, lambda: not texts()[noticed])
    assert main(["forget", str(out), "--post", requested]) == 0
    assert not texts()[requested] and texts()[kept]
    while (alert := json.loads(process.stdout.readline()))["kind"] != "stale":
        pass
    assert "no post has come from standard input" in alert["message"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no such folder"),
        (["-", "--webhook", "hooks"], "must be a URL"),
        (["-", "--min-probability", "80"], "between 0 and 1"),
        (["-", "--language", "english"], "not a language code"),
        (["-", "--runner", "flink", "--every", "5m"], "--every does not go with --runner flink"),
        (["-", "--idle", "5"], "--idle goes with --runner flink"),
        (["kafka://127.0.0.1:1/posts"], "goes with --runner flink"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(tmp_path, capsys, arguments, message):
    assert main(["watch", *arguments, "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
