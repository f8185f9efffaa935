"""The cluster itself, and backfills on it."""

from collections import defaultdict
from contextlib import suppress

import psutil

from support import stream


def as_own_cluster(bench):
    """The flags for a cluster that Groundswell knows nothing about."""
    workers = f"environment_config={bench.cluster.address('workers')}"
    return "--runner=flink", "--flink-master", bench.cluster.address("flink"), "--beam-option", workers


def test_everything_listens_on_loopback_only_while_a_job_is_submitted_and_runs(bench, tmp_path):
    assert len({server.pid for server in bench.cluster.servers.values()}) == 5
    (file := tmp_path / "posts.csv").write_text("created_at,text\n2024-05-01T10:00,hello there\n")
    command = bench.spawn("detect", file, "--out", tmp_path / "out", "--runner=flink")
    leaders = {name: server.pid for name, server in bench.cluster.servers.items()} | {"command": command.pid}
    listening = defaultdict(set)

    def look():
        for name, pid in leaders.items():
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # either, of one that is ending
                for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
                    listening[name] |= {
                        one.laddr for one in process.net_connections() if one.status == "LISTEN"
                    }
        return command.poll() is not None

    bench.until(look, "the backfill")
    assert command.returncode == 0, command.log.read_text()
    assert len(listening["taskmanager-1"]) > 3  # more than Flink's own, so Beam's were seen
    for name in leaders:
        assert {address.ip.removeprefix("::ffff:") for address in listening[name]} == {"127.0.0.1"}, name


def test_a_killed_command_leaves_no_job_server(bench, tmp_path):
    (file := tmp_path / "posts.csv").write_text("created_at,text\n2024-05-01T10:00,hello there\n")
    command = bench.spawn("detect", file, "--out", tmp_path / "out", "--runner=flink")

    def job_server():
        with suppress(psutil.NoSuchProcess):
            return [child for child in psutil.Process(command.pid).children() if child.name() == "java"]

    (server,) = bench.until(job_server, "the job server")
    command.kill()

    def has_ended():
        with suppress(psutil.NoSuchProcess):
            return server.status() == psutil.STATUS_ZOMBIE
        return True

    bench.until(has_ended, "the job server to end")


def test_two_slices_on_flink_equal_one_local_run(bench, tmp_path):
    posts = stream(count=4000, hours=30)
    posts += posts[:50]
    local = bench.detect(posts, tmp_path / "local", "--shards=4")
    flags = "--shards=4", "--parallelism=2", "--slice-posts=2500", *as_own_cluster(bench)
    on_flink = bench.detect(posts, tmp_path / "flink", *flags)

    bench.assert_same(on_flink, local)
    bench.assert_same(on_flink, local, ["hashtags"])
    assert (on_flink.summary["accepted"], on_flink.summary["duplicates"]) == (4000, 50)
    finished = [job for job in bench.flink.get("jobs/overview")["jobs"] if job["state"] == "FINISHED"]
    assert len(finished) >= 3  # the check of the workers, and the slices


def test_a_folder_that_workers_cannot_see_is_refused(bench, tmp_path):
    (file := tmp_path / "posts.csv").write_text("created_at,text\n2024-05-01T10:00,hello there\n")
    unshared = "--beam-option", "temp_location=relative"  # the workers are in another directory
    done = bench.run(
        "detect", file, "--out", tmp_path / "out", *as_own_cluster(bench), *unshared, succeeds=False
    )
    assert "relative is not shared with the workers" in done.stderr
    assert "Traceback" not in done.stderr
