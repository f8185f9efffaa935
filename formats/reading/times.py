"""Columns of times. The common spellings are read by Arrow, the others once for each distinct value."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.reading.spelled_times import UNREADABLE, parse_time
from groundswell.formats.reading.values import trimmed
from groundswell.formats.schema import TIME

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST, _LATEST = 315_532_800, 4_102_444_800  # 1980 and 2100, in seconds
_SPREADSHEET_EPOCH_DAYS = 25_569
_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_TWITTER = rf"^\w{{3}} ({'|'.join(_MONTHS)}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{{4}}) (\d{{4}})$"


@dataclass(frozen=True)
class Times:
    """Instants, with a reason wherever the instant is null."""

    instants: pa.Array
    reasons: pa.Array


def read_times(values: pa.Array, zone: str, day_first: bool | None) -> Times:
    kind = values.type
    reasons = pa.nulls(len(values), pa.string())
    if pa.types.is_timestamp(kind) and (kind.tz or zone == "UTC"):
        instants = values.cast(TIME, safe=False)
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
        instants = _from_numbers(values, zone)
    else:
        values = trimmed(values)
        instants = _from_common_spellings(values, zone)
        if instants.null_count > values.null_count:
            rest = pc.if_else(instants.is_null(), values, None)
            others, reasons = _from_other_spellings(rest, zone, day_first)
            instants = pc.coalesce(instants, others)
    micros = instants.cast(pa.int64())
    tomorrow = int(time.time()) + 86_400  # a day allows for a wrong zone
    plausible = pc.and_(pc.greater_equal(micros, _EARLIEST * 10**6), pc.less(micros, tomorrow * 10**6))
    if plausible.true_count == len(values):
        return Times(instants, reasons)
    reasons = pc.coalesce(
        pc.if_else(values.is_null(), "the time is missing", None),
        reasons,
        pc.if_else(plausible, None, "the time is before 1980 or in the future"),
        pc.if_else(instants.is_null(), UNREADABLE, None),
    )
    return Times(pc.if_else(plausible, instants, None), reasons)


def _from_common_spellings(strings: pa.Array, zone: str) -> pa.Array:
    readers = [
        (_ISO + r"(Z|[+-]\d\d(:?\d\d)?)$", _from_iso),
        (_TWITTER, _from_twitter),
        (_ISO + "$", lambda few: _in_zone(few.cast(pa.timestamp("ns")), zone)),
        (r"^\d{1,19}$", lambda few: _from_numbers(few.cast(pa.int64()), zone)),
        (r"^\d{1,16}\.\d+$", lambda few: _from_numbers(few.cast(pa.float64()), zone)),
    ]
    # A column nearly always has one spelling, so that of its first value is tried first.
    first = strings[0].as_py() if len(strings) else None
    readers.sort(key=lambda pair: not re.match(pair[0], first or ""))
    instants = pa.nulls(len(strings), TIME)
    for pattern, reader in readers:
        if instants.null_count == strings.null_count:
            break
        matches = pc.match_substring_regex(strings, pattern).fill_null(False)
        if matches.true_count:
            try:
                instants = pc.replace_with_mask(instants, matches, reader(strings.filter(matches)))
            except pa.ArrowInvalid:  # one impossible date fails them all, so they are read singly
                continue
    return instants


def _from_iso(strings: pa.Array) -> pa.Array:
    return strings.cast(pa.timestamp("ns", "UTC")).cast(TIME, safe=False)


def _from_twitter(strings: pa.Array) -> pa.Array:
    octets = strings.view(pa.binary())  # all ASCII, and bytes are sliced much faster than letters

    def part(start: int, stop: int) -> pa.Array:
        return pc.binary_slice(octets, start, stop).view(pa.string())

    numbers = pa.array([f"-{month:02}-" for month in range(1, 13)])
    month = numbers.take(pc.index_in(part(4, 7), pa.array(_MONTHS)))
    return _from_iso(pc.binary_join_element_wise(part(26, 30), month, part(8, 19), part(20, 25), ""))


def _in_zone(local: pa.Array, zone: str) -> pa.Array:
    """Null where the clocks change and the time names no instant, or two."""
    if zone == "UTC":
        return local.cast(TIME, safe=False)
    first, last = (
        pc.assume_timezone(local, zone, ambiguous=side, nonexistent=side) for side in ("earliest", "latest")
    )
    return pc.if_else(pc.equal(first, last), first, None).cast(TIME, safe=False)


def _from_numbers(numbers: pa.Array, zone: str) -> pa.Array:
    """Seconds to nanoseconds since 1970, or a spreadsheet's days. Their ranges do not overlap."""
    size = numbers.cast(pa.float64(), safe=False).fill_null(0).to_numpy()
    exact = numbers.fill_null(0).to_numpy()
    micros = np.zeros(len(size), np.int64)
    for per_second in (1, 10**3, 10**6, 10**9):
        fits = (size >= _EARLIEST * per_second) & (size < _LATEST * per_second)
        scaled = exact[fits] // 1000 if per_second == 10**9 else np.round(size[fits] * (10**6 // per_second))
        micros[fits] = scaled
    instants = pa.array(micros, TIME, mask=micros == 0)
    days = size - _SPREADSHEET_EPOCH_DAYS
    serial = (days >= _EARLIEST / 86_400) & (days < _LATEST / 86_400)
    if serial.any():
        seconds = np.round(np.where(serial, days, 0) * 86_400).astype(np.int64)
        return pc.coalesce(instants, _in_zone(pa.array(seconds, pa.timestamp("s"), mask=~serial), zone))
    return instants


def _from_other_spellings(strings: pa.Array, zone: str, day_first: bool | None) -> tuple[pa.Array, pa.Array]:
    encoded = strings.dictionary_encode()
    micros: list[int | None] = [None] * len(encoded.dictionary)
    reasons: list[str | None] = [None] * len(micros)
    home = ZoneInfo(zone)
    for index, spelled in enumerate(encoded.dictionary.to_pylist()):
        try:
            micros[index] = (parse_time(spelled, home, day_first) - _EPOCH) // timedelta(microseconds=1)
        except ValueError as error:
            reasons[index] = str(error)
        except OverflowError:
            reasons[index] = UNREADABLE
    return pa.array(micros, TIME).take(encoded.indices), pa.array(reasons, pa.string()).take(encoded.indices)
