"""Streaming from Kafka, against batch on the same synthetic posts."""

import json
import signal
from datetime import UTC, datetime, timedelta

import requests

from support import START, post, stream

POSTS = sorted(stream(count=4000, hours=30), key=lambda post: post["created_at"])


def at(hours):
    return START + timedelta(hours=hours)


def between(start, stop, posts=POSTS):
    return [post for post in posts if at(start) <= post["created_at"] < at(stop)]


def closers(hour):
    """Posts that move both partitions' clocks, and whose own hour stays open."""
    return [post(f"closer-{hour}-{number}", hour + 0.5, "nothing more to say") for number in range(20)]


def watch(topic, out, *flags):
    return "watch", topic.url, "--runner=flink", "--out", out, "--shards=2", *flags


def test_a_stream_equals_batch_though_a_partition_is_six_hours_behind(bench, tmp_path):
    topic, out = bench.new_topic(), tmp_path / "stream"
    ahead, behind = POSTS[::2], POSTS[1::2]
    future = post("future", 0, "from the future") | {"created_at": datetime(2099, 1, 1, tzinfo=UTC)}
    soon = post("soon", 0, "from tomorrow") | {"created_at": datetime.now(UTC) + timedelta(hours=20)}
    malformed = [b"{cut off", b"\xff\xfe\x00", b"[" * 100_000, b'{"text": "no time"}', b"42"]
    topic.send(0, [*malformed, None, b"", POSTS[0], *between(0, 16, ahead)])
    topic.send(1, [*between(0, 10, behind), future, soon])
    bench.run(*watch(topic, out, "--idle=3600", "--results-topic", f"{topic.name}-events", "--detach"))

    waiting = bench.until_closed(out, at(9)).summary
    assert (
        waiting["closed_until"] == "2024-05-01T09:00:00Z"
    )  # neither the other partition nor a date drags it
    topic.send(1, between(10, 30, behind))
    topic.send(0, between(16, 30, ahead))
    topic.spread(closers(50))
    result = bench.until_closed(out, at(50))

    expected = bench.detect(POSTS, tmp_path / "batch", "--shards=2")
    bench.assert_same(result, expected)
    verdicts = [found.table("hashtags").select(["hashtag", "posts"]) for found in (result, expected)]
    assert verdicts[0].to_pylist() == verdicts[1].to_pylist() != []
    outcomes = {
        name: result.summary[name] for name in ("accepted", "duplicates", "notices", "late", "rejected")
    }
    assert outcomes == {"accepted": len(POSTS), "duplicates": 1, "notices": 2, "late": 0, "rejected": 6}
    places = [(row["file"], row["position"]) for row in result.table("rejected").to_pylist()]
    assert places == [
        *((f"{topic.name}/0", n) for n in range(5)),
        (f"{topic.name}/1", len(between(0, 10, behind))),
    ]

    sent = [json.loads(message.value()) for message in topic.messages(f"{topic.name}-events")]
    assert sorted(
        (datetime.fromisoformat(row["hour"]), row["rank"], row["cluster_id_then"]) for row in sent
    ) == [(row["hour"], row["rank"], row["cluster_id_then"]) for row in expected.table("events").to_pylist()]
    bench.until(lambda: bench.metrics().get("posts_accepted") == len(POSTS), "the metrics")
    bench.until(lambda: bench.metrics().get("backlog_messages") == 0, "the backlog to end")
    metrics = bench.metrics()
    assert min(metrics[name] for name in ("live_clusters_en", "state_bytes_merge_en", "lag_seconds")) > 0


def test_a_killed_task_manager_and_a_savepoint_lose_and_repeat_nothing(bench, tmp_path):
    topic, out = bench.new_topic(), tmp_path / "stream"
    command = watch(topic, out, "--idle=3600", "--beam-option=checkpointing_interval=3600000")
    topic.spread(between(0, 8))
    bench.run(*command, "--detach")
    bench.until_closed(out, at(7))
    (job,) = bench.jobs()
    requests.post(
        f"http://{bench.flink.address}/jobs/{job}/checkpoints", json={}, timeout=60
    ).raise_for_status()
    bench.until(lambda: bench.flink.get(f"jobs/{job}/checkpoints")["counts"]["completed"], "a checkpoint")

    # These hours are written after the checkpoint, and so are replayed. In the replay all messages are
    # there at once, and the straggler must be late all the same.
    topic.spread([*between(8, 14), b"{cut off"])
    bench.until_closed(out, at(13))
    topic.send(0, [post("straggler", 12.5, "sorry to be late")])
    topic.spread(between(14, 20))
    bench.cluster.servers["taskmanager-1"].stop(grace_seconds=0)
    bench.start()
    bench.until(lambda: bench.flink.get(f"jobs/{job}/checkpoints")["counts"]["restored"], "the restart")
    bench.until_closed(out, at(19), restarts=5)

    follower = bench.spawn(*command)
    bench.until(lambda: "Ctrl-C" in follower.log.read_text(), "the command to follow its job")
    topic.spread(between(20, 24))
    follower.send_signal(signal.SIGINT)
    assert follower.wait(900) == 0
    assert not bench.jobs()
    topic.spread([*between(24, 30), *closers(31)])
    assert "savepoint-" in bench.run(*command, "--detach").stderr
    result = bench.until_closed(out, at(31))
    assert bench.flink.get(f"jobs/{bench.jobs()[0]}/checkpoints")["latest"]["restored"]["is_savepoint"]

    bench.assert_same(result, bench.detect(POSTS, tmp_path / "batch", "--shards=2"))
    assert result.table("late")["id"].to_pylist() == ["straggler"]
    assert len(result.table("rejected")) == 1
    assert [result.summary[name] for name in ("read", "accepted")] == [len(POSTS) + 2, len(POSTS)]


def test_a_stream_continues_a_backfill_past_an_idle_partition(bench, tmp_path):
    topic, out = bench.new_topic(), tmp_path / "stream"
    bench.detect(between(0, 20.5), tmp_path / "backfill", "--shards=2")
    topic.send(0, [post("skipped", 21, "before the start offset")])
    topic.send(0, [post("old", 3, "its hour is closed"), *between(20.5, 30), *closers(31)])
    flags = "--from-result", tmp_path / "backfill", "--idle=2", "--kafka-start=0=1,1=0", "--detach"
    bench.run(*watch(topic, out, *flags))
    result = bench.until_closed(out, at(31))

    expected = bench.detect(POSTS, tmp_path / "batch", "--shards=2")
    for name, time, column in (("posts", "created_at", "id"), ("events", "hour", "probability")):
        found, wanted = (
            one.table(name).select([time, column, "cluster_id_then"]) for one in (result, expected)
        )
        assert found.to_pylist() == [row for row in wanted.to_pylist() if row[time] >= at(20)] != []
    assert result.table("late")["id"].to_pylist() == ["old"]
    changed = bench.run(*watch(topic, out, "--shards=3"), succeeds=False)
    assert "--shards cannot change" in changed.stderr
