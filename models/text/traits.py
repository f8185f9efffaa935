"""Numbers that describe how one post is written. A cluster's features are their means."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.models.kernels import kernel
from groundswell.models.stage import vectors
from groundswell.models.text import kinds

TRAITS = (
    "posts", "authored", "repost", "reply", "mention", "hashtag", "link", "personal", "question",
    "exclamation", "emoji", "number", "length", "hashtags", "capitalised", "shouted", "grammar",
    "numerals",
)  # fmt: skip
_FIRST_PRESENT, _LENGTH, _FIRST_SHARE = map(TRAITS.index, ("hashtag", "length", "capitalised"))
_PRESENT = kinds.TAG, kinds.LINK, kinds.PRONOUN, kinds.QUESTION, kinds.EXCLAMATION, kinds.EMOJI, kinds.NUMERAL
_SHARES = kinds.CAPITALISED, kinds.SHOUTED, kinds.GRAMMAR, kinds.NUMERAL


def fill_social_marks(posts: pa.Table, counts: Array, credits: Array) -> pa.Table:
    """Where the record is silent, "RT @name" marks a repost, a leading name a reply, any other a mention."""
    names = counts[:, kinds.NAME] - credits
    is_reply, named = np.zeros(len(posts), bool), np.flatnonzero(names)
    is_reply[named] = pc.match_substring_regex(posts["text"].take(named), r"^\s*[@＠]\w")
    from_text = {
        "is_repost": credits > 0,
        "is_reply": is_reply,
        "has_mention": names > (is_reply & np.asarray(posts["is_reply"].fill_null(True))),
    }
    for name, found in from_text.items():
        posts = posts.set_column(posts.schema.get_field_index(name), name, pc.coalesce(posts[name], found))
    return posts


def traits_of(posts: pa.Table, counts: Array) -> pa.Array:
    """A fixed-size list for each post, in the order of TRAITS."""
    marks = (posts["author"].is_valid(), posts["is_repost"], posts["is_reply"], posts["has_mention"])
    return vectors(_traits(np.stack([np.asarray(mark) for mark in marks]), counts))


@kernel
def _traits(marks: Array, counts: Array) -> Array:
    traits = np.empty((len(counts), len(TRAITS)), np.float32)
    for post in range(len(counts)):
        traits[post, 0] = 1
        for at in range(len(marks)):
            traits[post, 1 + at] = marks[at, post]
        for at, kind in enumerate(_PRESENT):
            traits[post, _FIRST_PRESENT + at] = counts[post, kind] > 0
        traits[post, _LENGTH], traits[post, _LENGTH + 1] = counts[post, kinds.WORD], counts[post, kinds.TAG]
        for at, kind in enumerate(_SHARES):
            traits[post, _FIRST_SHARE + at] = counts[post, kind] / max(counts[post, kinds.WORD], 1)
    return traits
