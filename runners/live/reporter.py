"""All that a `watch` tells the outside: alerts of events and of its own trouble, and its status file."""

import math
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from groundswell.formats.hours import iso
from groundswell.formats.store import Json, Stored
from groundswell.runners.live.alerts import Announcer
from groundswell.runners.live.health import Health, notice, span
from groundswell.runners.live.journal import Journal
from groundswell.runners.live.options import Live
from groundswell.runners.live.outbox import print_alerts, raise_alerts
from groundswell.runners.live.receiver import Receiver
from groundswell.runners.live.status import write_status

NEWS_SECONDS = 900  # for which an event is news, after a catch-up or in a feed that is the present
OLDEST_NEWS_SECONDS = 7200  # in any feed, behind its newest posts
SHORTEST_GAP_SECONDS = 60  # that is worth an alert


class Reporter:
    """Alerts wait in the journal until `publish` prints them."""

    def __init__(self, receiver: Receiver, journal: Journal, out: Path, live: Live) -> None:
        self._receiver, self._journal, self._out, self._live = receiver, journal, out, live
        self._announcer = Announcer(live.conditions, journal.recall("announcer"))
        self._health = Health(live.limits, receiver.source)
        self._started = time.time()
        self._gaps_told = 0

    def announce_step(self, candidates: pa.Table | None, merges: pa.Table | None) -> None:
        """Belongs in the transaction that stores the step."""
        self._announce(self._announcer.consider_step(candidates, merges, self._news_since()))

    def announce_closed(self, until_hour: int) -> None:
        alerts = list(self._announcer.consider_closed(Stored(self._out), until_hour, self._news_since()))
        with self._journal.transaction():
            self._announce(alerts)

    def warn(self, kind: str, message: str, moment: float) -> None:
        """Raises one alert for a kind and a moment, however often it is called."""
        self._raise([notice(kind, message, moment)])

    def check_health(self, lag: float) -> None:
        last_arrival = self._receiver.last_arrival or self._started
        self._raise(self._health.check(time.time(), last_arrival, lag, shutil.disk_usage(self._out).free))

    def publish(self, state: str, lag: float, ranked_until: int) -> None:
        receiver = self._receiver
        for start, end, reason in receiver.gaps[self._gaps_told :]:
            self._gaps_told += 1
            if end - start >= SHORTEST_GAP_SECONDS:
                self.warn("gap", f"{span(end - start)} from {iso(start)} are missing: {reason}", start)
        print_alerts(self._journal)
        times = {
            "updated_at": time.time(),
            "newest_post": receiver.clock.newest,
            "last_arrival": receiver.last_arrival,
            "ranked_until": ranked_until,
        }
        status = {
            "source": receiver.source,
            "state": state,
            **{name: iso(seconds) if seconds else None for name, seconds in times.items()},
            "posts_received": receiver.posts,
            "lag_seconds": round(lag, 1),
            "every_seconds": self._live.every,
            "problems": [{"kind": kind, "message": text} for kind, text in self._health.problems.items()],
            "gaps": self._gaps_told,
        }
        write_status(self._out, status)

    def _news_since(self) -> float:
        """The stream's time before which a ranking is catch-up."""
        receiver = self._receiver
        if receiver.caught_up_at is None or receiver.clock.time is None:
            return math.inf
        present = time.time() if receiver.tells_time else receiver.caught_up_at
        return max(present - NEWS_SECONDS, receiver.clock.time - OLDEST_NEWS_SECONDS) - self._live.lateness

    def _announce(self, alerts: Iterable[Json]) -> None:
        self._raise(alerts)
        self._journal.remember("announcer", self._announcer.save())

    def _raise(self, alerts: Iterable[Json]) -> None:
        raise_alerts(self._journal, alerts, is_due=bool(self._live.webhook))
