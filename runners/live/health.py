"""Alerts about the watch itself, so that a dead feed never looks like a quiet day."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from groundswell.formats.hours import iso
from groundswell.formats.store import Json


@dataclass(frozen=True)
class Limits:
    """Seconds without a post, seconds of lag, and bytes of free disk."""

    stale: float = 600
    lag: float = 600
    disk: float = 2e9


def span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def notice(kind: str, message: str, now: float, **more: object) -> Json:
    return {"kind": kind, "key": f"{kind}-{now:.3f}", "message": message, **more}


class Health:
    """Raises each problem once, and says when it is over.

    Attributes:
        problems: The message of each that stands.
    """

    def __init__(self, limits: Limits, source: str) -> None:
        self._limits, self._source = limits, source
        self._lags: deque[tuple[float, float]] = deque()
        self.problems: dict[str, str] = {}

    def check(self, now: float, last_arrival: float, lag: float, free_bytes: float) -> Iterator[Json]:
        limits, silence = self._limits, now - last_arrival
        stale = f"no post has come from {self._source} since {iso(last_arrival)}"
        yield from self._judge("stale", silence > limits.stale, silence <= limits.stale, stale, now)
        behind = f"the watch is {span(lag)} behind, and the lag is growing"
        is_growing = self._is_growing(now, lag)
        yield from self._judge("lag", lag > limits.lag and is_growing, lag < limits.lag / 2, behind, now)
        low = f"the result's disk has only {free_bytes / 1e9:.2f} GB free"
        yield from self._judge("disk", free_bytes < limits.disk, free_bytes > 1.25 * limits.disk, low, now)

    def _is_growing(self, now: float, lag: float) -> bool:
        """A feed that is catching up lags too, but less and less."""
        window = self._limits.lag / 5
        self._lags.append((now, lag))
        while len(self._lags) > 1 and self._lags[1][0] <= now - window:
            self._lags.popleft()
        then, earlier = self._lags[0]
        return then <= now - window and lag > earlier

    def _judge(self, kind: str, is_bad: bool, is_good: bool, message: str, now: float) -> Iterator[Json]:
        if is_bad and kind not in self.problems:
            self.problems[kind] = message
            yield notice(kind, message, now)
        elif is_good and kind in self.problems:
            over = f"it is no longer so that {self.problems.pop(kind)}"
            yield notice("recovered", over, now, problem=kind) | {"key": f"{kind}-over-{now:.3f}"}
