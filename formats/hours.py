"""Single times. Hours and seconds count from 1970, in UTC."""

from datetime import UTC, datetime


def hour_start(hour: int) -> datetime:
    return datetime.fromtimestamp(hour * 3600, UTC)


def hour_of(time: datetime) -> int:
    return int(time.timestamp()) // 3600


def iso(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
