"""What every source delivers. Times are seconds since 1970."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple, Protocol

from groundswell.formats.reading.accounts import Named
from groundswell.runners.live.notices import Deletion

BATCH_SECONDS = 0.5
BATCH_RECORDS = 20_000


class Gap(NamedTuple):
    """A stretch of the stream that was missed for good."""

    start: float
    end: float
    reason: str


@dataclass(frozen=True)
class Batch:
    """What arrived in a moment.

    Attributes:
        records: JSON messages, as `read_records` takes them.
        tables: What the source had to parse itself, as `read` yields it.
        deletions: The delete notices among `tables`. Those in `records` are left to `notices.deletions`.
        cursor: JSON from which to continue once this batch is safe. None leaves the last one standing.
        until: The time up to which the source has delivered everything, if it can tell.
        is_behind: More is waiting, and it may be older than this.
    """

    records: Sequence[bytes] = ()
    tables: Sequence[Named] = ()
    deletions: Sequence[Deletion] = ()
    gaps: Sequence[Gap] = ()
    cursor: Any = None
    until: float | None = None
    is_behind: bool = False


class Feed(Protocol):
    """A source. Its `name` holds no secret, and feeds of one `kind` understand each other's cursors."""

    name: str
    kind: str

    def batches(self, cursor: Any, stop: Event) -> Iterator[Batch]:
        """At least one batch a second, empty while idle, until `stop` is set or the source ends."""
