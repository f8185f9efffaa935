"""From the fields of any format to posts, with every record accounted for."""

import os.path
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import rewrite
from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import values
from groundswell.formats.reading.date_order import date_order
from groundswell.formats.reading.ids import content_ids, rounded_ids, snowflake_times, whole_numbers
from groundswell.formats.reading.layout import KEPT, Columns, Layout, Note, Parsed, Rows, Skip
from groundswell.formats.reading.options import MAX_TEXT_BYTES, ReadOptions
from groundswell.formats.reading.texts import plain_text
from groundswell.formats.reading.times import Times, read_times

Normalised: TypeAlias = pa.Table | Skip | Note | Layout


def normalise(
    parsed: Iterable[Parsed], source: str, folder: str, options: ReadOptions
) -> Iterator[Normalised]:
    """Turns one file's rows into posts. Relative image paths start from `folder`."""
    day_first = options.day_first
    orders: dict[bool, str] = {}
    waiting: list[Rows] = []  # until a date shows whether the day or the month comes first
    example = None
    for item in parsed:
        if not isinstance(item, Rows):
            yield item
            continue
        yield item.layout
        waiting.append(item)
        if options.day_first is None and options.need_time:
            order = date_order(item.columns.get("created_at"))
            orders |= {
                first: date for first, date in [(True, order.day_first), (False, order.month_first)] if date
            }
            if len(orders) == 2:
                raise _ask_for_order(source, f"it has both {orders[True]!r} and {orders[False]!r}")
            day_first = next(iter(orders), None)
            example = example or order.ambiguous
        if day_first is not None or example is None:
            while waiting:
                yield from _posts(waiting.pop(0), source, folder, options, day_first)
    if waiting:
        raise _ask_for_order(source, f"{example!r} and all its other dates can be read both ways")


def _ask_for_order(source: str, why: str) -> GroundswellError:
    return GroundswellError(
        f"{source}: cannot tell whether the day or the month comes first: {why}."
        " Give --day-first or --month-first"
    )


def _posts(
    rows: Rows, source: str, folder: str, options: ReadOptions, day_first: bool | None
) -> Iterator[Normalised]:
    found, count = rows.columns, len(rows.position)
    nothing = pa.nulls(count, pa.string())

    def field(name: str) -> pa.Array:
        return found.get(name, nothing)

    original = _original(found, nothing)
    text = plain_text(pc.coalesce(original, values.as_strings(found["text"])), rows.layout.escaped)
    author = whole_numbers(field("author"))
    ids = whole_numbers(field("id"))
    rounded = rounded_ids(ids)
    if rounded.true_count:
        ids = pc.if_else(rounded, None, ids)
        yield Note(
            "Some ids had lost digits, as in 1.29403E+18. Those posts have ids made from their content."
        )

    times = _stated_times(found, count, options, day_first)
    instants = times.instants
    if rows.layout.snowflakes and instants.null_count:
        instants = pc.coalesce(instants, snowflake_times(ids))
        if options.need_time and instants.null_count < times.instants.null_count:
            yield Note("Some posts state no time. It was taken from their Twitter ids.")
    if options.need_time and _only_dates(instants):
        yield Note("Some files give dates but no time of day. Their posts all count as made at midnight.")

    if ids.null_count:
        absent = ids.is_null()
        made = content_ids(instants.filter(absent), author.filter(absent), text.filter(absent))
        ids = pc.replace_with_mask(ids, absent, made)

    posts = {
        "id": ids,
        "created_at": instants,
        "author": author,
        "text": text.fill_null(""),
        "language": values.languages(field("language")),
        "is_repost": pc.if_else(original.is_valid(), True, _mark(field("is_repost"), found.get("repost_of"))),
        "is_reply": _mark(field("is_reply"), found.get("reply_to")),
        "has_mention": _mark(nothing, found.get("mention")),
        "is_sensitive": values.flags(field("is_sensitive")),
        "url": values.trimmed(field("url")),
        "image": _images(field("image"), folder),
        "source": pa.repeat(pa.scalar(source), count),
        "position": rows.position,
        **{name: _kept(field(KEPT + name)) for name in options.kept_names},
    }
    yield from _usable(pa.table(posts, schema=options.schema), text, times.reasons, rows, options)


def _usable(
    posts: pa.Table, text: pa.Array, time_faults: pa.Array, rows: Rows, options: ReadOptions
) -> Iterator[Normalised]:
    """Skips each faulty post for its first fault, and yields the rest. `text` is null where it was absent."""
    size = pc.binary_length(text)
    empty = size.is_null() if rows.layout.native else pc.equal(size.fill_null(0), 0)
    faults = [
        (
            "filtered",
            "the post is not public",
            _hidden(rows.columns.get("visibility", pa.nulls(len(posts))), options),
        ),
        ("rejected", "the text is missing", pc.and_(empty, posts["image"].is_null())),
        (
            "rejected",
            f"the text is longer than {MAX_TEXT_BYTES // 1024} KiB",
            pc.greater(size, MAX_TEXT_BYTES),
        ),
        ("rejected", None, pc.and_(posts["created_at"].is_null(), options.need_time)),
    ]
    usable = np.ones(len(posts), bool)
    for outcome, reason, fault in faults:
        for index in np.flatnonzero(usable & fault.fill_null(False).to_numpy(zero_copy_only=False)).tolist():
            usable[index] = False
            why = reason or time_faults[index].as_py()
            yield Skip(outcome, why, rows.position[index].as_py(), rows.record(index))
    yield posts if usable.all() else posts.filter(usable)


def _only_dates(instants: pa.Array) -> bool:
    first = instants[:1000]
    return len(first) > 20 and bool(pc.all(pc.equal(pc.floor_temporal(first, unit="day"), first)).as_py())


def _original(found: Columns, nothing: pa.Array) -> pa.Array:
    """A retweet spelled again from its original, since its own text is cut to length."""
    original = values.as_strings(found.get("original_text", nothing))
    if original.null_count == len(original):
        return original
    name = values.trimmed(found.get("original_author", nothing))
    unnamed = pc.and_(name.is_null(), original.is_valid())
    if unnamed.true_count:
        lead = pc.extract_regex(values.as_strings(found["text"]), r"^RT @(?P<name>\w+):")
        name = pc.coalesce(name, pc.struct_field(lead, "name"))
    return pc.if_else(
        pc.equal(original, ""), None, pc.binary_join_element_wise("RT @", name, ": ", original, "")
    )


def _stated_times(found: Columns, count: int, options: ReadOptions, day_first: bool | None) -> Times:
    stated = found.get("created_at", pa.nulls(count, pa.string()))
    if "clock" in found:
        stated = _with_clock(values.trimmed(stated), values.trimmed(found["clock"]))
    return read_times(stated, options.timezone, day_first)


def _with_clock(stated: pa.Array, clock: pa.Array) -> pa.Array:
    """Completes a `date` column from a `time` column, unless either holds a whole time already."""
    # A date that passed through pandas or a spreadsheet has gained a midnight.
    date = pc.replace_substring_regex(stated, r"[T ]0?0:00(:00(\.0+)?)?$", "")
    cases = pc.make_struct(
        pc.match_substring_regex(date, r":|^\d{9}"),
        pc.match_substring_regex(clock, r"^\d\d?:\d\d"),
        pc.match_substring_regex(clock, r":|^\d{9}"),
        pc.match_substring(stated, ":"),
    )
    return pc.case_when(cases, stated, pc.binary_join_element_wise(date, clock, " "), clock, stated)


def _mark(flag: pa.Array, reference: pa.Array | None) -> pa.Array:
    stated = values.flags(flag)
    return stated if reference is None else pc.coalesce(stated, values.is_given(reference))


def _hidden(visibility: pa.Array, options: ReadOptions) -> pa.Array:
    level = pc.ascii_lower(values.trimmed(visibility))
    return pc.and_(pc.not_equal(level, "public"), not options.include_non_public)


def _kept(column: pa.Array) -> pa.Array:
    """CSV cannot tell an empty string from null, so no format does."""
    strings = values.as_strings(column)
    return pc.if_else(pc.equal(strings, ""), None, strings)


def _images(column: pa.Array, folder: str) -> pa.Array:
    """Absolute paths and URLs. A picture that is stored in the table becomes a data URL."""
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        pictures = column.to_pylist()
        return pa.array([b"data:;base64," + b64encode(p) if p else None for p in pictures], pa.string())
    images = values.trimmed(column)
    if images.null_count == len(images):
        return images
    relative = pc.invert(pc.match_substring_regex(images, r"^([/\\]|[A-Za-z][A-Za-z0-9+.-]*:)"))
    start = os.path.join(folder, "")  # noqa: PTH118 (the folder may be a URL)
    return rewrite(images, relative, lambda few: pc.binary_join_element_wise(start, few, ""))
