"""Dotted paths into JSON records. A path through a list takes the list's first item."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypedDict

import msgspec
import pyarrow as pa

from groundswell.formats.reading.values import from_python

Record = dict[str, Any]


def lookup(value: Any, path: str) -> Any:
    for key in path.split("."):
        if type(value) is list and value:
            value = value[0]
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value


def column_reader(records: Sequence[Record], whole: Iterable[str] = ()) -> Callable[[str], pa.Array]:
    """A function from a path to its values. Lists at the paths in `whole` keep all their items."""
    whole = set(whole)

    @cache
    def values(path: str) -> list[Any]:
        parent, _, key = path.rpartition(".")
        if not parent or any(path in record for record in records):
            return [record.get(path) for record in records]
        return [item.get(key) if type(item) is dict else None for item in firsts(parent)]

    @cache
    def firsts(path: str) -> list[Any]:
        found = values(path)
        if list not in set(map(type, found)):
            return found
        return [(item[0] if item else None) if type(item) is list else item for item in found]

    return lambda path: from_python(values(path) if path in whole else firsts(path))


@cache
def decoder_for(paths: frozenset[str]) -> Callable[[bytes], Any]:
    """Decodes only these paths. Skipping the rest of a tweet is several times as fast as building it."""
    return msgspec.json.Decoder(_shape(paths)).decode


def _shape(paths: Iterable[str]) -> Any:
    below: dict[str, list[str]] = {}
    for path in paths:
        key, _, rest = path.partition(".")
        below.setdefault(key, []).append(rest)
    fields = {}
    for key, rests in sorted(below.items()):
        inner: Any = None if "" in rests else _shape(rests)
        fields[key] = inner | list[inner] | None if inner else Any
    return TypedDict("Shape", fields, total=False)  # type: ignore[operator]
