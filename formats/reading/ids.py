"""Ids: those that a file gives, the times inside Twitter's, and those made from content."""

import hashlib

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import rewrite
from groundswell.formats.reading.values import as_strings, holds_byte, trimmed
from groundswell.formats.schema import TIME

_TWITTER_EPOCH_MILLIS = 1_288_834_974_657


def whole_numbers(values: pa.Array) -> pa.Array:
    """Names and ids as strings, without the ".0" that a pass through floating point leaves."""
    if pa.types.is_floating(values.type):
        exact = pc.and_(pc.less(pc.abs(values), 2.0**53), pc.equal(values, pc.floor(values)))
        integers = pc.if_else(exact, values, None).cast(pa.int64())
        values = pc.coalesce(as_strings(integers), as_strings(values))
    strings = trimmed(values)
    pointed = pc.ends_with(strings, ".0")
    return rewrite(strings, pointed, lambda few: pc.replace_substring_regex(few, r"^(\d+)\.0$", r"\1"))


def rounded_ids(ids: pa.Array) -> pa.Array:
    """Which ids a spreadsheet has cut to a few digits and an exponent."""
    rounded = holds_byte(ids, b"+.,")
    if not rounded.true_count:
        return rounded
    return pc.match_substring_regex(ids, r"^\d([.,]\d+[eE]\+?|[eE]\+)\d\d$").fill_null(False)


def content_ids(times: pa.Array, authors: pa.Array, texts: pa.Array) -> pa.Array:
    """Ids that depend on nothing but the posts. Stored results rely on this staying as it is."""
    parts = [as_strings(times.cast(pa.int64())), authors, texts]
    contents = pc.binary_join_element_wise(*parts, "\x1f", null_handling="replace").cast(pa.binary())
    digests = [hashlib.blake2b(content, digest_size=10).hexdigest() for content in contents.to_pylist()]
    return pc.binary_join_element_wise("h", pa.array(digests, pa.string()), "")


def snowflake_times(ids: pa.Array) -> pa.Array:
    """The time inside each Twitter id from November 2010 on; null for anything else."""
    numbers = pc.if_else(pc.match_substring_regex(ids, r"^[1-9]\d{14,18}$"), ids, None).cast(pa.uint64())
    millis = pc.shift_right(numbers, pa.scalar(22, pa.uint64())).cast(pa.int64())
    return pc.multiply(pc.add(millis, _TWITTER_EPOCH_MILLIS), 1000).cast(TIME)
