"""Cutting JSON text into records: lines, arrays, indented objects and an account's export."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from groundswell.formats.reading.layout import CUT, FENCE, NOT_UTF8, NotPosts, Skip
from groundswell.formats.reading.options import MAX_JSON_BYTES, MIB
from groundswell.formats.reading.streams import LongLine, Stream, chunks, line_blocks

_TOO_LONG = f"the record is longer than {MAX_JSON_BYTES // MIB} MiB"
TOO_DEEP = "the record is nested too deeply"
_BETWEEN_RECORDS = b"[]},; \t\r\n"
# What precedes the posts in an X archive's tweets.js and in Mastodon's outbox.json.
_PREAMBLE = re.compile(rb'\s*(?:window\.YTD\.[\w.]+\s*=|\{\s*"@context"(?s:.{0,20000}?)"orderedItems"\s*:)')
_DOCUMENT = re.compile(rb'\s*(?:\[|\{[^\n]*+(?<!\})(?<!\}\r)\s*?\n[ \t]*["}])')
_JSON = re.compile(rb'\s*(?:\[\s*[\[\]{]|\{\s*["}])')
_JSON_LINE = re.compile(rb'^\{\s*"[^"\n]*"\s*:.*\}\s*$', re.M)
_OPENING_FENCE = re.compile(rb"\s*%s\r?\n" % FENCE)
_FENCE_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*%s\s*" % FENCE)
_SEAM = re.compile(r"[\s,\ufeff]+")
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)

Records = tuple[int, list[bytes]]  # the first one's position, and records that follow each other


def is_json(head: bytes) -> bool:
    head = head[_start(head) :]
    if _JSON.match(head) or _PREAMBLE.match(head):
        return True
    lines = [line for line in head.split(b"\n", 20)[:20] if line.strip()]  # the first may be cut, or a log's
    return 2 * sum(bool(_JSON_LINE.match(line)) for line in lines) >= len(lines) > 0


def is_json_lines(head: bytes) -> bool:
    head = head[_start(head) :]
    return not (_DOCUMENT.match(head) or _PREAMBLE.match(head) or (b"\r" in head and b"\n" not in head))


def _start(head: bytes) -> int:
    """Where the JSON begins, past a BOM and a Markdown fence."""
    marked = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
    fence = _OPENING_FENCE.match(head, marked)
    return fence.end() if fence else marked


def records(stream: Stream) -> Iterator[Records | Skip]:
    return line_records(stream, 1) if is_json_lines(stream.head) else _document_records(stream)


def line_records(stream: Stream, line: int) -> Iterator[Records | Skip]:
    for block in line_blocks(stream, MAX_JSON_BYTES, MIB):  # small enough for the processor's cache
        if isinstance(block, LongLine):
            yield Skip("rejected", _TOO_LONG, line, block.start)
            line += 1
        else:
            yield line, block
            line += len(block)


def _document_records(stream: Stream) -> Iterator[Records | Skip]:
    """The outermost objects, numbered from 1, without ever holding the whole document."""
    start = _start(stream.head)
    preamble = _PREAMBLE.match(stream.head, start)
    stream.read(preamble.end() if preamble else start)
    rest, number = b"", 1
    for chunk in chunks(stream):
        records, rest = _split_objects(rest + chunk)
        yield number, records
        number += len(records)
        if len(rest) > MAX_JSON_BYTES:
            raise NotPosts(f"record {number} is not closed within {MAX_JSON_BYTES // MIB} MiB, the limit")
    if rest.strip(_BETWEEN_RECORDS):
        yield number, [rest.lstrip(_BETWEEN_RECORDS)]


def _split_objects(data: bytes) -> tuple[list[bytes], bytes]:
    """The outermost objects, with any stray text between them, and what follows the last."""
    octets = np.frombuffer(data.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    braces = np.flatnonzero((octets == ord("{")) | (octets == ord("}")))
    braces = braces[np.searchsorted(np.flatnonzero(octets == ord('"')), braces) % 2 == 0]
    opens = octets[braces] == ord("{")
    depth = np.cumsum(np.where(opens, 1, -1))
    depth -= np.minimum.accumulate(np.minimum(depth, 0))  # a brace that closes the preamble
    was_outside = np.append(0, depth)[:-1] == 0
    starts, stops = braces[opens & was_outside], braces[(depth == 0) & ~was_outside] + 1
    records, at = [], 0
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=False):
        if stray := data[at:start].strip(_BETWEEN_RECORDS):
            records.append(stray)
        records.append(data[start:stop])
        at = stop
    return records, data[at:]


def decode(record: bytes) -> list[Any]:
    """The values in a record, which is nearly always one. A ValueError gives the reason if it has none."""
    try:
        try:
            return [msgspec.json.decode(record)]
        except (msgspec.DecodeError, UnicodeError):
            return [] if _FENCE_LINE.fullmatch(record) else _decode_leniently(record)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


def _decode_leniently(record: bytes) -> list[Any]:
    """Allows lone surrogates, NaN, raw tabs, and the seams of files that were joined."""
    try:
        text = record.decode(errors="surrogatepass").strip("\ufeff\x1e, \t\r\n")
    except UnicodeDecodeError as error:
        raise ValueError(CUT if error.end == len(record) else NOT_UTF8) from None
    values, at = [], 0
    while at < len(text):
        try:
            value, end = _LENIENT.raw_decode(text, at)
        except ValueError:
            cut = text.startswith("{") and not text.endswith("}")
            raise ValueError(CUT if cut else "the record is not valid JSON") from None
        values.append(value)
        at = seam.end() if (seam := _SEAM.match(text, end)) else end
    return values
