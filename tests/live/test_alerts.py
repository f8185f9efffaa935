import json
import math
import sqlite3
import time
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from groundswell.cli import main
from groundswell.formats.store import Stored
from groundswell.runners.live.alerts import Announcer, Conditions, dry_run
from groundswell.runners.live.health import Health, Limits
from groundswell.runners.live.journal import Journal
from groundswell.runners.live.outbox import Webhook, print_alerts, raise_alerts, webhook_body
from support import PATIENCE, START, START_HOUR


def row(cluster, hour, **changes):
    first = 10 * ord(cluster)
    return {
        "hour": START + timedelta(hours=hour),
        "rank": 1,
        "cluster_id_then": cluster,
        "history_hours": hour,
        "term_ids": [first, first + 1, first + 2],
        "term_weights": [0.5, 0.4, 0.3],
        "language": "en",
        "probability": 0.9,
        "size": 50,
        "authors": 40,
        "terms": ["#quake", "méxico"],
        "headline": "Strong tremor felt. 地震です",
        "headline_id": "1",
        "is_sensitive": False,
    } | changes


def merge(hour, old, surviving):
    return {"hour": START + timedelta(hours=hour), "old_id": old, "surviving_id": surviving}


def result(folder, candidates, merges=()):
    (folder / "summary.json").write_text('{"versions": {"format": 1}}')
    for name, rows in (("candidates", candidates), ("merges", merges)):
        if rows:
            (folder / name).mkdir()
            pq.write_table(pa.Table.from_pylist(list(rows)), folder / name / "rows.parquet")
    return Stored(folder)


def names(alerts):
    return [alert["cluster_id"] for alert in alerts]


@pytest.mark.parametrize(
    ("conditions", "changes", "is_met"),
    [
        ({}, {}, True),
        ({"probability": 0.95}, {}, False),
        ({}, {"authors": 9}, False),
        ({}, {"authors": 0}, True),
        ({"languages": ("fr", "es")}, {}, False),
        ({"keywords": ("flood", "MEXICO")}, {}, True),
        ({"keywords": ("quake",)}, {}, True),
        ({"keywords": ("strong tremor",)}, {}, True),
        ({"keywords": ("地震",)}, {}, True),
        ({"keywords": ("rem", "q.ake")}, {}, False),
    ],
)
def test_conditions(conditions, changes, is_met):
    assert Conditions(**conditions).are_met_by(row("a", 5, **changes)) == is_met


def test_an_event_is_announced_once_and_warm_up_and_merges_raise_none(tmp_path):
    rows = [row("w", 1), row("w", 3), row("a", 3, probability=0.5), row("a", 4), row("a", 5)]
    rows += [row("b", 6), row("c", 8), row("d", 8)]
    stored = result(tmp_path, rows, [merge(6, "a", "b"), merge(7, "b", "c")])
    assert [(alert["cluster_id"], alert["as_of"]) for alert in dry_run(stored, Conditions())] == [
        ("a", "2024-05-01T05:00:00Z"),
        ("d", "2024-05-01T09:00:00Z"),
    ]


def test_catch_up_raises_none_then_or_after_a_restart(tmp_path):
    stored, announcer = result(tmp_path, [row("a", 3), row("a", 4), row("b", 4)]), Announcer(Conditions())
    assert not list(announcer.consider_closed(stored, START_HOUR + 4, math.inf))
    restarted = Announcer(Conditions(), json.loads(json.dumps(announcer.save())))
    assert names(restarted.consider_closed(stored, START_HOUR + 5, 0)) == ["b"]


def test_an_event_of_a_step_stays_known_when_its_id_changes(tmp_path):
    announcer, same = Announcer(Conditions()), {"term_ids": [971, 970, 5]}

    def step(*rows):
        table = pa.Table.from_pylist([one | {"as_of": one["hour"] + timedelta(minutes=5)} for one in rows])
        return names(announcer.consider_step(table, None, 0))

    assert step(row("a", 3)) == ["a"]
    assert step(row("b", 3, **same), row("x", 3, term_ids=[972, 6, 7])) == ["x"]
    stored = result(tmp_path, [row("c", 3, probability=0.1, **same), row("c", 4), row("z", 9, **same)])
    assert not list(announcer.consider_closed(stored, START_HOUR + 4, 0))
    assert names(announcer.consider_closed(stored, START_HOUR + 10, 0)) == ["z"]


def test_the_dry_run_counts_each_day(tmp_path, capsys):
    result(tmp_path, [row("a", 3), row("b", 4), row("c", 50), row("d", 50, authors=3)])
    assert main(["alerts", str(tmp_path), "--language", "EN-gb"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines == [
        "2024-05-01 2",
        "2024-05-02 0",
        "2024-05-03 1",
        "Alerts: 3 in all, 1.0 a day, at most 2.",
    ]


def test_mentions_and_links_stay_text():
    alert = row("a", 3, kind="event", headline="@channel <!here> <@U1> & [bank](http://x)")
    body = webhook_body(alert)
    shown = "@\u200bchannel &lt;!here&gt; &lt;@\u200bU1&gt; &amp; [bank]\u200b(http://x)"
    assert body["text"] == body["content"] == f"Event: {shown} (50 posts, probability 0.90)"
    assert "channel" not in webhook_body(alert | {"is_sensitive": True})["text"]


def test_a_webhook_is_retried_under_one_key_and_its_url_is_never_shown(tmp_path, http_server, caplog, capsys):
    answers, calls = [500, 429, 200, 400, 200], []

    def answer(request):
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        calls.append((request.headers["Idempotency-Key"], body["alert"]["message"]))
        request.send_response(answers[len(calls) - 1])
        request.send_header("Content-Length", "0")
        request.end_headers()

    (tmp_path / ".state").mkdir()
    journal = Journal(tmp_path)
    raise_alerts(journal, [{"kind": "stale", "key": key, "message": key} for key in "abac"], is_due=True)
    webhook = Webhook(http_server(answer) + "/s3cret", tmp_path)
    webhook.start()
    deadline = time.monotonic() + PATIENCE
    while len(calls) < 5 and time.monotonic() < deadline:
        time.sleep(0.02)
    webhook.finish()
    assert [message for _, message in calls] == list("aaabc")
    assert len({key for key, _ in calls}) == 3
    assert "status 400" in caplog.text and "s3cret" not in caplog.text
    print_alerts(journal), print_alerts(journal)
    assert [json.loads(line)["message"] for line in capsys.readouterr().out.splitlines()] == list("abc")


def test_a_kill_while_printing_repeats_one_alert_and_loses_none(tmp_path, capsys):
    (tmp_path / ".state").mkdir()
    journal = Journal(tmp_path)
    raise_alerts(journal, [{"kind": "stale", "key": key, "message": key} for key in "abc"], is_due=False)
    journal.sql.execute(
        "CREATE TEMP TRIGGER killed BEFORE UPDATE ON alerts WHEN old.key LIKE '%-b'"
        " BEGIN SELECT RAISE(ABORT, 'killed'); END"
    )
    with pytest.raises(sqlite3.Error, match="killed"):
        print_alerts(journal)
    print_alerts(Journal(tmp_path))
    assert [json.loads(line)["message"] for line in capsys.readouterr().out.splitlines()] == list("abbc")


def kinds(readings):
    health = Health(Limits(stale=600, lag=600, disk=100), "feed")
    return [(now, alert["kind"]) for now, *rest in readings for alert in health.check(now, *rest)]


def test_each_problem_is_raised_once_and_its_end_too():
    times = range(0, 2000, 100)
    assert kinds((now, 0 if now < 1500 else now, 0, 999) for now in times) == [
        (700, "stale"),
        (1500, "recovered"),
    ]
    assert kinds((now, now, now / 2, 999) for now in times) == [(1300, "lag")]
    assert kinds((now, now, 0, 1000 - now) for now in times) == [(1000, "disk")]


def test_a_lag_that_shrinks_is_catch_up():
    assert kinds((now, now, 9000 - 3 * now, 999) for now in range(0, 2000, 100)) == []
