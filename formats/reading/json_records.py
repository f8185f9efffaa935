"""From JSON records to rows."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import msgspec
import pyarrow as pa

from groundswell.formats.reading import json_text
from groundswell.formats.reading.columns import name_key, table_layout
from groundswell.formats.reading.json_paths import Paths, Record
from groundswell.formats.reading.json_sorter import Group, Sorter
from groundswell.formats.reading.layout import KEPT, Layout, Note, NotPosts, Parsed, Rows, Skip
from groundswell.formats.reading.options import BATCH_ROWS, MAX_JSON_BYTES, ReadOptions
from groundswell.formats.reading.platforms import Platform

_FLATTENED_LEVELS = 2


def parse_json(blocks: Iterable[json_text.Records | Skip], options: ReadOptions) -> Iterator[Parsed]:
    """Raises NotPosts if a file starts with nothing but objects that lack a text or a time."""
    sorter = Sorter(options)
    size = count = 0
    for block in blocks:
        if isinstance(block, Skip):
            yield block
            continue
        position, records = block
        sorter.add(records, position)
        size, count = size + sum(map(len, records)), count + len(records)
        if position == 1 or size > MAX_JSON_BYTES or count > BATCH_ROWS // 4:
            yield from sorted_rows(sorter, options, strict=position == 1)
            size = count = 0
    yield from sorted_rows(sorter, options)


def sorted_rows(sorter: Sorter, options: ReadOptions, strict: bool = False) -> Iterator[Parsed]:
    """Empties the sorter."""
    for (platform, _), group in sorter.groups.items():
        try:
            rows = _rows(group, platform, options)
        except NotPosts as error:
            if strict and len(sorter.groups) == 1 and all(s.outcome == "rejected" for s in sorter.skips):
                raise
            for post, position in zip(group.posts, group.positions, strict=True):
                yield Skip("rejected", error.reason, position, _spelled(post))
        else:
            yield rows
            for name, kept in zip(options.keep, options.kept_names, strict=True):
                if strict and rows.columns[KEPT + kept].null_count == len(group.posts):
                    yield Note(f"The kept column {name!r} has no value in a file's first records.")
    yield from sorter.skips
    sorter.groups.clear()
    sorter.skips.clear()


def _rows(group: Group, platform: Platform | None, options: ReadOptions) -> Rows:
    if platform:
        keep = dict(zip(options.kept_names, options.keep, strict=True))
        layout = platform.layout.overridden(options.columns, keep)
    else:
        layout = _plain_layout(group.posts, options)
    kept = {paths[0] for name, paths in layout.fields.items() if name.startswith(KEPT)}
    paths = Paths(group.posts, dotted_keys=platform is None)
    columns = layout.extract(cache(lambda path: paths.column(path, whole=path in kept)))
    return Rows(layout, columns, pa.array(group.positions, pa.int64()), lambda i: _spelled(group.posts[i]))


def _spelled(post: Any) -> str:
    try:
        return json.dumps(post, ensure_ascii=False, default=msgspec.to_builtins)
    except RecursionError:
        return ""


def _plain_layout(posts: list[Record], options: ReadOptions) -> Layout:
    """The layout of objects that are rows of a table. Keys may be absent, nested or spelled variously."""
    names = list(_leaves(posts))
    usual = set(map(name_key, names))
    names += [name for name in options.keep if name_key(name) not in usual]  # absent here, or an object
    layout = table_layout("JSON", names, options)
    spellings = defaultdict(list)
    for name in names:
        spellings[name_key(name)].append(name)
    fields = {
        f: [s for path in paths for s in spellings[name_key(path)]] for f, paths in layout.fields.items()
    }
    return replace(layout, fields=fields)


def _leaves(posts: list[Record], prefix: str = "") -> Iterator[str]:
    """Dotted names, as a flattened table would have them."""
    nested = defaultdict(list)
    if prefix.count(".") < _FLATTENED_LEVELS and dict in set(
        map(type, chain.from_iterable(map(dict.values, posts)))
    ):
        for key, value in chain.from_iterable(map(dict.items, posts)):
            if type(value) is dict:
                nested[key].append(value)
    for key in dict.fromkeys(chain.from_iterable(posts)):
        yield from _leaves(nested[key], f"{prefix}{key}.") if key in nested else [prefix + key]
