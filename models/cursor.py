"""How far a stream's partitions have been read, and which hours that allows to close."""

import statistics
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.formats.schema import HOUR_MICROS, counted
from groundswell.models.stage import Outputs

HOUR = 3600
VOTERS = 9  # posts whose median time is a partition's clock, so that a few wrong dates cannot move it
OVER_THE_LIMIT = "past the limit of posts in an hour"


@dataclass(frozen=True)
class Limits:
    """When a stream stops waiting.

    Attributes:
        lateness: Seconds by which a post may trail the others in its partition.
        idle: Seconds after which an exhausted partition no longer holds an hour open.
        max_hour: Posts after which an hour takes no more. A worker holds a whole hour in memory.
    """

    lateness: float = 300
    idle: float = 60
    max_hour: int = 1_000_000


@dataclass
class Partition:
    """The next offset to read, the wall time of the last message, and the times of the latest posts."""

    offset: int
    heard: float = 0
    times: list[float] = field(default_factory=list)
    clock: float | None = None

    def observe(self, times: Array, arrivals: Array) -> None:
        """Takes posts' times in seconds, in the partition's order. None counts as later than its arrival."""
        self.times = [*self.times, *np.minimum(times, arrivals)[-VOTERS:].tolist()][-VOTERS:]
        if len(self.times) > VOTERS // 2:
            self.clock = max(self.clock or 0, statistics.median_low(self.times))


@dataclass(frozen=True)
class Decision:
    """From these offsets on, hours up to `closed` are late and those in `full` take no more posts.

    These are the only choices that depend on timing. They are recorded, so that a replay repeats them.
    """

    offsets: dict[int, int]
    closed: int | None
    full: list[int]


@dataclass
class Cursor:
    """A reader's whole state.

    Attributes:
        decisions: How many have been taken.
        closings: The last few hours that a decision closed, in order.
        admitted: Posts in each open hour.
    """

    partitions: dict[int, Partition]
    decisions: int = 0
    closings: list[int] = field(default_factory=list)
    full: list[int] = field(default_factory=list)
    admitted: dict[int, int] = field(default_factory=dict)

    @property
    def closed(self) -> int | None:
        return self.closings[-1] if self.closings else None

    @property
    def offsets(self) -> dict[int, int]:
        return {number: partition.offset for number, partition in self.partitions.items()}

    def admit(self, posts: pa.Table) -> Outputs:
        """Yields "posts" of open hours, and sets the others aside as "late" or counts them as filtered."""
        hours = posts["created_at"].cast(pa.int64()).to_numpy() // HOUR_MICROS
        is_late = np.zeros(len(posts), bool) if self.closed is None else hours <= self.closed
        is_over = np.isin(hours, self.full)
        is_admitted = ~is_late & ~is_over
        for hour, count in zip(
            *(a.tolist() for a in np.unique(hours[is_admitted], return_counts=True)), strict=True
        ):
            self.admitted[hour] = self.admitted.get(hour, 0) + count
        if is_late.any():
            yield "late", posts.filter(is_late)
            yield "counts", counted("late", int(is_late.sum()))
        if is_over.any():
            yield "counts", counted("filtered", int(is_over.sum()), OVER_THE_LIMIT)
        if is_admitted.any():
            yield "posts", posts if is_admitted.all() else posts.filter(is_admitted)

    def clock(self, idle: Collection[int]) -> float | None:
        """The time that every busy partition has reached. When all are idle, the latest that one has."""
        busy = [partition.clock for number, partition in self.partitions.items() if number not in idle]
        if busy:
            return None if None in busy else min(clock for clock in busy if clock is not None)
        return max((p.clock for p in self.partitions.values() if p.clock is not None), default=None)

    def ahead(self, idle: Collection[int]) -> set[int]:
        """Partitions that are over an hour past the clock. Reading them would only pile up posts."""
        limit = (self.clock(idle) or 0) + HOUR
        return {number for number, partition in self.partitions.items() if (partition.clock or 0) > limit}

    def decide(self, idle: Collection[int], limits: Limits) -> Decision | None:
        """What has changed, if anything."""
        closed, clock = self.closed, self.clock(idle)
        if clock is not None:
            closed = max(closed or 0, int((clock - limits.lateness) // HOUR) - 1)
        full = sorted(
            h for h, count in self.admitted.items() if count >= limits.max_hour and h > (closed or 0)
        )
        return None if (closed, full) == (self.closed, self.full) else Decision(self.offsets, closed, full)

    def follow(self, decision: Decision, remember: int) -> None:
        self.decisions += 1
        self.full = decision.full
        if (closed := decision.closed) is not None and closed != self.closed:
            self.closings = [*self.closings, closed][-remember:]
            self.admitted = {hour: count for hour, count in self.admitted.items() if hour > closed}
