"""What became of each record that was read."""

from dataclasses import dataclass, field

import pyarrow as pa

from groundswell.formats.schema import COUNTS, counted
from groundswell.formats.store import Json, summarise
from groundswell.runners.steps import LostRecords, Step

FORGOTTEN = "forgotten before its hour closed"


@dataclass
class Accounts:
    """A result's totals, as JSON.

    Attributes:
        read: Records that left a reader.
        final: Rows of COUNTS.
        provisional: Those of the open posts, which the next step counts anew.
        forgotten: Open posts that were deleted since, and that the next step will therefore miss.
    """

    read: int = 0
    final: list[Json] = field(default_factory=list)
    provisional: list[Json] = field(default_factory=list)
    forgotten: int = 0

    def count(self, counts: pa.Table) -> None:
        self.final = _summed(self.final, counts)

    def count_forgotten(self, posts: int) -> None:
        self.count(counted("filtered", posts, FORGOTTEN))

    def count_step(self, step: Step) -> None:
        self.count_forgotten(self.forgotten)
        self.count(step.table("counts", provisional=False) or COUNTS.empty_table())
        self.provisional = _summed([], step.table("counts", provisional=True) or COUNTS.empty_table())
        self.forgotten = 0

    def balance(self, waiting: int) -> Json:
        """The summary's entries. Fails unless each record that was read has an outcome or is waiting."""
        read = self.read - waiting
        outcomes = summarise(pa.Table.from_pylist(self.final + self.provisional, COUNTS))
        if outcomes["read"] != read:
            raise LostRecords(
                f"{read:,} records were read, but their outcomes add up to {outcomes['read']:,}"
            )
        return outcomes | {"read": read, "waiting": waiting}


def _summed(rows: list[Json], more: pa.Table) -> list[Json]:
    counts = pa.concat_tables([pa.Table.from_pylist(rows, COUNTS), more])
    totals = counts.group_by(["outcome", "reason"]).aggregate([("count", "sum")])
    return [row for row in totals.rename_columns({"count_sum": "count"}).to_pylist() if row["count"]]
