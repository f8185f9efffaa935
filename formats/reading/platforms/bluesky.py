"""Bluesky. A post's own `createdAt` is whatever its client claims, so the time of arrival governs."""

from groundswell.formats.reading.json_paths import Record, lookup
from groundswell.formats.reading.layout import Layout, Skip
from groundswell.formats.reading.platforms.platform import Platform, under

_POST = "app.bsky.feed.post"
_URL = "https://bsky.app/profile/{did}/post/{key}"
_MENTION = "app.bsky.richtext.facet#mention"


def _summarise(record: Record) -> None:
    """Facets are read for their kind alone, since their offsets are often wrong."""
    facets = record.get("facets") or []
    record["mentions"] = any(lookup(facet, "features.$type") == _MENTION for facet in facets)


def _unpack_event(event: Record) -> list[Record | Skip]:
    if event["kind"] != "commit":
        return [Skip("notices", "account" if event["kind"] == "account" else "identity")]
    commit = event["commit"]
    if commit["collection"] != _POST:
        return [Skip("filtered", "a like, a follow or another record without text")]
    if commit["operation"] != "create":
        return [Skip("notices", "delete" if commit["operation"] == "delete" else "edit")]
    record = commit["record"]
    _summarise(record)
    record["labelled"] = lookup(record, "labels.values.val") is not None
    return [event]


JETSTREAM = Platform(
    [["time_us"], ["did"], ["kind"]],
    Layout(
        "Bluesky Jetstream",
        {
            "did": ["did"],
            "key": ["commit.rkey"],
            "blob": under(["commit.record.embed", "commit.record.embed.media"], ["images.image.ref.$link"]),
            "created_at": ["time_us"],
            "author": ["did"],
            "text": ["commit.record.text"],
            "language": ["commit.record.langs"],
            "reply_to": ["commit.record.reply.parent.uri"],
            "mention": ["commit.record.mentions"],
            "is_sensitive": ["commit.record.labelled"],
        },
        {
            "id": f"at://{{did}}/{_POST}/{{key}}",
            "url": _URL,
            "image": "https://cdn.bsky.app/img/feed_thumbnail/plain/{did}/{blob}@jpeg",
        },
        escaped=False,
        native=True,
    ),
    _unpack_event,
    under(
        ["commit"], ["collection", "operation", "record.facets.features.$type", "record.labels.values.val"]
    ),
)


def _unpack_view(view: Record) -> list[Record]:
    _summarise(view["record"])
    view["key"] = view["uri"].rpartition("/")[2]
    view["labelled"] = any(not label["val"].startswith("!") for label in view.get("labels") or [])
    return [view]


POST_VIEW = Platform(
    [["uri"], ["record.text"]],
    Layout(
        "Bluesky post view",
        {
            "did": ["author.did"],
            "key": ["key"],
            "id": ["uri"],
            # The Python SDK saves the same objects with names in snake case.
            "created_at": ["indexedAt", "indexed_at", "record.createdAt", "record.created_at"],
            "author": ["author.handle", "author.did"],
            "text": ["record.text"],
            "language": ["record.langs"],
            "reply_to": ["record.reply.parent.uri"],
            "mention": ["record.mentions"],
            "is_sensitive": ["labelled"],
            "image": ["embed.images.thumb", "embed.media.images.thumb"],
        },
        {"url": _URL},
        escaped=False,
        native=True,
    ),
    _unpack_view,
    ["record.facets.features.$type", "labels.val"],
)
