"""Numbers that describe how one post is written. A cluster's features are their means."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.models.kernels import kernel
from groundswell.models.stage import vectors
from groundswell.models.text import vocabulary
from groundswell.models.text.words import EMOJI, LINK, Words

TRAITS = (
    "posts", "authored", "repost", "reply", "mention", "hashtag", "link", "personal", "question",
    "exclamation", "emoji", "number", "length", "hashtags", "capitalised", "shouted", "grammar",
    "numerals",
)  # fmt: skip


def fill_social_marks(posts: pa.Table, words: Words, credited: Array) -> pa.Table:
    """Where the record is silent, "RT @name" marks a repost, a leading name a reply, any other a mention."""
    owners = words.posts()
    is_name = np.asarray(pc.starts_with(words.vocabulary, "@"))[words.codes] & ~credited
    is_reply = np.asarray(pc.match_substring_regex(posts["text"], r"^\s*[@＠]\w"))

    def per_post(flags: Array) -> Array:
        return np.bincount(owners[flags], minlength=len(posts))

    from_text = {
        "is_repost": per_post(credited) > 0,
        "is_reply": is_reply,
        "has_mention": per_post(is_name) > (is_reply & np.asarray(posts["is_reply"].fill_null(True))),
    }
    for name, found in from_text.items():
        posts = posts.set_column(posts.schema.get_field_index(name), name, pc.coalesce(posts[name], found))
    return posts


def count_traits(posts: pa.Table, words: Words, is_tag: Array, languages: vocabulary.Languages) -> pa.Array:
    """A fixed-size list for each post, in the order of TRAITS."""
    written, plain = words.vocabulary, vocabulary.plain(words.vocabulary)

    def count(is_kind: pa.Array | Array) -> Array:
        return _count(words.offsets, words.codes, np.array(is_kind))

    def matching(pattern: str) -> Array:
        return count(pc.match_substring_regex(written, pattern))

    hashtags = count(is_tag)
    length = matching(r"^[\pL\pN]")
    numerals = matching(r"^\pN")
    traits = {
        "posts": np.ones(len(posts)),
        "authored": posts["author"].is_valid(),
        "repost": posts["is_repost"],
        "reply": posts["is_reply"],
        "mention": posts["has_mention"],
        "hashtag": hashtags > 0,
        "link": count(pc.equal(written, LINK)) > 0,
        "personal": count(languages.listed(plain, vocabulary.pronouns)) > 0,
        "question": count(pc.equal(written, "?")) > 0,
        "exclamation": count(pc.equal(written, "!")) > 0,
        "emoji": count(pc.equal(written, EMOJI)) > 0,
        "number": numerals > 0,
        "length": length,
        "hashtags": hashtags,
        "capitalised": matching(r"^\p{Lu}\p{Ll}") / np.maximum(length, 1),
        "shouted": matching(r"^\p{Lu}{3}") / np.maximum(length, 1),
        "numerals": numerals / np.maximum(length, 1),
        "grammar": count(languages.listed(plain, vocabulary.stop_words)) / np.maximum(length, 1),
    }
    return vectors(np.stack([np.asarray(traits[name], np.float32) for name in TRAITS], axis=1))


@kernel
def _count(offsets: Array, codes: Array, is_kind: Array) -> Array:
    counts = np.zeros(len(offsets) - 1, np.int64)
    for post in range(len(counts)):
        for at in range(offsets[post], offsets[post + 1]):
            counts[post] += is_kind[codes[at]]
    return counts
