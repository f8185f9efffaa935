"""The JSON formats of platforms and collecting tools, and how to tell them apart."""

from functools import lru_cache
from typing import Any

from groundswell.formats.reading.json_paths import Record, lookup
from groundswell.formats.reading.json_text import decode
from groundswell.formats.reading.layout import Skip
from groundswell.formats.reading.platforms import bluesky, mastodon, twitter
from groundswell.formats.reading.platforms.platform import Platform

__all__ = ["Platform", "candidates", "contents", "notice"]

_PLATFORMS = (
    *(twitter.V1, twitter.V2_PAGE, twitter.V2_FLAT, twitter.ARCHIVE, twitter.SNSCRAPE, twitter.ZEESCHUIMER),
    *(bluesky.JETSTREAM, bluesky.POST_VIEW, mastodon.STATUS, mastodon.OUTBOX),
)
_LISTS = ("statuses", "results", "tweets", "posts", "feed", "orderedItems", "items", "records", "data")


@lru_cache(1024)
def candidates(keys: tuple[str, ...]) -> list[Platform]:
    """The platforms that a record with these outermost keys could be from."""
    return [platform for platform in _PLATFORMS if platform.may_have(keys)]


def notice(record: Record) -> Skip | None:
    """A message from a platform that is not a post."""
    if record.get("event") not in (None, "update") and record.keys() <= {"stream", "event", "payload"}:
        return Skip("notices", "delete" if record["event"] == "delete" else "stream event")
    return twitter.notice(record)


def contents(record: Record) -> list[Any] | None:
    """The records inside an envelope: a page of results, a feed item or a stream message."""
    if lookup(record, "post.record") is not None:
        return [record["post"]]
    if record.get("event") == "update" and "payload" in record:
        payload = record["payload"]
        return decode(payload.encode(errors="surrogatepass")) if isinstance(payload, str) else [payload]
    for name in _LISTS:
        items = record.get(name)
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            return items
    inner = record.get("data")
    return [inner] if isinstance(inner, dict) and "text" in inner else None
