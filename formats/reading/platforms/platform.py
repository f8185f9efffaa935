"""What describes a JSON format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from groundswell.formats.reading.json_paths import Record, lookup
from groundswell.formats.reading.layout import Layout, Skip


@dataclass(frozen=True, eq=False)
class Platform:
    """A JSON format.

    Attributes:
        marks: A record is of this format if it has a value at one path of each group.
        layout: Where a post holds its fields.
        unpack: The posts in a record, where the record is not simply one post.
        reads: The paths that `unpack` needs besides the layout's. Nothing else is decoded.
    """

    marks: Sequence[Sequence[str]]
    layout: Layout
    unpack: Callable[[Record], Iterable[Record | Skip]] | None = None
    reads: Sequence[str] = ()

    def recognises(self, record: Record) -> bool:
        for group in self.marks:
            for path in group:
                if lookup(record, path) is not None:
                    break
            else:
                return False
        return True


def under(parents: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Each path below each parent."""
    return [f"{parent}.{path}" for parent in parents for path in paths]
