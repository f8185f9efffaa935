"""Splits posts into words, hashtags, mentions and links, in one pass over Arrow's UTF-8 bytes."""

import functools
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.models.kernels import kernel

LINK = "://"  # stands for every link
EMOJI = "*"  # stands for every pictograph

GAP, LETTER, SIGIL, PUNCTUATION, SYMBOL, UNSPACED, HIRAGANA, KATAKANA, VOWEL_SIGN = range(9)
_CODE_POINTS = 0x20000  # above this lie only rare ideographs and invisible tags
_SCRIPTS = (
    (0x0E00, 0x0EFF, UNSPACED),  # Thai, Lao
    (0x1000, 0x109F, UNSPACED),  # Myanmar
    (0x1780, 0x17FF, UNSPACED),  # Khmer
    (0x3005, 0x3007, UNSPACED),  # ideographic repetition and zero
    (0x3400, 0x9FFF, UNSPACED),  # Han
    (0x3040, 0x309F, HIRAGANA),
    (0x30A0, 0x30FF, KATAKANA),
    (0xFF66, 0xFF9F, KATAKANA),
)
_COLON, _SLASH, _SPACE, _STAR = b":/ *"


class Words(NamedTuple):
    """Post i's words are `vocabulary[codes[offsets[i]:offsets[i + 1]]]`, as they were written."""

    offsets: Array
    codes: Array
    vocabulary: pa.Array

    def posts(self) -> Array:
        """The post of each word."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


def split_words(texts: pa.Array | pa.ChunkedArray) -> Words:
    """Hashtags and mentions keep their sign; "?" and "!" are words; apostrophes and hyphens separate.

    Scripts without spaces give overlapping pairs of characters. In Japanese, a run of katakana is one
    word and hiragana, which mostly spells grammar, is left out.

    >>> words = split_words(pa.array(["L'eau monte! #Paris https://t.co/x 東京都"]))
    >>> words.vocabulary.take(words.codes).to_pylist()
    ['L', 'eau', 'monte', '!', '#Paris', '://', '東京', '京都']
    """
    offsets, ends, data = _scan(*utf8_buffers(texts), _character_classes())
    words = pa.LargeStringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(data))
    encoded = words.dictionary_encode()
    return Words(offsets, encoded.indices.to_numpy(), encoded.dictionary.cast(pa.string()))


def hash_strings(strings: pa.Array | pa.ChunkedArray) -> Array:
    """64-bit hashes that are the same in every process and release. Stored models depend on them."""
    return _hash(*utf8_buffers(strings))


def utf8_buffers(strings: pa.Array | pa.ChunkedArray) -> tuple[Array, Array]:
    strings = strings.cast(pa.large_string()).fill_null("")
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    _, ends, data = strings.buffers()
    bounds = np.frombuffer(ends, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return bounds.copy(), np.frombuffer(data or b"", np.uint8).copy()


@functools.cache
def _character_classes() -> Array:
    categories = np.array([unicodedata.category(chr(point)) for point in range(_CODE_POINTS)])
    classes = np.where(np.isin(categories.astype("U1"), ["L", "M", "N"]), LETTER, GAP).astype(np.uint8)
    for first, last, script in _SCRIPTS:
        block = classes[first : last + 1]
        block[block == LETTER] = script
    classes[(classes == UNSPACED) & (categories == "Mn")] = VOWEL_SIGN  # belongs to the letter before it
    classes[categories == "So"] = SYMBOL
    classes[0xFE00:0xFE10] = classes[0x20E3] = GAP  # marks that only restyle an emoji
    for characters, kind in (("_\u200c", LETTER), ("#＃@＠", SIGIL), ("?!？！", PUNCTUATION)):
        classes[[ord(character) for character in characters]] = kind
    return classes


@kernel
def _peek(data: Array, at: int, end: int, classes: Array) -> tuple[int, int]:
    """The class of the character at a position, and the position after it."""
    if at >= end:
        return GAP, at
    lead = np.int64(data[at])
    if lead < 0x80:
        return np.int64(classes[lead]), at + 1  # type: ignore[return-value]
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> width)
    for step in range(1, width):
        point = point << 6 | (data[at + step] & 0x3F)
    return (np.int64(classes[point]) if point < _CODE_POINTS else GAP), at + width  # type: ignore[return-value]


@kernel
def _skip(data: Array, at: int, end: int, classes: Array, wanted: int) -> int:
    """The end of a run of characters whose classes are in the bit set."""
    while True:
        kind, after = _peek(data, at, end, classes)
        if not wanted >> kind & 1:
            return at
        at = after


@kernel
def _scan(bounds: Array, data: Array, classes: Array) -> tuple[Array, Array, Array]:
    size = bounds[-1] - bounds[0]
    offsets = np.zeros(len(bounds), np.int64)
    ends = np.zeros(size + 1, np.int64)
    out = np.empty(2 * size, np.uint8)  # pairs repeat each character
    count = filled = 0
    for post in range(len(bounds) - 1):
        at, end = bounds[post], bounds[post + 1]
        previous = GAP
        while at < end:
            kind, after = _peek(data, at, end, classes)
            start, stop = at, after  # the bytes to emit
            if kind in (LETTER, KATAKANA):
                stop = after = _skip(data, after, end, classes, 1 << kind)
                if after + 2 < end and data[after] == _COLON and data[after + 1] == data[after + 2] == _SLASH:
                    start, stop = after, after + 3
                    while after < end and _SPACE < data[after] < 0x80:
                        after += 1
            elif kind == SIGIL and previous != LETTER:
                is_tag = data[after - 1] & 0x1F == 3  # the last byte of either # sign
                wanted = 1 << LETTER | (15 << UNSPACED if is_tag else 0)
                stop = _skip(data, after, end, classes, wanted)
                if stop == after:
                    start = stop
                else:
                    after, kind = stop, GAP  # so that #one#two is two tags
            elif kind == UNSPACED:
                stop = after = _skip(data, after, end, classes, 1 << VOWEL_SIGN)
                following, pair_end = _peek(data, after, end, classes)
                if following == UNSPACED:
                    stop = _skip(data, pair_end, end, classes, 1 << VOWEL_SIGN)
                elif previous == UNSPACED:
                    start = stop
            elif kind == SYMBOL:
                stop = start + 1
            elif kind != PUNCTUATION:
                start = stop
            if stop > start:
                for source in range(start, stop):
                    out[filled] = _STAR if kind == SYMBOL else data[source]
                    filled += 1
                count += 1
                ends[count] = filled
            at, previous = after, kind
        offsets[post + 1] = count
    return offsets, ends[: count + 1], out[:filled]


@kernel
def _hash(bounds: Array, data: Array) -> Array:
    """FNV-1a, then a multiply and shift so that the low bits serve as well as the high."""
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for row in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)
        for at in range(bounds[row], bounds[row + 1]):
            value = (value ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
        value = (value ^ value >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes[row] = value ^ value >> np.uint64(29)
    return hashes.view(np.int64)
