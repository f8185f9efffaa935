"""What a user can set about a backfill."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from groundswell.formats.errors import GroundswellError

SLICE_POSTS = 200_000
WARM_UP = timedelta(days=7)  # as far back as a term's expected volume looks
_STEPS = [timedelta(minutes=minutes) for minutes in range(1, 61) if 60 % minutes == 0]
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

Time = str | date | datetime
Duration = str | timedelta


@dataclass(frozen=True)
class Backfill:
    """How a run goes through its input. `of` makes one from values as users write them.

    Attributes:
        since: The first hour to report.
        until: Posts from this time on are left out.
        warm_up: Posts this long before `since` build history, but are not reported.
        retain: Posts are deleted from the result once their day is this much older than its last hour.
        scratch: Where to stage the input. By default, in the result's folder.
        slice_posts: How many posts the graph takes at a time. An hour is never divided.
        every: Also rank each hour this often before its end, into the table "provisional".
    """

    since: datetime | None = None
    until: datetime | None = None
    warm_up: timedelta = WARM_UP
    retain: timedelta | None = None
    scratch: Path | None = None
    slice_posts: int = SLICE_POSTS
    every: timedelta | None = None

    def __post_init__(self) -> None:
        if self.since and self.since.timestamp() % 3600:
            raise GroundswellError(f"--since must be a whole hour in UTC, not {self.since:%H:%M:%S}")
        if self.since and self.until and self.until <= self.since:
            raise GroundswellError("--until must be later than --since")
        if self.slice_posts < 1:
            raise GroundswellError(f"--slice-posts must be at least 1, not {self.slice_posts}")
        if self.every is not None and self.every not in _STEPS:
            raise GroundswellError(f"--every must be whole minutes that divide an hour, not {self.every}")

    @classmethod
    def of(
        cls,
        since: Time | None = None,
        until: Time | None = None,
        warm_up: Duration | None = None,
        retain: Duration | None = None,
        scratch: str | os.PathLike[str] | None = None,
        slice_posts: int | None = None,
        every: Duration | None = None,
    ) -> "Backfill":
        if warm_up is not None and since is None:
            raise GroundswellError("--warm-up is the time before --since, which was not given")
        return cls(
            None if since is None else parse_time(since),
            None if until is None else parse_time(until),
            WARM_UP if warm_up is None else parse_duration(warm_up),
            None if retain is None else parse_duration(retain),
            None if scratch is None else Path(scratch).expanduser(),
            SLICE_POSTS if slice_posts is None else slice_posts,
            None if every is None else parse_duration(every),
        )


def parse_time(given: Time) -> datetime:
    """A date or time, in UTC unless it says otherwise."""
    try:
        time = datetime.fromisoformat(str(given).strip().upper())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise GroundswellError(f"{given!r} is not a time such as 2024-03-01 or 2024-03-01T18:00") from None


def parse_duration(given: Duration) -> timedelta:
    if isinstance(given, timedelta) and given >= timedelta():
        return given
    text = str(given).strip().lower()
    if text == "0":
        return timedelta()
    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?(m|min(?:ute)?s?|h|hours?|d|days?|w|weeks?)", text)
    if not found:
        raise GroundswellError(f"{given!r} is not a length of time such as 90m, 36h, 7d or 4w")
    return timedelta(**{_UNITS[found[2][0]]: float(found[1])})
