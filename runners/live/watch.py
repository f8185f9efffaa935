"""`watch`: the loop that keeps time.

A `Receiver` thread puts the feed into the journal. This loop ranks each step as the stream's clock passes
it, has the `Committer` process close hours and erase deleted posts, and has the `Reporter` raise alerts.
Only the journal and the result last, and each changes atomically, so all may be killed at any moment.
"""

import contextlib
import functools
import logging
import math
import sqlite3
import time
from pathlib import Path
from threading import Event

import numpy as np

from groundswell.formats.carried import OPEN_POSTS
from groundswell.formats.display import one_line
from groundswell.formats.errors import GroundswellError
from groundswell.formats.export import write_table
from groundswell.formats.hours import iso
from groundswell.formats.reading import ReadOptions
from groundswell.formats.spool import hours_of
from groundswell.pipelines.settings import Settings
from groundswell.runners.live.closing import Committed, slice_end
from groundswell.runners.live.committer import Committer
from groundswell.runners.live.journal import Journal
from groundswell.runners.live.options import Live
from groundswell.runners.live.outbox import Webhook
from groundswell.runners.live.receiver import Receiver
from groundswell.runners.live.reporter import Reporter
from groundswell.runners.live.sources import Feed
from groundswell.runners.live.sources.folder import Folder
from groundswell.runners.live.status import LATEST
from groundswell.runners.live.steps import TABLE, LiveSteps
from groundswell.runners.writer import open_writer

LOGGER = logging.getLogger("groundswell.live")
TICK_SECONDS = 0.25
STEP_GRACE = 1.0  # seconds of the stream for which a step waits for posts that are out of order
QUIET_GRACE = 5.0  # and seconds by the wall clock, if the stream falls quiet before the step's end
ERASING_PAUSE = 10  # times as long as the last erasing took, since each reads the whole result
SHORTEST_ERASING_PAUSE = 30  # seconds; a busy feed always has delete notices
QUICK_STOP_POSTS = 100_000  # with more waiting, Ctrl-C leaves them in the journal


def watch(feed: Feed, out: Path, settings: Settings, options: ReadOptions, live: Live, stop: Event) -> None:
    """Follows the feed until it ends or `stop` is set."""
    opening = functools.partial(
        open_writer, out, settings, options, overwrite=live.overwrite, retain=live.retain
    )
    committer = Committer(opening, feed.name, live.max_hour)
    try:
        standing = committer.result()
        (out / LATEST).unlink(missing_ok=True)
        if isinstance(feed, Folder):
            feed.skip(standing.inputs)
        Watch(Receiver(feed, out, options, stop), committer, standing, out, live, stop).run()
    except sqlite3.Error as error:
        raise GroundswellError(f"the journal in {out} cannot be written: {error}") from error
    finally:
        stop.set()
        committer.end()


class Watch:
    def __init__(
        self,
        receiver: Receiver,
        committer: Committer,
        standing: Committed,
        out: Path,
        live: Live,
        stop: Event,
    ) -> None:
        self._receiver, self._committer = receiver, committer
        self._out, self._live, self._stop = out, live, stop
        self._journal = journal = Journal(out)
        self._steps = LiveSteps(journal, standing.settings) if live.every else None
        self._reporter = Reporter(receiver, journal, out, live)
        self._kept_up_at = time.time()  # when no ended hour was last waiting
        self._ranked_until: int = journal.recall("ranked until", 0)
        self._ranked_posts = -1  # how many had come, if the last step covered them all
        self._task_began = self._erase_at = 0.0
        self._adopt(standing)

    def run(self) -> None:
        webhook = Webhook(self._live.webhook, self._out) if self._live.webhook else None
        if webhook:
            webhook.start()
        self._receiver.start()
        LOGGER.info("Watching %s. Ctrl-C stops.", self._receiver.source)
        try:
            if self._steps:
                self._steps.warm_up()
            while self._receiver.is_alive() and not self._stop.is_set():
                self._rank_step()
                self._keep_committer_busy()
                self._reporter.check_health(self._lag())
                self._publish("running")
                self._wait()
            self._finish()
            if self._receiver.error:
                raise self._receiver.error
        except Exception as error:
            cause = error if isinstance(error, GroundswellError | sqlite3.Error) else type(error).__name__
            with contextlib.suppress(sqlite3.Error, OSError):
                self._reporter.warn("failed", f"the watch has stopped: {cause}", time.time())
            raise
        finally:
            self._stop.set()
            self._receiver.join()
            with contextlib.suppress(sqlite3.Error, OSError):
                self._publish("stopped")
            if webhook:
                webhook.finish()

    def _rank_step(self) -> None:
        """Ranks the latest step that has ended, if posts have come. Steps that it overtook are left out."""
        receiver, every = self._receiver, self._live.every
        posts, clock = receiver.posts, receiver.clock
        if not (self._steps and every and clock.time and clock.newest) or posts == self._ranked_posts:
            return
        quiet = 0 if receiver.tells_time else max(time.time() - clock.moved_at - QUIET_GRACE, 0)
        reached = min(clock.time + quiet - STEP_GRACE, max(clock.newest, clock.time) + every)
        end = int(reached // every * every)
        if end <= self._ranked_until or (step := self._steps.rank(end)) is None:
            return
        self._ranked_until, self._ranked_posts = end, posts if clock.newest < end else -1
        if step.events:
            write_table(step.events, self._out / LATEST)
        else:
            (self._out / LATEST).unlink(missing_ok=True)
        with self._journal.transaction():
            if step.events:
                self._journal.add(TABLE, step.events)
            self._journal.remember("ranked until", end)
            self._reporter.announce_step(step.candidates, step.merges)
        top = f": {one_line(step.events['headline'][0].as_py(), 70)}" if step.events else ""
        LOGGER.info("Ranked until %s, %d events%s", iso(end), len(step.events or ()), top)

    def _keep_committer_busy(self) -> None:
        """Closing an hour comes before erasing."""
        now, journal = time.time(), self._journal
        if self._committer.task:
            return
        waiting, through = journal.waiting(), self._last_ended_hour()
        first_with_posts = min([*waiting, *self._open, math.inf])
        if through is not None and through > self._closed and first_with_posts <= through:
            through = slice_end(waiting, through)
            self._commit(through, through)
            return
        self._kept_up_at = now
        due = journal.last_deletion if now >= self._erase_at else journal.recall("urgent", 0)
        if due > journal.recall("erased", 0):
            self._task_began = now
            self._committer.start("erase", journal.last_deletion)

    def _last_ended_hour(self) -> int | None:
        reached = self._receiver.clock.time
        return None if reached is None else int((reached - self._live.lateness) // 3600) - 1

    def _commit(self, last_hour: int, through: int) -> None:
        limit = self._live.max_hour
        for hour, posts in self._journal.waiting().items():
            if hour <= last_hour and posts > limit:
                message = f"the hour from {iso(hour * 3600)} has {posts:,} posts; {limit:,} are used"
                self._reporter.warn("overflow", message, hour)
        self._committer.start("commit", last_hour, through, self._journal.last_deletion)

    def _wait(self) -> None:
        if not self._committer.task:
            self._stop.wait(TICK_SECONDS)
        elif self._committer.is_done(TICK_SECONDS):
            if standing := self._committer.result():
                closed = self._closed
                self._adopt(standing)
                if self._closed > closed:
                    LOGGER.info("Closed the hours until %s.", iso((self._closed + 1) * 3600))
            else:
                took = time.time() - self._task_began
                self._erase_at = time.time() + max(ERASING_PAUSE * took, SHORTEST_ERASING_PAUSE)

    def _adopt(self, standing: Committed) -> None:
        self._closed = -1 if standing.closed_hour is None else standing.closed_hour
        still_open = (table for name, table in standing.carried if name == OPEN_POSTS)
        self._open = {hour for table in still_open for hour in np.unique(hours_of(table)).tolist()}
        if self._steps:
            self._steps.continue_from(standing.carried, standing.closed_hour)
        self._reporter.announce_closed(self._closed + 1)

    def _finish(self) -> None:
        """Leaves the result as `detect` would, unless the user is waiting and that would take long."""
        self._receiver.join()
        has_ended = not self._stop.is_set() and not self._receiver.error
        is_first = True
        while self._committer.task or is_first or self._journal.entries():
            waiting = self._journal.waiting()
            last = max([*waiting, *self._open, 0])
            through = max(last - 1 if has_ended else self._last_ended_hour() or -1, self._closed)
            is_long = self._stop.is_set() and sum(waiting.values()) > QUICK_STOP_POSTS
            if is_long or (waiting and through < 0):
                LOGGER.info("%s posts wait in the journal for the next start.", f"{sum(waiting.values()):,}")
                return
            if not self._committer.task:
                end, is_first = slice_end(waiting, last), False
                self._commit(end, min(end, through))
            self._publish("running")
            self._wait()
        (self._out / LATEST).unlink(missing_ok=True)  # the result's own last hour is newer

    def _lag(self) -> float:
        return max(self._receiver.lag, time.time() - self._kept_up_at)

    def _publish(self, state: str) -> None:
        self._reporter.publish(state, self._lag(), max(self._ranked_until, (self._closed + 1) * 3600))
