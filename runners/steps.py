"""One run of the graph, and the check that it lost nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.schema import COUNTS
from groundswell.formats.spool import hours_of
from groundswell.formats.store import summarise
from groundswell.pipelines.settings import Settings
from groundswell.runners.direct import CARRIED, OPEN_POSTS, Named, Runner

if TYPE_CHECKING:
    from groundswell.transforms.parts import Part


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


def run_step(
    runner: Runner,
    settings: Settings,
    posts: Sequence[pa.Table],
    carried: Sequence[Named],
    closed_hour: int | None,
    through: int | None,
    *,
    more: bool = False,
) -> Step:
    posts = [table for table in posts if len(table)]
    entering = [*posts, *(table for name, table in carried if name == OPEN_POSTS and len(table))]
    tables = [*(("posts", table) for table in posts), *carried]
    if through is not None:
        tables.append(("clock", pa.table({"hour": [through]})))
    elif entering:
        through = max(int(hours_of(table).max()) for table in entering) - 1
    if more:
        tables.append(("more", pa.table({"hour": [through]})))
    closed = max((hour for hour in (closed_hour, through) if hour is not None), default=None)
    step = Step([part for part in runner(settings, tables) if part.name != "clock"], closed)
    _check(step, sum(map(len, entering)), carried)
    return step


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
