"""A format's mapping onto the post schema, and what a parser hands on."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading.values import as_strings

Columns = dict[str, pa.Array]
KEPT = "keep "  # the prefix of a kept column among the fields
TWEET_URL = {"url": "https://twitter.com/i/web/status/{id}"}
FENCE = rb"(?:```+|~~~+)[ \w]*"  # the line above or below a Markdown code block
CUT = "the record is cut short"
NOT_UTF8 = "the record is not UTF-8 text (name the file's encoding with --encoding)"


class NotPosts(GroundswellError):
    """A whole file holds something other than posts."""

    @property
    def reason(self) -> str:
        """The message without the particulars after its semicolon, so that like faults count as one."""
        return str(self).partition(";")[0]


@dataclass(frozen=True)
class Layout:
    """Where a format holds each field of a post.

    Besides POST's own columns there are `repost_of` and `reply_to`, where any value is the mark;
    `original_text` and `original_author` of a retweet; `clock`, a time of day that completes a date; and
    `visibility`.

    Attributes:
        name: The format, as users know it.
        fields: For each field, the columns or dotted JSON paths to try, best first.
        derived: Fields that are spelled from others, as templates.
        finish: Undoes what is peculiar to the format's writer.
        escaped: The text spells &, < and > as HTML entities.
        native: The platform vouches that each record is a post, even one with no text.
        snowflakes: The ids are Twitter's, which hold the time.
    """

    name: str
    fields: Mapping[str, Sequence[str]]
    derived: Mapping[str, str] = field(default_factory=dict)
    finish: Callable[[Columns], Columns] | None = None
    escaped: bool = True
    native: bool = False
    snowflakes: bool = False

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for paths in self.fields.values() for path in paths))

    def overridden(self, columns: Mapping[str, str], keep: Mapping[str, str]) -> "Layout":
        """This layout with the user's own choice of columns, and the columns to keep."""
        chosen = {name: (path,) for name, path in columns.items()}
        kept = {KEPT + name: (path,) for name, path in keep.items()}
        derived = {name: template for name, template in self.derived.items() if name not in columns}
        return replace(self, fields={**self.fields, **chosen, **kept}, derived=derived)

    def extract(self, column: Callable[[str], pa.Array]) -> Columns:
        """Each field's values, given a way to fetch a column."""
        found = {name: _first_given(map(column, paths)) for name, paths in self.fields.items()}
        for name, template in self.derived.items():
            parts = re.split(r"[{}]", template)
            parts[1::2] = [as_strings(found[part]) for part in parts[1::2]]
            found[name] = pc.binary_join_element_wise(*parts, "")
        return found | self.finish(found) if self.finish else found


def _first_given(choices: Iterator[pa.Array]) -> pa.Array:
    """Each record's first value that is neither null nor empty. Later choices are fetched only if needed."""
    best = next(choices)
    while best.null_count or (
        best.type in (pa.string(), pa.large_string()) and pc.min(pc.binary_length(best)).as_py() == 0
    ):
        choice = next(choices, None)
        if choice is None:
            break
        if best.null_count == len(best):
            best = choice
        elif choice.null_count < len(choice):
            best, choice = as_strings(best), as_strings(choice)
            wanting = pc.and_(pc.equal(pc.binary_length(best), 0).fill_null(True), choice.is_valid())
            best = pc.if_else(wanting, choice, best) if wanting.true_count else best
    return best


@dataclass(frozen=True)
class Rows:
    """A batch of records whose fields are found but not yet checked.

    Attributes:
        position: Each record's line or row number, from 1.
        record: The record at an index as it stood in the file, for `rejected`.
    """

    layout: Layout
    columns: Columns
    position: pa.Array
    record: Callable[[int], str | bytes]


class Skip(NamedTuple):
    """A record that is not a post to use: one of the outcomes notices, filtered and rejected."""

    outcome: str
    reason: str
    position: int = 0
    record: str | bytes = ""


class Note(NamedTuple):
    """Something that the user should know about how the input was read."""

    text: str


Parsed = Rows | Skip | Note
