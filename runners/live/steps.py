"""`--every`: provisional rankings inside the hour, at a bounded cost for each."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from groundswell.formats.carried import OPEN_POSTS
from groundswell.formats.schema import POST
from groundswell.formats.spool import hours_of
from groundswell.models.intake import as_read
from groundswell.models.stage import runs
from groundswell.pipelines.settings import Settings
from groundswell.runners.direct import Named, Runner
from groundswell.runners.live.journal import Journal
from groundswell.runners.live.preview import Preview, Step
from groundswell.runners.live.sample import Sample

if TYPE_CHECKING:
    from groundswell.transforms.parts import Part

TABLE = "provisional"
STEP_POSTS = 100_000  # past this many in the open hour, a step ranks a sample
HOURS_AHEAD = 3  # of the snapshot. With more still to commit, steps wait until the result has caught up.


def with_steps(runner: Runner, every: int) -> Runner:
    """A runner that also emits the table "provisional", for steps of this many seconds."""

    def run(settings: Settings, tables: Sequence[Named]) -> "list[Part]":
        parts = runner(settings, tables)

        from groundswell.transforms.parts import Part

        still_open = {hour for part in parts if part.name == OPEN_POSTS for hour in hours_of(part.table)}
        ranked = list(_rank_slice(settings, tables, every))
        for is_open in (False, True):
            if found := [events for hour, events in ranked if (hour in still_open) == is_open]:
                parts.append(Part(TABLE, pa.concat_tables(found).combine_chunks(), is_open))
        return parts

    return run


def _rank_slice(settings: Settings, tables: Sequence[Named], every: int) -> Iterator[tuple[int, pa.Table]]:
    """Each hour's rankings, for the steps in which posts arrived."""
    given = [as_read(table) for name, table in tables if name in ("posts", OPEN_POSTS) and len(table)]
    if not given:
        return
    posts = pa.concat_tables(given).sort_by("created_at")
    preview = Preview(settings, tables)
    for start, stop in itertools.pairwise(runs(hours_of(posts))):
        hour = Sample(posts.slice(start, stop - start))
        for end in step_ends(hour.posts, every):
            if events := preview.rank(hour.before(end).at_most(STEP_POSTS), end).events:
                yield (end - 1) // 3600, events
        preview.pass_hour(hour)


def step_ends(posts: pa.Table, every: int) -> list[int]:
    steps = np.unique(posts["created_at"].cast(pa.int64()).to_numpy() // (every * 1_000_000))
    return list(((steps + 1) * every).tolist())


class LiveSteps:
    """Ranks from the journal. It keeps a sample of each open hour, so a step reads only what is new."""

    def __init__(self, journal: Journal, settings: Settings) -> None:
        self._journal, self._settings = journal, settings
        self._samples: dict[int, tuple[Sample, int]] = {}  # each with the last entry that it has seen

    def continue_from(self, carried: Sequence[Named], closed_hour: int | None) -> None:
        """Takes a commit's snapshot and open posts."""
        self._preview = Preview(self._settings, carried)
        self._passed = -1 if closed_hour is None else closed_hour
        self._open = [table for name, table in carried if name == OPEN_POSTS]
        self._samples = {hour: held for hour, held in self._samples.items() if hour > self._passed}

    def warm_up(self) -> None:
        """Loads the kernels, which would make the first step late."""
        posts = [{"id": str(n), "created_at": 10**15, "text": "warm kernels rank sooner"} for n in range(9)]
        sample = Sample(pa.Table.from_pylist(posts, POST))
        Preview(dataclasses.replace(self._settings, topic=None, min_size=1), ()).rank(sample, 0)

    def rank(self, end: int) -> Step | None:
        """The step that ends at this second, unless its hour is closed or the result is far behind."""
        hour = (end - 1) // 3600
        known = {*self._journal.waiting(), *self._samples}
        known |= {int(found) for table in self._open for found in np.unique(hours_of(table))}
        earlier = sorted(found for found in known if self._passed < found < hour)
        if hour <= self._passed or hour not in known or len(earlier) > HOURS_AHEAD:
            return None
        for passed in earlier:
            self._passed = passed
            if sample := self._sample(passed):
                self._preview.pass_hour(sample.at_most(STEP_POSTS))
        if not (sample := self._sample(hour)):
            return None
        sample = sample.before(end).at_most(STEP_POSTS)
        # A few stragglers mean nothing to a sample, and the next step is spared a second hour's work.
        if is_passed := end % 3600 == 0 and sample.share < 1:
            self._passed = hour
        return self._preview.rank(sample, end, keep=is_passed)

    def _sample(self, hour: int) -> Sample | None:
        """Twice a step's size, so that enough is left without the posts that came after the step's end."""
        sample, seen = self._samples.get(hour, (None, 0))
        entries = self._journal.entries(hour, hour, after=seen)
        tables: Iterator[pa.Table] = (table for _, table in self._journal.tables(entries))
        if sample is None:
            reopened = [as_read(table.filter(hours_of(table) == hour)) for table in self._open]
            tables = itertools.chain(reopened, tables)
            if (first := next(tables, None)) is None:
                return None  # committed a moment ago
            sample = Sample(first)
        sample = sample.joined_by(tables, 2 * STEP_POSTS)
        sample = Sample(self._journal.without_forgotten(sample.posts), sample.share)
        self._samples[hour] = sample, max((entry.number for entry in entries), default=seen)
        return sample
