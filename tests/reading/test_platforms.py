"""Synthetic records, in the shapes that each platform or tool documents."""

import json
from datetime import UTC, datetime

import pytest

from groundswell.formats.reading import ReadOptions, read_records

NOON = datetime(2024, 3, 15, 12, tzinfo=UTC)
ISO, V1_TIME = "2024-03-15T12:00:00.000Z", "Fri Mar 15 12:00:00 +0000 2024"
ID = "1768608000000000001"
CUT, WHOLE = "RT @bob: A &amp; B fl…", "A &amp; B flood #storm"
RETWEET = {"id": ID, "author": "ann", "text": "RT @bob: A & B flood #storm", "is_repost": True}
PUBLIC = "https://www.w3.org/ns/activitystreams#Public"
HTML = (
    '<p>A &amp; B &lt;3 <a href="x" class="mention hashtag">#<span>Storm</span></a></p><p>two<br />three</p>'
)
PLAIN = "A & B <3 #Storm\n\ntwo\nthree"
URI = "at://did:plc:a/app.bsky.feed.post/3k"


def tweet(**fields):
    rounded = 1768608000000000000
    return {"id": rounded, "id_str": ID, "created_at": V1_TIME, "user": {"screen_name": "ann"}} | fields


def v2(**fields):
    return {"id": ID, "created_at": ISO, "text": CUT, "author_id": "1"} | fields


def web_tweet(name, **legacy):
    user = {"user_results": {"result": {"core": {"screen_name": name}}}}
    return {"rest_id": ID, "core": user, "legacy": {"created_at": V1_TIME, **legacy}}


def status(**fields):
    base = {"id": "11", "created_at": ISO, "visibility": "public", "account": {"acct": "ann"}}
    return base | {"content": HTML, "reblog": None, "in_reply_to_id": None, "mentions": []} | fields


def activity(to):
    note = {"id": "https://a.example/users/ann/statuses/11", "published": ISO, "to": to, "content": HTML}
    return {
        "type": "Create",
        "actor": "https://a.example/users/ann",
        "object": note | {"contentMap": {"de": ""}},
    }


def event(operation="create", collection="app.bsky.feed.post", **record):
    commit = {"operation": operation, "collection": collection, "rkey": "3k", "record": record}
    return {"did": "did:plc:a", "time_us": 1710504000000000, "kind": "commit", "commit": commit}


MENTION = {
    "index": {"byteStart": 90, "byteEnd": 99},
    "features": [{"$type": "app.bsky.richtext.facet#mention"}],
}
SKY_RECORD = {
    "text": "A &amp; B",
    "createdAt": "0001-01-01T00:00:00Z",
    "langs": ["pt-BR"],
    "facets": [MENTION],
}
SKY_POST = {"id": URI, "text": "A &amp; B", "language": "pt", "has_mention": True, "is_reply": False}
VIEW = {
    "uri": URI,
    "author": {"did": "did:plc:a", "handle": "a.example"},
    "record": SKY_RECORD,
    "indexedAt": ISO,
}
ORIGINAL = {"text": "A &amp; B…", "extended_tweet": {"full_text": WHOLE}, "user": {"screen_name": "bob"}}
RETWEETED = {"type": "retweeted", "id": "5"}
INCLUDES = {
    "users": [{"id": "1", "username": "ann"}, {"id": "2", "username": "bob"}],
    "tweets": [{"id": "5", "author_id": "2", "text": WHOLE}],
}
PICTURE = {"media": [{"media_url_https": "https://example.org/1.jpg"}]}
CASES = {
    "v1.1 retweet": (tweet(text=CUT, retweeted_status=ORIGINAL), RETWEET),
    "v1.1 truncated": (
        tweet(text="A…", extended_tweet={"full_text": WHOLE, "extended_entities": PICTURE}, lang="und"),
        {
            "text": "A & B flood #storm",
            "is_repost": False,
            "language": None,
            "image": "https://example.org/1.jpg",
        },
    ),
    "v1.1 search": ({"statuses": [tweet(full_text="a", in_reply_to_status_id=4)]}, {"is_reply": True}),
    "v2 page": ({"data": [v2(referenced_tweets=[RETWEETED])], "includes": INCLUDES}, RETWEET),
    "v2 stream": ({"data": v2(referenced_tweets=[RETWEETED]), "includes": INCLUDES}, RETWEET),
    "v2 flat": (
        v2(author={"username": "ann"}, referenced_tweets=[RETWEETED | {"text": WHOLE}]),
        RETWEET | {"is_reply": False},
    ),
    "v2 long": ({"data": [v2(note_tweet={"text": "long"})]}, {"text": "long", "is_repost": None}),
    "snscrape": (
        {"id": int(ID), "date": ISO, "rawContent": CUT, "user": {"username": "ann"}}
        | {"retweetedTweet": {"id": 5, "rawContent": WHOLE, "user": {"username": "bob"}}},
        RETWEET,
    ),
    "Zeeschuimer": (
        {
            "source_platform": "twitter.com",
            "data": web_tweet(
                "ann",
                full_text=CUT,
                retweeted_status_result={"result": {"tweet": web_tweet("bob", full_text=WHOLE)}},
            ),
        },
        RETWEET,
    ),
    "X archive": (
        {"tweet": {"id_str": ID, "created_at": V1_TIME, "full_text": "a &gt; b"}},
        {"text": "a > b"},
    ),
    "Jetstream": (event(**SKY_RECORD), SKY_POST | {"url": "https://bsky.app/profile/did:plc:a/post/3k"}),
    "Jetstream future": (event(text="", createdAt="2099-01-01T00:00:00Z"), {"text": ""}),
    "post view": (VIEW, SKY_POST | {"author": "a.example"}),
    "feed": ({"feed": [{"post": VIEW}], "cursor": "x"}, SKY_POST),
    "status": (
        status(spoiler_text="cw"),
        {"id": "11", "text": PLAIN, "is_repost": False, "is_sensitive": True},
    ),
    "boost": (status(content="", reblog=status(id="9")), {"id": "11", "text": PLAIN, "is_repost": True}),
    "stream message": ({"event": "update", "payload": json.dumps(status())}, {"text": PLAIN}),
    "outbox": (activity([PUBLIC]), {"id": "11", "text": PLAIN, "author": "ann@a.example", "language": "de"}),
    "nested table": ({"body": "a", "date": ISO, "author": {"name": "ann"}, "items": []}, {"author": "ann"}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_format(load_file, case):
    record, expected = CASES[case]
    result = load_file([record] * 10)  # the first is recognised singly, the rest by a shortcut
    first = result.content[0]
    assert (result.content, result.counts) == ([first] * 10, {})
    assert first.items() >= (expected | {"created_at": NOON}).items()


def test_formats_may_be_mixed_in_any_order(load_file):
    records = [record for record, _ in CASES.values()]
    expected = [load_file([record]).content[0] for record in records]
    for start in range(len(records)):
        found = load_file(records[start:] + records[:start]).content
        assert sorted(found, key=str) == sorted(expected, key=str)


@pytest.mark.parametrize(
    "frame",
    [
        lambda records: json.dumps(records),
        lambda records: "\ufeff" + json.dumps(records, indent=2).replace("\n", "\r\n"),
        lambda records: "window.YTD.tweets.part0 = " + json.dumps(records, indent=1),
        lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
        lambda records: "".join(map(json.dumps, records)),
        lambda records: ",\r\n\r\n".join(map(json.dumps, records)),
        lambda records: json.dumps({"@context": "x", "type": "OrderedCollection", "orderedItems": records}),
    ],
)
def test_every_way_to_frame_records(load_file, frame):
    texts = ['a "}" b', "c \\", '{"d": [']
    result = load_file(frame([tweet(text=text) for text in texts]))
    assert (result["text"], result.counts) == (texts, {})


def test_notices_are_counted(load_file):
    notices = [
        {"delete": {"status": {"id": 1}}},
        {"limit": {"track": 5}},
        {"errors": [{"title": "operational-disconnect"}]},
        {"title": "Too Many Requests", "detail": "Too Many Requests", "type": "about:blank"},
        {"meta": {"result_count": 0}},
        {"event": "delete", "payload": "11"},
        event("delete"),
        {"did": "did:plc:a", "time_us": 1, "kind": "identity"},
    ]
    result = load_file([tweet(text="a"), *notices, event(collection="app.bsky.feed.like")])
    assert (result["text"], result.counts) == (["a"], {"notices": 8, "filtered": 1})


def test_mastodon_posts_that_are_not_public_are_left_out(load_file):
    hidden = [status(visibility=level) for level in ("unlisted", "private", "direct")]
    hidden += [
        status(reblog=status(visibility="private")),
        activity(["https://a.example/users/ann/followers"]),
    ]
    result = load_file([status(), *hidden])
    assert (len(result.posts), result.counts, result.rejected) == (1, {"filtered": 5}, [])
    assert len(load_file(hidden, include_non_public=True).posts) == 5


def test_broken_records_spoil_no_others(load_file):
    good = json.dumps(tweet(text="a \ud83d"))
    broken = [
        good[40:],
        "42",
        json.dumps(event() | {"commit": 7}),
        json.dumps(tweet(text="b", created_at="")),
    ]
    result = load_file("\n".join([broken[0], good, good, *broken[1:3], good, good[:50]]))
    assert result["text"] == ["a \ufffd"] * 3
    assert {row["position"]: row["reason"] for row in result.rejected} == {
        1: "the record is not valid JSON",
        4: "the record is not a JSON object",
        5: "the record is malformed Bluesky Jetstream",
        7: "the record is cut short",
    }
    assert "Twitter ids" in load_file(broken[3]).notes[0]


def test_a_cut_array_keeps_what_came_before(load_file):
    result = load_file(json.dumps([tweet(text="a")] * 3)[:-20])
    assert (len(result.posts), result.reasons) == (2, ["the record is cut short"])


def test_keeping_paths(load_file):
    result = load_file([tweet(text="a", place={"name": "Rome"}, tags=["x"])] * 9, keep=("place.name", "tags"))
    assert (result["place.name"], result["tags"]) == (["Rome"] * 9, ['["x"]'] * 9)


def test_a_kept_key_may_be_absent(load_file):
    result = load_file([{"text": "a", "date": ISO}], keep=["label"])
    assert result["label"] == [None]
    assert "'label' has no value" in result.notes[0]


def test_messages_from_a_stream():
    messages = [json.dumps(record).encode() for record in (event(text="a"), event("delete"))]
    tables = dict(read_records(messages, "jetstream", ReadOptions()))
    assert tables["posts"]["id"].to_pylist() == [URI]
    assert tables["counts"].to_pylist() == [{"outcome": "notices", "reason": "delete", "count": 1}]
