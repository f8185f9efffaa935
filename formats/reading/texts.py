"""A post's text as its author wrote it."""

import html
import re
from html.entities import html5

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import rewrite
from groundswell.formats.reading.values import as_strings, holds_byte, map_distinct

_TWITTER_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}  # &amp; last, or &amp;lt; would become <
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")


def plain_text(values: pa.Array, escaped: bool) -> pa.Array:
    """Text without padding, with one kind of line end and, if it was escaped, without entities."""

    def tidy(texts: pa.Array) -> pa.Array:
        texts = pc.replace_substring(texts, "\r\n", "\n")
        return pc.utf8_trim_whitespace(_unescape(texts)) if escaped else texts

    texts = pc.utf8_trim_whitespace(as_strings(values))
    return rewrite(texts, holds_byte(texts, b"&\r"), tidy)


def _unescape(texts: pa.Array) -> pa.Array:
    """Arrow replaces Twitter's three entities. Only the few texts with any other go through Python."""
    common = texts
    for entity, letter in _TWITTER_ENTITIES.items():
        common = pc.replace_substring(common, entity, letter)
    rare = pc.if_else(pc.match_substring_regex(common, _ENTITY.pattern), texts, None)
    return pc.coalesce(map_distinct(rare, lambda text: _ENTITY.sub(_letter, text), pa.string()), common)


def _letter(entity: re.Match[str]) -> str:
    # html.unescape alone would read the start of "&copyright;" or "&region;" as an entity.
    return html.unescape(entity[0]) if entity[0][1] == "#" else html5.get(entity[0][1:], entity[0])
