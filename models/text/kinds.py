"""What kind of word each one is, as bits, and how many of each kind a post has."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.models.kernels import kernel
from groundswell.models.text import vocabulary, words

WORD, NUMERAL, CAPITALISED, SHOUTED, NAME, RT, LINK, QUESTION, EXCLAMATION, EMOJI = range(10)
TAG, PRONOUN, GRAMMAR = range(10, 13)
_BITS = 16
_BY_OPENING = {  # three characters tell these
    WORD: r"^[\pL\pN]",
    NUMERAL: r"^\pN",
    CAPITALISED: r"^\p{Lu}\p{Ll}",
    SHOUTED: r"^\p{Lu}{3}",
    NAME: "^@",
    RT: "^[Rr][Tt]$",
    LINK: f"^{words.LINK}$",
    QUESTION: r"^\?$",
    EXCLAMATION: "^!$",
    EMOJI: f"^[{words.EMOJI}]$",
}


def word_kinds(written: pa.Array, plain: pa.Array, languages: vocabulary.Languages) -> Array:
    openings = pc.utf8_slice_codeunits(written, 0, 3).dictionary_encode()
    kinds = np.zeros(len(openings.dictionary), np.uint16)
    for kind, pattern in _BY_OPENING.items():
        kinds[np.asarray(pc.match_substring_regex(openings.dictionary, pattern))] |= 1 << kind
    kinds = kinds[openings.indices.to_numpy()]
    signed = np.flatnonzero(pc.starts_with(written, "#"))
    kinds[signed[np.asarray(pc.match_substring_regex(written.take(signed), r"\pL"))]] |= 1 << TAG
    kinds[languages.listed(plain, vocabulary.pronouns)] |= 1 << PRONOUN
    kinds[languages.listed(plain, vocabulary.stop_words)] |= 1 << GRAMMAR
    return np.asarray(kinds)


@kernel
def count_kinds(offsets: Array, codes: Array, kinds: Array) -> Array:
    """By post and kind."""
    counts = np.zeros((len(offsets) - 1, _BITS), np.int32)
    for post in range(len(counts)):
        for at in range(offsets[post], offsets[post + 1]):
            bits = np.int32(kinds[codes[at]])
            for kind in range(_BITS):
                counts[post, kind] += bits >> kind & 1
    return counts
