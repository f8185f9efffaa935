"""The JSON formats of platforms and collecting tools, and how to tell them apart."""

from typing import Any

from groundswell.formats.reading.json_paths import Record, lookup
from groundswell.formats.reading.json_text import decode
from groundswell.formats.reading.layout import Skip
from groundswell.formats.reading.platforms import bluesky, mastodon, twitter
from groundswell.formats.reading.platforms.platform import Platform

__all__ = ["PLATFORMS", "Platform", "contents", "notice"]

PLATFORMS = (
    *(twitter.V1, twitter.V2_PAGE, twitter.V2_FLAT, twitter.ARCHIVE, twitter.SNSCRAPE, twitter.ZEESCHUIMER),
    *(bluesky.JETSTREAM, bluesky.POST_VIEW, mastodon.STATUS, mastodon.OUTBOX),
)
_LISTS = ("statuses", "results", "tweets", "posts", "feed", "orderedItems", "items", "records", "data")


def notice(record: Record) -> Skip | None:
    """A message from a platform that is not a post."""
    if record.keys() <= {"stream", "event", "payload"} and record.get("event") not in (None, "update"):
        return Skip("notices", "delete" if record["event"] == "delete" else "stream event")
    return twitter.notice(record)


def contents(record: Record) -> list[Any] | None:
    """The records inside an envelope: a page of results, a feed item or a stream message."""
    if lookup(record, "post.record") is not None:
        return [record["post"]]
    if record.get("event") == "update" and "payload" in record:
        payload = record["payload"]
        return decode(payload.encode(errors="surrogatepass")) if isinstance(payload, str) else [payload]
    if "text" in record:
        return None
    for name in _LISTS:
        items = record.get(name)
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            return items
    inner = record.get("data")
    return [inner] if isinstance(inner, dict) and "text" in inner else None
