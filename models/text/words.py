"""Splits posts into words, hashtags, mentions and links, in one pass over Arrow's UTF-8 bytes."""

import functools
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, binary_buffers
from groundswell.models.hashing import number
from groundswell.models.kernels import borrowing, kernel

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
_USUAL_WORD_BYTES = 5  # or more, with what lies between words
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
    return split_by_group(texts, np.zeros(len(texts), np.int64))[0]


def split_by_group(texts: pa.Array | pa.ChunkedArray, groups: Array) -> tuple[Words, Array]:
    """Gives a word one entry in the vocabulary for each group of posts that uses it, and those groups."""
    offsets, codes, owners, ends, data = _split(*binary_buffers(texts), groups, _character_classes())
    vocabulary = pa.StringArray.from_buffers(len(owners), pa.py_buffer(ends), pa.py_buffer(data))
    return Words(offsets, codes, vocabulary), owners


def hash_strings(strings: pa.Array | pa.ChunkedArray) -> Array:
    """64-bit hashes that are the same in every process and release. Stored models depend on them."""
    return _hash(*binary_buffers(strings))


@functools.cache
def _character_classes() -> Array:
    spelled = "".join(map(unicodedata.category, map(chr, range(_CODE_POINTS))))
    categories = np.frombuffer(spelled.encode(), "S2")
    classes = np.where(np.isin(categories.astype("S1"), [b"L", b"M", b"N"]), LETTER, GAP).astype(np.uint8)
    for first, last, script in _SCRIPTS:
        block = classes[first : last + 1]
        block[block == LETTER] = script
    classes[(classes == UNSPACED) & (categories == b"Mn")] = VOWEL_SIGN  # belongs to the letter before it
    classes[categories == b"So"] = SYMBOL
    classes[0xFE00:0xFE10] = classes[0x20E3] = GAP  # marks that only restyle an emoji
    for characters, kind in (("_\u200c", LETTER), ("#＃@＠", SIGIL), ("?!？！", PUNCTUATION)):
        classes[[ord(character) for character in characters]] = kind
    return classes


@borrowing
def _peek(data: Array, at: int, end: int, classes: Array) -> tuple[int, int]:
    """The class of the character at a position, and the position after it."""
    if at >= end:
        return GAP, at
    lead = np.int64(data[np.uint64(at)])
    if lead < 0x80:
        return np.int64(classes[np.uint64(lead)]), at + 1  # type: ignore[return-value]
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> width)
    for step in range(1, width):
        point = point << 6 | (data[at + step] & 0x3F)
    return (np.int64(classes[point]) if point < _CODE_POINTS else GAP), at + width  # type: ignore[return-value]


@borrowing
def _skip(data: Array, at: int, end: int, classes: Array, wanted: int) -> int:
    """The end of a run of characters whose classes are in the bit set."""
    while True:
        kind, after = _peek(data, at, end, classes)
        if not wanted >> kind & 1:
            return at
        at = after


@borrowing
def _scan(
    bounds: Array, data: Array, groups: Array, classes: Array, offsets: Array, hashes: Array, spans: Array
) -> bool:
    """Fills in the offsets of each post's words, their hashes with the post's group, and their byte spans.

    Returns whether there was room.
    """
    count = 0
    for post in range(len(bounds) - 1):
        at, end = bounds[post], bounds[post + 1]
        if count + end - at > len(hashes):
            return False
        previous = GAP
        while at < end:
            kind, after = _peek(data, at, end, classes)
            start, stop = at, after
            if kind in (LETTER, KATAKANA):
                stop = after = _skip(data, after, end, classes, 1 << kind)
                if after < end and data[after] == _SPACE:  # the commonest case, which saves a turn
                    after, kind = after + 1, GAP
                elif (
                    after + 2 < end and data[after] == _COLON and data[after + 1] == data[after + 2] == _SLASH
                ):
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
            elif kind != PUNCTUATION:
                start = stop
            if stop > start or kind == SYMBOL:  # a pictograph has an empty span
                hashes[count] = hash_span(data, start, stop) + groups[post] * 0x1E3779B97F4A7C15
                spans[count, 0], spans[count, 1] = start, stop
                count += 1
            at, previous = after, kind
        offsets[post + 1] = count
    return True


@kernel
def _split(
    bounds: Array, data: Array, groups: Array, classes: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """Offsets, codes, and the vocabulary's groups, offsets and bytes."""
    offsets = np.zeros(len(bounds), np.int64)
    for room in (len(data) // _USUAL_WORD_BYTES, len(data)):
        hashes, spans = np.empty(room, np.int64), np.empty((room, 2), np.uint32)
        if _scan(bounds, data, groups, classes, offsets, hashes, spans):
            break
    distinct, codes, _ = number(hashes[: offsets[-1]])
    owners, ends = np.empty(len(distinct), np.int64), np.zeros(len(distinct) + 1, np.int32)
    spelled = np.empty(2 * len(data), np.uint8)  # pairs repeat each character
    count = filled = 0
    for post, group in enumerate(groups):
        for word in range(offsets[post], offsets[post + 1]):
            if codes[word] == count:
                spelled[filled] = _STAR
                for at in range(spans[word, 0], spans[word, 1]):
                    spelled[filled] = data[at]
                    filled += 1
                filled += spans[word, 0] == spans[word, 1]
                owners[count], ends[count + 1] = group, filled
                count += 1
    return offsets, codes, owners, ends, spelled[:filled].copy()


@kernel
def _hash(bounds: Array, data: Array) -> Array:
    hashes = np.empty(len(bounds) - 1, np.int64)
    for row in range(len(hashes)):
        hashes[row] = hash_span(data, bounds[row], bounds[row + 1])
    return hashes


@borrowing
def hash_span(data: Array, start: int, stop: int) -> np.int64:
    """FNV-1a, then a multiply and shift so that the low bits serve as well as the high."""
    value = np.uint64(0xCBF29CE484222325)
    for at in range(np.uint64(start), np.uint64(stop)):
        value = (value ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
    value = (value ^ value >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(value ^ value >> np.uint64(29))
