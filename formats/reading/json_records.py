"""From JSON records to rows. Each record is recognised by itself, so a file may mix formats."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import pyarrow as pa

from groundswell.formats.reading import json_text, platforms
from groundswell.formats.reading.columns import name_key, table_layout
from groundswell.formats.reading.json_paths import Record, column_reader, decoder_for
from groundswell.formats.reading.layout import KEPT, Layout, NotPosts, Parsed, Rows, Skip
from groundswell.formats.reading.options import ReadOptions
from groundswell.formats.reading.platforms import PLATFORMS, Platform

_MALFORMED = (KeyError, TypeError, AttributeError, IndexError)


def parse_json(blocks: Iterable[json_text.Records | Skip], options: ReadOptions) -> Iterator[Parsed]:
    """Raises NotPosts if the file starts with nothing but objects that lack a text or a time."""
    for block in blocks:
        if isinstance(block, Skip):
            yield block
        else:
            yield from parse_records(block[1], options, block[0], strict=block[0] == 1)


def parse_records(
    records: Sequence[bytes], options: ReadOptions, first_position: int, strict: bool = False
) -> Iterator[Parsed]:
    sorter = _Sorter(options)
    for position, record in enumerate(records, first_position):
        if not record.isspace():
            sorter.add(record, position)
    for platform, group in sorter.groups.items():
        try:
            layout = sorter.layout(platform) if platform else _plain_layout(group.posts, options)
        except NotPosts as error:
            if strict and len(sorter.groups) == 1 and all(s.outcome == "rejected" for s in sorter.skips):
                raise
            reason = str(error).partition(";")[0]
            yield from (Skip("rejected", reason, p, records[p - first_position]) for p in group.positions)
        else:
            yield group.rows(layout, records, first_position)
    yield from sorter.skips


@dataclass
class _Group:
    posts: list[Record] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)

    def rows(self, layout: Layout, records: Sequence[bytes], first_position: int) -> Rows:
        positions, posts = self.positions, self.posts

        def record(index: int) -> str | bytes:
            position = positions[index]
            shares_record = (
                position in positions[max(index - 1, 0) : index] + positions[index + 1 : index + 2]
            )
            return json.dumps(posts[index]) if shares_record else records[position - first_position]

        kept = [paths[0] for name, paths in layout.fields.items() if name.startswith(KEPT)]
        return Rows(
            layout, layout.extract(column_reader(posts, kept)), pa.array(positions, pa.int64()), record
        )


class _Sorter:
    """Sorts records by format. Those of no known platform are rows of a plain table, under None."""

    def __init__(self, options: ReadOptions) -> None:
        self.groups: dict[Platform | None, _Group] = defaultdict(_Group)
        self.skips: list[Skip] = []
        self._options = options
        self._plain_keys: set[tuple[str, ...]] = set()
        self._decoders: dict[Platform, Callable[[bytes], Any]] = {}
        self._expected: Platform | None = None

    def layout(self, platform: Platform) -> Layout:
        keep = dict(zip(self._options.kept_names, self._options.keep, strict=True))
        return platform.layout.overridden(self._options.columns, keep)

    def add(self, record: bytes, position: int) -> None:
        # Most records are like the last, and only the paths of its format need decoding.
        if platform := self._expected:
            try:
                value = self._decoders[platform](record)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                pass
            else:
                if platform.recognises(value):
                    return self._add_posts(platform, value, position, record)
        try:
            for value in json_text.decode(record):
                self._add_value(value, position, record)
        except (ValueError, RecursionError) as error:
            self.skips.append(Skip("rejected", str(error), position, record))
        return None

    def _add_value(self, value: Any, position: int, record: bytes) -> None:
        if type(value) is dict:
            keys = tuple(value)
            flat = _NESTED.isdisjoint(map(type, value.values()))
            if flat and keys in self._plain_keys:
                return self._add_posts(None, value, position, record)
            if platform := next((p for p in PLATFORMS if p.recognises(value)), None):
                self._expect(platform)
                return self._add_posts(platform, value, position, record)
            if notice := platforms.notice(value):
                return self.skips.append(notice)
            inside = platforms.contents(value)
            if inside is None:
                if flat and _MARKING_KEYS.isdisjoint(keys):
                    self._plain_keys.add(keys)
                self._expected = None
                return self._add_posts(None, value, position, record)
            value = inside
        if type(value) is not list:
            return self.skips.append(Skip("rejected", "the record is not a JSON object", position, record))
        if value and type(value[0]) not in _NESTED:
            return self._add_value(value[0], position, record)
        for item in value:
            self._add_value(item, position, record)
        return None

    def _expect(self, platform: Platform) -> None:
        self._expected = platform
        if platform not in self._decoders:
            own = [*self._options.columns.values(), *self._options.keep]
            marks = [path for group in platform.marks for path in group]
            # A mark that is an object needs no more of it than the layout does.
            paths = {*platform.layout.paths, *platform.reads}
            paths |= {mark for mark in marks if not any(path.startswith(mark + ".") for path in paths)}
            self._decoders[platform] = decoder_for(
                frozenset([*paths, *own, *(f"data.{path}" for path in own)])
            )

    def _add_posts(self, platform: Platform | None, value: Record, position: int, record: bytes) -> None:
        items: list[Record | Skip]
        try:
            items = list(platform.unpack(value)) if platform and platform.unpack else [value]
        except _MALFORMED:
            name = platform.layout.name if platform else ""
            items = [Skip("rejected", f"the record is not well-formed {name}", position, record)]
        for item in items:
            if isinstance(item, Skip):
                self.skips.append(item)
            else:
                group = self.groups[platform]
                group.posts.append(item)
                group.positions.append(position)


_NESTED = {dict, list}
_MARKING_KEYS = {"time_us", "actor", "event", "visibility"}  # their values decide what a flat record is


def _plain_layout(posts: list[Record], options: ReadOptions) -> Layout:
    """The layout of objects that are rows of a table. Keys may be absent, nested or spelled variously."""
    shapes = {tuple(post): post for post in posts}
    names = list(dict.fromkeys(name for post in shapes.values() for name in _leaves(post)))
    names += [name for name in options.keep if name not in names and any(name in keys for keys in shapes)]
    layout = table_layout("JSON", names, options)
    spellings = defaultdict(list)
    for name in names:
        spellings[name_key(name)].append(name)
    fields = {
        f: [s for path in paths for s in spellings[name_key(path)]] for f, paths in layout.fields.items()
    }
    return replace(layout, fields=fields)


def _leaves(post: Record, prefix: str = "") -> Iterator[str]:
    for key, value in post.items():
        if type(value) is dict and prefix.count(".") < 3:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key
