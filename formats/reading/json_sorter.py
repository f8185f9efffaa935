"""Sorting JSON records by format. Each is recognised by itself, so a file may mix formats."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import msgspec

from groundswell.formats.reading import json_text, platforms
from groundswell.formats.reading.columns import is_row
from groundswell.formats.reading.json_paths import Record, decoder_for
from groundswell.formats.reading.layout import Skip
from groundswell.formats.reading.options import ReadOptions
from groundswell.formats.reading.platforms import Platform, candidates

_UNDECODABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
_MALFORMED = (KeyError, TypeError, AttributeError, IndexError)
_SCOUTED = 5  # records to look at singly in search of a platform


@dataclass
class Group:
    """Posts of one format, all dicts or all structs."""

    posts: list[Any] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)


class Sorter:
    """Gathers posts in `groups` and everything else in `skips`.

    A group's key is its platform, None for rows of a plain table, and whether its posts are structs.
    """

    def __init__(self, options: ReadOptions) -> None:
        self.groups: dict[tuple[Platform | None, bool], Group] = defaultdict(Group)
        self.skips: list[Skip] = []
        self._options = options
        self._own_paths = (*options.columns.values(), *options.keep)
        self._expected: Platform | None = None

    def add(self, records: Sequence[bytes], first_position: int) -> None:
        """Most records are like those before them, and take a shortcut. The rest are looked at singly."""
        if all(map(bytes.isspace, records)):
            return
        known = 0
        while self._expected is None and known < min(len(records), _SCOUTED):
            self._add_record(records[known], first_position + known)
            known += 1
        records, positions = records[known:], range(first_position + known, first_position + len(records))
        if self._expected is None:
            others = self._add_table(records, positions)
        else:
            others = self._add_expected(self._expected, records, positions)
        for index in others:
            self._add_record(records[index], positions[index])

    def _add_table(self, records: Sequence[bytes], positions: range) -> Sequence[int]:
        rows = _decode_each(msgspec.json.Decoder(dict), records, {})
        shapes = list(map(tuple, rows))
        plain = {keys: is_row(keys, self._options) and not candidates(keys) for keys in set(shapes)}
        return self._add_chosen((None, False), rows, positions, list(map(plain.__getitem__, shapes)))

    def _add_expected(self, platform: Platform, records: Sequence[bytes], positions: range) -> Sequence[int]:
        structs = platform.unpack is None
        decoder = decoder_for(platform.paths(self._own_paths), structs)
        values = _decode_each(decoder, records, decoder.decode(b"{}"))
        recognised = platform.recognises_each(values)
        if structs:
            return self._add_chosen((platform, True), values, positions, recognised)
        for value, position, record in compress(zip(values, positions, records, strict=True), recognised):
            self._add_posts(platform, value, position, record)
        return [index for index, known in enumerate(recognised) if not known]

    def _add_chosen(
        self, key: tuple[Platform | None, bool], posts: list[Any], positions: range, chosen: list[bool]
    ) -> Sequence[int]:
        """Returns the indices of the others."""
        if any(chosen):
            self.groups[key].posts += compress(posts, chosen)
            self.groups[key].positions += compress(positions, chosen)
        return [] if all(chosen) else [index for index, taken in enumerate(chosen) if not taken]

    def _add_record(self, record: bytes, position: int) -> None:
        try:
            for value in [] if record.isspace() else json_text.decode(record):
                self._add_value(value, position, record)
        except ValueError as error:
            self.skips.append(Skip("rejected", str(error), position, record))
        except RecursionError:
            self.skips.append(Skip("rejected", json_text.TOO_DEEP, position, record))

    def _add_value(self, value: Any, position: int, record: bytes) -> None:
        if type(value) is not dict:
            return self._add_items(value, position, record)
        keys = tuple(value)
        for platform in candidates(keys):
            if platform.recognises(value):
                self._expected = platform
                return self._add_posts(platform, value, position, record)
        if is_row(keys, self._options):
            self._expected = None
        elif notice := platforms.notice(value):
            return self.skips.append(notice)
        elif (inside := platforms.contents(value)) is not None:
            return self._add_items(inside, position, record)
        return self._add_posts(None, value, position, record)

    def _add_items(self, items: Any, position: int, record: bytes) -> None:
        if type(items) is not list or not set(map(type, items)) <= {dict, list}:
            self.skips.append(Skip("rejected", "the record is not a JSON object", position, record))
        elif not items:
            self.skips.append(Skip("notices", "empty page"))
        else:
            for item in items:
                self._add_value(item, position, record)

    def _add_posts(self, platform: Platform | None, value: Record, position: int, record: bytes) -> None:
        items: list[Record | Skip] = [value]
        if platform and platform.unpack:
            try:
                items = list(platform.unpack(value))
            except _MALFORMED:
                items = [
                    Skip("rejected", f"the record is malformed {platform.layout.name}", position, record)
                ]
        for item in items:
            if isinstance(item, Skip):
                self.skips.append(item)
            else:
                group = self.groups[platform, False]
                group.posts.append(item)
                group.positions.append(position)


def _decode_each(decoder: "msgspec.json.Decoder[Any]", records: Sequence[bytes], fallback: Any) -> list[Any]:
    values: list[Any] = []
    decoded = map(decoder.decode, records)
    while True:
        try:
            values.extend(decoded)  # keeps what precedes a failure, and the map goes on after it
        except _UNDECODABLE:
            values.append(fallback)
        else:
            return values
