"""Runs of the graph, one after another, and the check that they lose nothing."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.carried import CARRIED, OPEN_POSTS
from groundswell.formats.schema import COUNTS
from groundswell.formats.spool import hours_of
from groundswell.formats.store import summarise
from groundswell.pipelines.settings import Settings
from groundswell.runners.direct import LocalRunner, Named, Runner

if TYPE_CHECKING:
    from groundswell.transforms.parts import Part

Item = TypeVar("Item")


class LostRecords(RuntimeError):
    """The outcomes do not add up to what was read. This is a fault in Groundswell, not in the input."""


@dataclass(frozen=True)
class Step:
    """All that the graph emitted, and the last hour that it closed."""

    parts: "Sequence[Part]"
    closed_hour: int | None

    @property
    def carried(self) -> list[Named]:
        """What the next step continues from."""
        return [(part.name, part.table) for part in self.parts if part.name in CARRIED]

    def table(self, name: str, provisional: bool | None = None) -> pa.Table | None:
        """The rows of a name, if there are any: by default both the final and the provisional ones."""
        found = [
            part.table for part in self.parts if part.name == name and provisional in (None, part.provisional)
        ]
        return pa.concat_tables(found) if found else None


class Slice(NamedTuple):
    """The posts of one run of the graph.

    Attributes:
        through: The last hour to close. By default, all but the latest.
        more: Another slice follows at once, so hashtags need not be judged in this one.
    """

    posts: Sequence[pa.Table]
    through: int | None = None
    more: bool = False


def run_steps(
    runner: Runner, settings: Settings, slices: Iterable[Slice], carried: Sequence[Named], closed: int | None
) -> Generator[Step]:
    """Runs each slice on from the one before, and the first from the carried tables and last closed hour."""
    local = runner if isinstance(runner, LocalRunner) else None
    begun = _begin(local.first_half if local else runner, settings, slices, carried, closed)
    with closing(_one_ahead(begun) if local else begun) as steps:
        for step, entered in steps:
            if local:
                step = Step(local.second_half(settings, step.parts, carried), step.closed_hour)
            _check(step, entered, carried)
            carried = step.carried
            yield step


def _begin(
    runner: Runner, settings: Settings, slices: Iterable[Slice], carried: Sequence[Named], closed: int | None
) -> Generator[tuple[Step, int]]:
    """What the runner makes of each slice, and how many posts went in."""
    for given, through, more in slices:
        posts = [table for table in given if len(table)]
        entering = [*posts, *(table for name, table in carried if name == OPEN_POSTS and len(table))]
        tables = [*(("posts", table) for table in posts), *carried]
        if through is not None:
            tables.append(("clock", pa.table({"hour": [through]})))
        elif entering:
            through = max(int(hours_of(table).max()) for table in entering) - 1
        if more:
            tables.append(("more", pa.table({"hour": [through]})))
        closed = max((hour for hour in (closed, through) if hour is not None), default=None)
        step = Step([part for part in runner(settings, tables) if part.name != "clock"], closed)
        carried = step.carried
        yield step, sum(map(len, entering))


def _one_ahead(items: Iterator[Item]) -> Generator[Item]:
    """Makes the next item in another thread while the caller has this one."""
    with ThreadPoolExecutor(1) as beside:
        item = next(items, None)
        while item is not None:
            following = beside.submit(next, items, None)
            yield item
            item = following.result()


def _check(step: Step, entered: int, carried: Sequence[Named]) -> None:
    outcomes = summarise(step.table("counts") or COUNTS.empty_table())
    if outcomes["read"] != entered:
        raise LostRecords(f"{entered:,} posts entered the graph, but it accounts for {outcomes['read']:,}")
    for name, outcome in (("posts", "accepted"), ("late", "late")):
        if (rows := len(step.table(name) or ())) != outcomes[outcome]:
            raise LostRecords(f"{outcomes[outcome]:,} posts count as {outcome}, but {rows:,} left the graph")
    if lost := _stages(carried) - _stages(step.carried):
        raise LostRecords(f"the graph did not hand on the state of {', '.join(sorted(lost))}")


def _stages(carried: Sequence[Named]) -> set[str]:
    snapshots = (table for name, table in carried if name != OPEN_POSTS)
    return {
        name
        for table in snapshots
        for name in pc.binary_join_element_wise(table["stage"], table["key"], " ").to_pylist()
    }
