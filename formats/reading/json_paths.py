"""Dotted paths into JSON records. A path through a list takes the list's first item.

Skipping the parts of a tweet that no path names is several times as fast as building them. So records
are decoded into a shape made from the paths: dicts where code has to handle them, else faster structs.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import repeat
from operator import attrgetter
from types import GenericAlias, NoneType
from typing import Any, TypedDict

import msgspec
import pyarrow as pa

from groundswell.formats.reading.values import from_python

Record = dict[str, Any]


def lookup(value: Any, path: str) -> Any:
    for key in _keys(path):
        if type(value) is list and value:
            value = value[0]
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value


@cache
def _keys(path: str) -> list[str]:
    return path.split(".")


class Paths:
    """The values at any path in a batch of dicts or structs."""

    def __init__(self, records: Sequence[Any], dotted_keys: bool = False) -> None:
        self._dotted_keys = dotted_keys
        self._firsts: dict[str, tuple[Sequence[Any], set[type]]] = {
            "": (records, set(map(type, records[:1])))
        }

    def values(self, path: str) -> Sequence[Any]:
        records, kinds = self._firsts[""]
        if dict not in kinds:
            with suppress(AttributeError):  # from a null or a list on the way
                return list(map(_getter(path), records))
        parent, _, key = path.rpartition(".")
        if parent and self._dotted_keys and any(path in record for record in records):
            parent, key = "", path
        items, kinds = self._first_items(parent)
        if kinds == {dict}:
            return list(map(dict.get, items, repeat(key)))
        if dict in kinds:
            return [item.get(key) if type(item) is dict else None for item in items]
        if kinds == {NoneType}:
            return items
        return list(map(getattr, items, repeat(_attribute(key)), repeat(None)))

    def column(self, path: str, whole: bool = False) -> pa.Array:
        """A list at the path gives its first item, unless it is wanted `whole`."""
        values = self.values(path)
        if values[0] is None and values.count(None) == len(values):
            return pa.nulls(len(values), pa.string())
        try:
            return pa.array(values, pa.string())
        except (pa.ArrowException, UnicodeError):
            return from_python(values if whole else _first_items(values)[0])

    def _first_items(self, path: str) -> tuple[Sequence[Any], set[type]]:
        if path not in self._firsts:
            self._firsts[path] = _first_items(self.values(path))
        return self._firsts[path]


def _first_items(values: Sequence[Any]) -> tuple[Sequence[Any], set[type]]:
    """The values with each list replaced by its first item, and their types."""
    kinds = set(map(type, values))
    if list not in kinds:
        return values, kinds
    values = [(value[0] if value else None) if type(value) is list else value for value in values]
    return values, set(map(type, values))


@cache
def decoder_for(paths: frozenset[str], structs: bool) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(_shape(paths, structs))


def _shape(paths: Iterable[str], structs: bool) -> Any:
    below: dict[str, list[str]] = {}
    for path in sorted(paths):
        key, _, rest = path.partition(".")
        below.setdefault(key, []).append(rest)
    inner = {key: _shape(rests, structs) for key, rests in below.items() if "" not in rests}
    kinds = dict.fromkeys(below, Any) | {key: s | GenericAlias(list, s) | None for key, s in inner.items()}
    if not structs:
        return TypedDict("Shape", kinds, total=False)  # type: ignore[operator]
    # An absent object is an empty struct, so that a whole path can be followed in one call.
    fields = [(_attribute(key), kind, inner[key]() if key in inner else None) for key, kind in kinds.items()]
    names = {_attribute(key): key for key in kinds}
    return msgspec.defstruct("Shape", fields, rename=names, frozen=True, gc=False, omit_defaults=True)


@cache
def _getter(path: str) -> Callable[[Any], Any]:
    return attrgetter(".".join(map(_attribute, _keys(path))))


def _attribute(key: str) -> str:
    return sys.intern(f"key_{key.encode().hex()}")  # a key need not be a Python name
