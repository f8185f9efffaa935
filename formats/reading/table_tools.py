"""The tools whose tables are known by their columns, and what is peculiar to each."""

import pyarrow.compute as pc

from groundswell.formats.export import unguarded
from groundswell.formats.reading.layout import TWEET_URL, Columns, Layout
from groundswell.formats.reading.markup import finish_status
from groundswell.formats.reading.times import read_times
from groundswell.formats.reading.values import as_strings, trimmed


def _finish_twarc(columns: Columns) -> Columns:
    """twarc-csv spells a line break \\n, and puts the original's text in place of a retweet's."""
    text = pc.replace_substring(as_strings(columns["text"]), "\\n", "\n")
    if "original_author" not in columns:
        return {"text": text}
    return {"text": text, "original_text": pc.if_else(pc.starts_with(text, "RT @"), None, text)}


def _finish_twint(columns: Columns) -> Columns:
    """twint names the scraping machine's zone, often ambiguously, and gives its offset apart."""
    time = trimmed(columns["created_at"])
    unnamed = pc.replace_substring_regex(time, r" [^\d]+$", "")
    by_offset = pc.binary_join_element_wise(unnamed, trimmed(columns["offset"]), " ")
    readable = read_times(time, "UTC", None).instants.is_valid()
    return {
        "created_at": pc.if_else(readable, time, by_offset),
        "reply_to": pc.not_equal(trimmed(columns["conversation"]), trimmed(columns["id"])),
    }


def _finish_export(columns: Columns) -> Columns:
    return {
        name: unguarded(as_strings(columns[name])) for name in ("id", "author", "text") if name in columns
    }


# Each tool with the columns that give it away, and what it adds to the usual names.
TOOLS = [
    (
        "id referenced_tweets.retweeted.id author_id",
        Layout("twarc-csv", {"original_author": ["retweeted_username"]}, TWEET_URL, _finish_twarc),
    ),
    (
        "id conversation_id created_at timezone tweet",
        Layout(
            "twint", {"offset": ["timezone"], "conversation": ["conversation_id"]}, TWEET_URL, _finish_twint
        ),
    ),
    (
        "content visibility sensitive spoiler_text",
        Layout(
            "Mastodon statuses as a table",
            {
                "text": ["reblog.content", "content"],
                "repost_of": ["reblog.id"],
                "visibility": ["visibility"],
                "is_sensitive": ["sensitive"],
                "warning": ["spoiler_text"],
            },
            finish=finish_status,
            escaped=False,
        ),
    ),
    ("cluster_id_then position", Layout("Groundswell posts", {}, finish=_finish_export, escaped=False)),
]
