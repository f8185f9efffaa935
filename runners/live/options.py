"""What a user can set about a watch."""

from dataclasses import dataclass, field
from datetime import timedelta

from groundswell.runners.live.alerts import Conditions
from groundswell.runners.live.health import Limits


@dataclass(frozen=True)
class Live:
    """Spans are in seconds.

    Attributes:
        every: The length of a step. None gives no provisional rankings.
        lateness: How long after its end an hour waits for its last posts.
        max_hour: The posts on which an hour closes. The graph needs about 4 GB for each million.
    """

    every: int | None = None
    lateness: float = 60
    max_hour: int = 1_000_000
    retain: timedelta | None = None
    overwrite: bool = False
    conditions: Conditions = field(default_factory=Conditions)
    limits: Limits = field(default_factory=Limits)
    webhook: str | None = field(default=None, repr=False)
