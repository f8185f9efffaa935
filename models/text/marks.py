"""Things that posts have in common besides terms: an author, a hashtag, a spelling, a wording.

A mark is a hash whose lowest three bits give its kind, so that one bag can count all kinds.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array, binary_buffers
from groundswell.models.bags import ENTRY, Bags
from groundswell.models.kernels import kernel
from groundswell.models.text.vocabulary import beyond_ascii, fold_all
from groundswell.models.text.words import Words, hash_span, hash_strings

AUTHOR, HASHTAG, CAPITALS, WORDING, OPENING = range(5)
KIND_MASK = 7
# A CAPITALS mark has its HASHTAG mark's high bits, then its spelling's hash and its number of words.
TAG_MASK, SPELLING_MASK, WORDS_SHIFT, WORDS_MASK = ~0xFFFF, 0xFFC0, 3, 7
OPENING_WORDS = 3
MAX_TAGS = 32  # of a post
_ZERO, _NINE, _AT = b"09@"


def find_marks(
    authors: pa.ChunkedArray, words: Words, is_credit: Array, hashtags: pa.Array, terms: Bags
) -> Bags:
    """Each post's distinct marks. The words are folded."""
    tags = hashtags.values.dictionary_encode()
    tag_marks = hash_strings(fold_all(tags.dictionary)) & TAG_MASK
    # Several capitals, one of them after a small letter or before one: #BadNames and #NYCMarathon, not #NYC.
    is_phrase = np.asarray(pc.match_substring_regex(tags.dictionary, r"\p{Ll}\p{Lu}|\p{Lu}.*\p{Lu}\p{Ll}"))
    tag_words = np.asarray(pc.count_substring_regex(tags.dictionary, r"\p{Lu}\p{Ll}+|\p{Lu}+")).clip(
        0, WORDS_MASK
    )
    spelled = tag_marks | hash_strings(tags.dictionary) & SPELLING_MASK | tag_words << WORDS_SHIFT | CAPITALS
    return _collect(
        np.where(np.asarray(authors.is_valid()), hash_strings(authors), 0),
        hashtags.offsets.to_numpy().astype(np.int64),
        (tag_marks | HASHTAG)[tags.indices.to_numpy()],
        np.where(is_phrase, spelled, 0)[tags.indices.to_numpy()],
        terms,
        words.offsets,
        words.codes,
        is_credit,
        _masked(words.vocabulary),
    )


def _masked(words: pa.Array) -> Array:
    """Hashes of the words without names and numbers, which a template fills in."""
    words = beyond_ascii(words, lambda rest: pc.replace_substring_regex(rest, r"\pN", "0"))
    return _hash_masked(*binary_buffers(words))


@kernel
def _hash_masked(bounds: Array, data: Array) -> Array:
    hashes, masked = np.empty(len(bounds) - 1, np.int64), np.empty(len(data) + 1, np.uint8)
    for word in range(len(hashes)):
        size, was_digit = 0, False
        for at in range(bounds[word], bounds[word + 1]):
            is_digit = _ZERO <= data[at] <= _NINE or data[bounds[word]] == _AT
            masked[size] = _ZERO if is_digit else data[at]
            size, was_digit = size + (not (is_digit and was_digit)), is_digit
        hashes[word] = hash_span(masked, 0, size)
    return hashes


@kernel
def _collect(
    authors: Array,
    tag_offsets: Array,
    tags: Array,
    capitals: Array,
    terms: Bags,
    word_offsets: Array,
    codes: Array,
    is_credit: Array,
    masked: Array,
) -> Bags:
    offsets = np.zeros(len(authors) + 1, np.int64)
    marks = np.empty(3 * len(authors) + 2 * len(tags), ENTRY)
    filled = 0
    for post in range(len(authors)):
        first = tag_offsets[post]
        for tag in range(first, min(tag_offsets[post + 1], first + MAX_TAGS)):
            earlier = first
            while tags[earlier] != tags[tag]:
                earlier += 1
            for mark in (tags[tag], capitals[tag]):
                if mark and earlier == tag:
                    marks[filled].key = mark
                    filled += 1
        wording = opening = taken = 0
        for term in range(terms.offsets[post], terms.offsets[post + 1]):
            wording ^= terms.entries[term].key
        for word in range(word_offsets[post], word_offsets[post + 1]):
            if not is_credit[word]:
                opening = opening * 31 + masked[codes[word]]
                taken += 1
                if taken == OPENING_WORDS:
                    break
        for value, kind in ((authors[post], AUTHOR), (wording, WORDING), (opening, OPENING)):
            if value:
                marks[filled].key = value & ~KIND_MASK | kind
                filled += 1
        offsets[post + 1] = filled
    for at in range(filled):
        marks[at].weight = marks[at].posts = 1
    return Bags(offsets, marks[:filled])
