"""Mastodon's HTML as plain text."""

import html

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.reading.layout import Columns
from groundswell.formats.reading.values import as_strings, flags, map_distinct, trimmed

# Servers send sanitised HTML, in which every < opens a tag. Inline tags must leave no gap: a hashtag is
# "#<span>name</span>", and a link is split over three spans.
_MARKUP = [
    (r"(?i)</p>\s*<p\b[^>]*>", "\n\n"),
    (r"(?i)<br\b[^>]*>|</(p|li|blockquote|pre|div|h[1-6])>", "\n"),
    (r"<[^>]*>", ""),
]


def finish_status(columns: Columns) -> Columns:
    """Strips the markup, and counts a content warning as a mark of sensitivity."""
    text = as_strings(columns["text"])
    for pattern, replacement in _MARKUP:
        text = pc.replace_substring_regex(text, pattern, replacement)
    sensitive = pc.or_kleene(flags(columns["is_sensitive"]), trimmed(columns["warning"]).is_valid())
    return {"text": map_distinct(text, html.unescape, pa.string()), "is_sensitive": sensitive}
