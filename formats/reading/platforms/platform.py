"""What describes a JSON format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress, repeat
from operator import is_
from typing import Any

from groundswell.formats.reading.json_paths import Paths, Record, lookup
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

    def may_have(self, keys: Sequence[str]) -> bool:
        """Whether a record with these outermost keys could be of this format."""
        return all(any(path.partition(".")[0] in keys for path in group) for group in self.marks)

    def recognises(self, record: Record) -> bool:
        return all(any(lookup(record, path) is not None for path in group) for group in self.marks)

    def recognises_each(self, records: Sequence[Any]) -> list[bool]:
        """`recognises` for a batch, one path at a time."""
        paths, recognised = Paths(records), [True] * len(records)
        for group in self.marks:
            wanting = list(compress(range(len(records)), map(is_, paths.values(group[0]), repeat(None))))
            for path in group[1:]:
                if wanting:
                    values = Paths([records[index] for index in wanting]).values(path)
                    wanting = list(compress(wanting, map(is_, values, repeat(None))))
            for index in wanting:
                recognised[index] = False
        return recognised

    @cache  # noqa: B019 (the platforms live as long as the program)
    def paths(self, own: tuple[str, ...]) -> frozenset[str]:
        """Everything to decode, given the user's `own` paths into a post."""
        paths = {*self.layout.paths, *self.reads, *own, *under(["data"], own)}
        parents = {path[:end] for path in paths for end, letter in enumerate(path) if letter == "."}
        return frozenset(paths.union(set(chain(*self.marks)) - parents))


def under(parents: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Each path below each parent."""
    return [f"{parent}.{path}" for parent in parents for path in paths]
