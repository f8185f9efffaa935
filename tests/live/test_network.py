"""The network feeds, against servers on loopback that follow each protocol's documentation."""

import json
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from websockets.sync.client import ClientConnection
from websockets.sync.server import serve

from groundswell import GroundswellError, ReadOptions
from groundswell.formats.reading import read_records
from groundswell.runners.live.notices import Deletion, deletions
from groundswell.runners.live.sources import mastodon, network, open_feed
from groundswell.runners.live.sources.mastodon import server_sent_events
from support import PATIENCE

T0 = 1_714_521_600_000_000
TOKEN = "s3cret-token"


def event(number, seconds):
    record = {"text": f"post {number}", "createdAt": "2024-05-01T00:00:00Z"}
    commit = {
        "operation": "create",
        "collection": "app.bsky.feed.post",
        "rkey": str(number),
        "record": record,
    }
    return {"did": "did:plc:a", "time_us": T0 + seconds * 10**6, "kind": "commit", "commit": commit}


def status(number):
    fields = {"id": str(number), "created_at": "2024-05-01T00:00:00.000Z", "visibility": "public"}
    return json.dumps(fields | {"content": f"<p>toot {number}</p>", "account": {"id": "1", "acct": "ana"}})


@pytest.fixture
def socket_server():
    servers = []

    def start(handler):
        servers.append(server := serve(handler, "127.0.0.1", 0, close_timeout=0.1))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"ws://127.0.0.1:{server.socket.getsockname()[1]}"

    yield start
    for server in servers:
        server.shutdown()


def take(feed, count, cursor=None):
    """The records, gaps and last cursor, once that many records have come."""
    records, gaps, stop, deadline = [], [], threading.Event(), time.monotonic() + PATIENCE
    for batch in feed.batches(cursor, stop):
        records, gaps, cursor = [*records, *batch.records], [*gaps, *batch.gaps], batch.cursor or cursor
        if len(records) >= count or time.monotonic() > deadline:
            stop.set()
    return records, gaps, json.loads(json.dumps(cursor))


def texts(records):
    tables = read_records(records, "feed", ReadOptions())
    return [text for name, table in tables if name == "posts" for text in table["text"].to_pylist()]


def jetstream(events, queries, at_a_time=None):
    """Replays from the cursor, or from its oldest event. It hangs up after some new ones, or falls silent."""

    def handler(socket):
        queries.append(query := parse_qs(urlsplit(socket.request.path).query))
        for item in events[: at_a_time and at_a_time * len(queries)]:
            if item["time_us"] >= int(query.get("cursor", [0])[0]):
                socket.send(json.dumps(item))
        if not at_a_time:
            list(socket)

    return handler


def test_jetstream_resumes_after_each_break_without_loss_or_repeat(socket_server):
    events, queries = [event(n, n // 2 * 2) for n in range(20)], []  # breaks fall between equal times
    records, gaps, _ = take(open_feed(socket_server(jetstream(events, queries, at_a_time=5))), 20)
    assert texts(records) == [f"post {n}" for n in range(20)]
    assert not gaps
    assert queries[0] == {"wantedCollections": ["app.bsky.feed.post"]}
    assert queries[1]["cursor"] == [str(T0 + (4 - 5) * 10**6)]


def test_jetstream_continues_from_a_saved_cursor_and_records_what_it_cannot_replay(socket_server):
    events = [event(0, 0), event(1, 1)]
    url = socket_server(jetstream(events, []))
    _, _, cursor = take(open_feed(url), 2)
    events.append(event(2, 2))
    records, gaps, cursor = take(open_feed(url), 1, cursor)
    assert (texts(records), gaps) == (["post 2"], [])
    events[:] = [event(9, 9000)]
    records, gaps, _ = take(open_feed(url), 1, cursor)
    assert texts(records) == ["post 9"]
    assert [gap[:2] for gap in gaps] == [(T0 / 1e6 + 2, T0 / 1e6 + 9000)]


def test_a_silent_socket_counts_as_dead(socket_server, caplog):
    def handler(socket):
        """The second post comes only on a connection that follows the first post."""
        for number in range(2 if "cursor=" in socket.request.path else 1):
            socket.send(json.dumps(event(number, number)))
        list(socket)

    records, _, _ = take(open_feed(socket_server(handler), silence=0.3), 2)
    assert texts(records) == ["post 0", "post 1"]
    assert "nothing was heard for 0.3 s" in caplog.text


def test_back_off_doubles_up_to_a_minute(monkeypatch):
    monkeypatch.setattr(network, "FIRST_PAUSE", 0.5)
    for failures, most in ((1, 1), (2, 2), (5, 16), (10_000, 60)):
        assert most / 2 <= network.pause_after(failures) <= most


def test_mastodon_events_survive_an_error_and_a_silence(http_server, monkeypatch, caplog):
    monkeypatch.setenv("MASTODON_ACCESS_TOKEN", TOKEN + "\n")
    requests = []

    def answer(request):
        """It goes by what the client has noticed, so a request that times out by chance changes nothing."""
        requests.append((request.path, request.headers["Authorization"]))
        has_failed = "status 503" in caplog.text
        if "nothing was heard" in caplog.text and not has_failed:
            return request.send_error(503)
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
        update = f"event: update\ndata: {status(2 if has_failed else 1)}\n\n".encode()
        chunks = (b":)\n", update, b"event: delete\ndata: 77\n\n")
        request.wfile.write(head + b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks))
        return None  # and the connection stays open

    feed = open_feed(http_server(answer), silence=0.3)
    records, gaps, cursor = take(feed, 4)
    assert texts(records)[:2] == ["toot 1", "toot 2"]
    assert next(deletions(records)) == Deletion("id", "77")
    assert gaps[0].end - gaps[0].start >= 0.25
    assert requests[0] == ("/api/v1/streaming/public", f"Bearer {TOKEN}")
    assert "nothing was heard" in caplog.text and "status 503" in caplog.text
    assert TOKEN not in f"{caplog.text} {feed.name} {cursor} {gaps}"


def test_a_quiet_mastodon_websocket_that_answers_pings_is_alive(socket_server, monkeypatch):
    monkeypatch.setenv("MASTODON_ACCESS_TOKEN", TOKEN)
    monkeypatch.setattr(mastodon, "PING_AFTER", 0.01 / PATIENCE)
    requests, pings, ping = [], threading.Semaphore(0), ClientConnection.ping
    monkeypatch.setattr(ClientConnection, "ping", lambda socket: pings.release() or ping(socket))

    def handler(socket):
        requests.append((socket.request.path, socket.request.headers["Authorization"]))
        for _ in range(5):
            pings.acquire()
        socket.send(json.dumps({"stream": ["public"], "event": "update", "payload": status(1)}))
        list(socket)

    records, gaps, _ = take(open_feed(socket_server(handler) + "/api/v1/streaming", silence=PATIENCE), 1)
    assert (texts(records), gaps) == (["toot 1"], [])
    assert requests == [("/api/v1/streaming?stream=public", f"Bearer {TOKEN}")]


@pytest.mark.parametrize(
    ("code", "message"),
    [(401, "needs a valid MASTODON_ACCESS_TOKEN"), (404, "404, not with a stream"), (301, "watch '/new'")],
)
def test_a_wrong_token_or_address_fails_at_once(http_server, code, message):
    def answer(request):
        request.send_response(code)
        for header in [("Content-Length", "0"), *[("Location", "/new")] * (code == 301)]:
            request.send_header(*header)
        request.end_headers()

    with pytest.raises(GroundswellError, match=message):
        take(open_feed(http_server(answer)), 1)


@pytest.mark.parametrize(
    ("source", "token"),
    [
        (f"https://127.0.0.1/api/v1/streaming/public?access_token={TOKEN}", ""),
        (f"wss://me:{TOKEN}@127.0.0.1/subscribe", ""),
        ("http://mastodon.invalid", TOKEN),  # refused before anything is looked up
        ("https://127.0.0.1", f"{TOKEN}\nmore"),
    ],
)
def test_a_token_that_could_leak_is_refused_without_being_quoted(monkeypatch, source, token):
    monkeypatch.setenv("MASTODON_ACCESS_TOKEN", token)
    with pytest.raises(GroundswellError) as raised:
        open_feed(source)
    assert TOKEN not in str(raised.value)


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_server_sent_events_may_be_cut_anywhere(size):
    data = b':thump\r\nevent: update\r\ndata: {"a": 1}\r\n\r\nevent: notification\ndata: {"private": 1}\n\n'
    found = server_sent_events(data[at : at + size] for at in range(0, len(data), size))
    assert list(found) == [None, b'{"a": 1}', b'{"event": "notification", "payload": null}']


def test_delete_notices_of_each_platform():
    gone = {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": "k"}
    messages = [
        {"did": "did:a", "kind": "commit", "commit": gone},
        {"did": "did:a", "kind": "commit", "commit": gone | {"collection": "app.bsky.feed.like"}},
        {"did": "did:b", "kind": "account", "account": {"active": False, "status": "deleted"}},
        {"did": "did:c", "kind": "account", "account": {"active": False, "status": "deactivated"}},
        {"delete": {"status": {"id": 5, "id_str": "5"}}},
        {"id": "6", "text": "delete", "delete": "no"},
    ]
    assert list(deletions([*(json.dumps(message).encode() for message in messages), b'{"delete'])) == [
        ("id", "at://did:a/app.bsky.feed.post/k"),
        ("author", "did:b"),
        ("id", "5"),
    ]
