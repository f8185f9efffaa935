"""Mastodon: statuses from its API, and the outbox of an account's export."""

import re

from groundswell.formats.reading.json_paths import Record
from groundswell.formats.reading.layout import Layout, Skip
from groundswell.formats.reading.markup import finish_status
from groundswell.formats.reading.platforms.platform import Platform, under

_PUBLIC = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")


def _boosted_or_own(path: str) -> list[str]:
    return [f"reblog.{path}", path]


def _unpack_status(status: Record) -> list[Record]:
    shown = status.get("reblog") or status
    pictures = [item for item in shown.get("media_attachments") or [] if item.get("type") == "image"]
    shown["media_attachments"] = pictures
    if shown.get("visibility", "public") != "public":
        status["visibility"] = shown["visibility"]
    return [status]


STATUS = Platform(
    [["content"], ["account.acct", "account.username", "visibility"], ["account.id", "account.acct", "uri"]],
    Layout(
        "Mastodon statuses",
        {
            "id": ["id"],
            "created_at": ["created_at"],
            "author": ["account.acct", "account.username"],
            "text": _boosted_or_own("content"),
            "language": _boosted_or_own("language"),
            "repost_of": ["reblog.id", "reblog.content"],
            "reply_to": ["in_reply_to_id"],
            "mention": _boosted_or_own("mentions.acct"),
            "is_sensitive": _boosted_or_own("sensitive"),
            "warning": _boosted_or_own("spoiler_text"),
            "url": _boosted_or_own("url"),
            "image": _boosted_or_own("media_attachments.preview_url"),
            "visibility": ["visibility"],
        },
        finish=finish_status,
        escaped=False,
        native=True,
    ),
    _unpack_status,
    [*_boosted_or_own("media_attachments.type"), "reblog.visibility"],
)


def _unpack_activity(activity: Record) -> list[Record | Skip]:
    note = activity["object"]
    if activity["type"] != "Create" or not isinstance(note, dict):
        return [Skip("filtered", "a boost or another activity without text")]
    audience = note.get("to", activity.get("to")) or []
    public = any(name in _PUBLIC for name in ([audience] if isinstance(audience, str) else audience))
    number = re.search(r"/statuses/(\d+)$", note["id"])  # the id that the API gives the same status
    name = re.search(r"//([^/]+)/users/([^/]+)$", activity["actor"])
    activity |= {
        "status_id": number[1] if number else note["id"],
        "acct": f"{name[2]}@{name[1]}" if name else activity["actor"],
        "visibility": "public" if public else "private",
        "language": next(iter(note.get("contentMap") or {}), None),
        "mentions": any(tag.get("type") == "Mention" for tag in note.get("tag") or []),
        "boost": False,
    }
    return [activity]


OUTBOX = Platform(
    [["actor"], ["type"], ["object"]],
    Layout(
        "Mastodon outbox",
        {
            "id": ["status_id"],
            "created_at": ["object.published", "published"],
            "author": ["acct"],
            "text": ["object.content"],
            "language": ["language"],
            "is_repost": ["boost"],
            "reply_to": ["object.inReplyTo"],
            "mention": ["mentions"],
            "is_sensitive": ["object.sensitive"],
            "warning": ["object.summary"],
            "url": under(["object"], ["url", "id"]),
            "visibility": ["visibility"],
        },
        finish=finish_status,
        escaped=False,
        native=True,
    ),
    _unpack_activity,
    ["to", "object"],
)
