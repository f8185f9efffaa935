"""Local days, and how many posts carried each hashtag on each of them."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.models.stage import runs
from groundswell.models.text.vocabulary import fold_all

EPOCH = date(1970, 1, 1)  # days are counted from here, on the local calendar
ALL_POSTS = ""  # stands in the `hashtag` column for a day's volume, tagged or not
DAY_COUNTS = pa.schema([("day", pa.int32()), ("hashtag", pa.string()), ("posts", pa.int64())])


def check_time_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise GroundswellError(
            f"unknown time zone {name!r}: give an IANA name, such as UTC or America/New_York"
        ) from error


def to_date(day: int) -> date:
    return EPOCH + timedelta(days=int(day))


def to_day(when: date) -> int:
    return (when - EPOCH).days


def local_days(times: pa.ChunkedArray, time_zone: str) -> Array:
    local = pc.local_timestamp(times.cast(pa.timestamp("us", time_zone)))
    return np.asarray(local.cast(pa.date32()).cast(pa.int32()))


def closing_hour(day: int, time_zone: str) -> int:
    """The UTC hour in which a local day ends."""
    midnight = datetime.combine(to_date(day + 1), time(), ZoneInfo(time_zone))
    return (int(midnight.timestamp()) - 1) // 3600


def with_closing_hours(counts: pa.Table, time_zone: str) -> pa.Table:
    days, places = np.unique(counts["day"].to_numpy(), return_inverse=True)
    hours = np.array([closing_hour(day, time_zone) for day in days.tolist()], np.int64)
    return counts.append_column("hour", pa.array(hours[places]))


def uses(posts: pa.Table) -> pa.Table:
    """Each post's `row` with each of its distinct folded hashtags, and the first `spelling` it gave."""
    lists = posts["hashtags"].combine_chunks()
    rows = pc.list_parent_indices(lists).to_numpy()
    spellings = lists.flatten().dictionary_encode()
    folded = fold_all(spellings.dictionary).dictionary_encode().take(spellings.indices)
    _, first = np.unique(rows * len(folded.dictionary) + folded.indices.to_numpy(), return_index=True)
    return pa.table({"row": rows[first], "hashtag": folded.take(first), "spelling": spellings.take(first)})


def count_days(posts: pa.Table, time_zone: str) -> pa.Table:
    """DAY_COUNTS, in order of day. A post counts once for a tag, however often it repeats it."""
    used = uses(posts)
    tags = used["hashtag"].combine_chunks()
    names = pa.concat_arrays([pa.array([ALL_POSTS]), tags.dictionary.cast(pa.string())])
    day_starts = local_days(posts["created_at"], time_zone).astype(np.int64) * len(names)
    tagged = day_starts[used["row"].to_numpy()] + 1 + tags.indices.to_numpy()
    cells, counts = np.unique(np.concatenate([day_starts, tagged]), return_counts=True)
    days, codes = np.divmod(cells, len(names))
    return pa.table([days.astype(np.int32), names.take(codes), counts], schema=DAY_COUNTS)


def add_counts(tables: Iterable[pa.Table]) -> pa.Table:
    """Sums DAY_COUNTS tables into one row for each day and tag."""
    sums = pa.concat_tables(tables).group_by(["day", "hashtag"], use_threads=False)
    sums = sums.aggregate([("posts", "sum")])
    return pa.table([sums["day"], sums["hashtag"], sums["posts_sum"]], schema=DAY_COUNTS)


def split_days(counts: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    """Each day with its rows, in order."""
    counts = counts.sort_by("day")
    days = counts["day"].to_numpy()
    for start, stop in pairwise(runs(days)):
        yield int(days[start]), counts[start:stop]
