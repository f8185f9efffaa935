"""The usual names of a table's columns, and how the fields are found among them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from groundswell.formats.reading.layout import Layout, NotPosts
from groundswell.formats.reading.options import ReadOptions
from groundswell.formats.reading.table_tools import TOOLS

NO_TIME = "no column holds the time (name it with --column created_at=NAME)"

# Best first. Case, spaces and punctuation do not count.
USUAL_NAMES = {
    "id": "id_str tweet_id status_id id post_id message_id uri",
    "created_at": "created_at tweet_created_at created_utc created_time creation_date created timestamp"
    " timestamp_utc timestamp_ms datetime date_created tweet_time tweet_date posted_at published_at"
    " publish_date published post_date utc_time date time",
    "text": "text full_text tweet_text tweet raw_content content post_text body message post title",
    "author": "author author.username author.handle author_name screen_name user.screen_name username handle"
    " user account.acct account author_id user_id",
    "language": "lang language tweet_language langs",
    "image": "image image_path image_url image.bytes",
    "is_repost": "is_repost is_retweet retweet repost is_rt",
    "repost_of": "repost_of repost_of_id retweet_of_id retweet_of retweeted_status.id_str retweeted_status.id"
    " retweeted_id retweet_id retweet_status_id retweet_tweet_id referenced_tweets.retweeted.id",
    "is_reply": "is_reply",
    "is_sensitive": "is_sensitive possibly_sensitive sensitive",
    "reply_to": "reply_to_id in_reply_to_status_id_str in_reply_to_status_id in_reply_to_id"
    " in_reply_to_tweet_id reply_to_status_id referenced_tweets.replied_to.id in_reply_to reply_to",
}
# Tweets that were flattened into a table hold their uncut text beside `text`.
_UNCUT = {
    "text": "extended_tweet.full_text full_text",
    "original_text": "retweeted_status.extended_tweet.full_text retweeted_status.full_text"
    " retweeted_status.text",
    "original_author": "retweeted_status.user.screen_name",
}


@lru_cache(4096)
def name_key(name: str) -> str:
    """What is left of a column's name when the ways to type it are set aside."""
    return re.sub(r"[\W_]+", "", name.casefold())


_USUAL_KEYS = {field: {name_key(name) for name in usual.split()} for field, usual in USUAL_NAMES.items()}


def header_fit(names: Sequence[str], options: ReadOptions) -> int:
    """How many fields a row of cells would provide if it were the header."""
    keys = {name_key(name) for name in names if len(name) < 100}
    wanted = _USUAL_KEYS | {field: {name_key(name)} for field, name in options.columns.items()}
    return sum(not keys.isdisjoint(usual) for usual in wanted.values())


def time_column(names: Sequence[str], options: ReadOptions) -> int | None:
    """The index of the column that holds the time."""
    keys = [name_key(name) for name in names]
    wanted = (
        [options.columns["created_at"]]
        if "created_at" in options.columns
        else USUAL_NAMES["created_at"].split()
    )
    return next((keys.index(key) for key in map(name_key, wanted) if key in keys), None)


def is_row(names: Sequence[str], options: ReadOptions) -> bool:
    """Whether an object with these keys is a post itself, rather than a notice or an envelope."""
    if "text" in names:
        return True
    keys = set(map(name_key, names))
    has_text = (
        not keys.isdisjoint(_USUAL_KEYS["text"]) or name_key(options.columns.get("text", "text")) in keys
    )
    return has_text and header_fit(names, options) > 1


def table_layout(kind: str, names: Sequence[str], options: ReadOptions) -> Layout:
    """Finds the fields among a table's columns, or says what is missing."""
    by_key = {name_key(name): name for name in reversed(names)}

    def present(wanted: Sequence[str]) -> list[str]:
        return [
            name if name in names else by_key[name_key(name)] for name in wanted if name_key(name) in by_key
        ]

    def missing(problem: str) -> NotPosts:
        shown = ", ".join(repr(name[:30]) for name in names[:20]) + (", ..." if len(names) > 20 else "")
        return NotPosts(f"{problem}; the columns are {shown}")

    for name in [*options.columns.values(), *options.keep]:
        if not present([name]):
            raise missing(f"there is no column {name!r}")
    fields = {field: present(usual.split())[:1] for field, usual in USUAL_NAMES.items()}
    fields |= {field: present(uncut.split()) + fields.get(field, []) for field, uncut in _UNCUT.items()}
    layout = Layout(kind, {})
    for marks, tool in TOOLS:
        if len(present(marks.split())) == len(marks.split()):
            layout = tool
            fields |= {field: present(paths) for field, paths in tool.fields.items()}
            break
    layout = replace(layout, fields={field: list(dict.fromkeys(p)) for field, p in fields.items() if p})
    layout = layout.overridden(
        {field: present([name])[0] for field, name in options.columns.items()},
        {kept: present([name])[0] for kept, name in zip(options.kept_names, options.keep, strict=True)},
    )
    if "text" not in layout.fields:
        raise missing("no column holds the text (name it with --column text=NAME)")
    if "created_at" not in layout.fields:
        if options.need_time and "id" not in layout.fields:
            raise missing(NO_TIME)
        return replace(layout, snowflakes=True)
    clock = present(["time", "time_utc"])[:1]
    if clock and name_key(layout.fields["created_at"][0]).endswith("date"):
        return replace(layout, fields={**layout.fields, "clock": clock})
    return layout
