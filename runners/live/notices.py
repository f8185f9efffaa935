"""The messages in which a platform says that a post or an account is gone."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from groundswell.formats.reading.json_paths import Record, lookup
from groundswell.formats.reading.json_text import decode


class Deletion(NamedTuple):
    """The posts that have this value in this column."""

    column: Literal["id", "author"]
    value: str


def deletions(records: Iterable[bytes]) -> Iterator[Deletion]:
    for record in records:
        if b'"delete' in record or b'"takendown"' in record:  # spares nearly all records a second parse
            try:
                messages = decode(record)
            except ValueError:
                continue  # the reader rejects it
            yield from filter(None, (_deletion(item) for item in messages if isinstance(item, dict)))


def _deletion(message: Record) -> Deletion | None:
    if lookup(message, "commit.operation") == "delete":  # Jetstream
        commit = message["commit"]
        if commit.get("collection") == "app.bsky.feed.post":
            return Deletion("id", f"at://{message.get('did')}/app.bsky.feed.post/{commit.get('rkey')}")
    elif message.get("kind") == "account":  # one that is only deactivated or suspended may return
        if lookup(message, "account.status") in ("deleted", "takendown") and message.get("did"):
            return Deletion("author", str(message["did"]))
    elif message.get("event") == "delete" and message.get("payload"):  # Mastodon
        return Deletion("id", str(message["payload"]))
    elif tweet := lookup(message, "delete.status.id_str") or lookup(message, "delete.status.id"):  # Twitter
        return Deletion("id", str(tweet))
    return None
