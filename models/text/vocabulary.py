"""What each language's words mean to the job: folding, stop words and stems."""

import functools
import runpy
from collections.abc import Callable, Iterator
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from groundswell.formats.arrays import Array, rewrite, whole

_GRAMMAR_LISTS = {
    "da": "DANISH", "de": "GERMAN", "en": "EN_PLUS", "es": "SPANISH", "fr": "FRENCH", "it": "ITALIAN",
    "nl": "DUTCH", "no": "NORWEGIAN", "pt": "PORTUGUESE", "ru": "RUSSIAN", "sv": "SWEDISH",
}  # fmt: skip
_PLATFORM_WORDS = ("rt", "mt", "via", "amp", "http", "https", "htt", "www")
_PRONOUNS = {
    "de": "ich mich mir mein meine du dich dir dein deine",
    "en": "i im ive me my mine myself you u ur your youre yourself ya",
    "es": "yo me mi mis conmigo te ti tu tus contigo",
    "fr": "je j me moi mon ma mes tu te toi ton ta tes",
    "it": "io mi me mio mia tu ti te tuo tua",
    "nl": "ik me mij mijn je jij jou jouw",
    "pt": "eu me mim meu minha voce vc te teu tua",
}


class Languages(NamedTuple):
    """The language of each of some words: `names[codes[i]]`."""

    names: list[str]
    codes: Array

    def take(self, rows: Array) -> "Languages":
        return Languages(self.names, self.codes[rows])

    def groups(self) -> Iterator[tuple[str, Array]]:
        return ((name, np.flatnonzero(self.codes == code)) for code, name in enumerate(self.names))

    def listed(self, words: pa.Array, list_for: Callable[[str], pa.Array]) -> Array:
        """Whether each word is on its own language's list."""
        found = np.zeros(len(words), bool)
        for language, rows in self.groups():
            found[rows] = pc.is_in(words.take(rows), list_for(language))
        return found


def fold(word: str) -> str:
    """One spelling for all cases and Unicode forms of a word."""
    return str(fold_all(pa.array([word]))[0].as_py())


def compatible(words: pa.Array) -> pa.Array:
    """In Unicode's form NFKC."""
    return beyond_ascii(words, lambda rest: pc.utf8_normalize(rest, "NFKC"))


def fold_all(words: pa.Array) -> pa.Array:
    return beyond_ascii(pc.ascii_lower(words), lambda rest: pc.utf8_lower(pc.utf8_normalize(rest, "NFKC")))


def plain(words: pa.Array) -> pa.Array:
    return unaccented(fold_all(words))


def unaccented(folded: pa.Array) -> pa.Array:
    """Without the accents of Latin letters, which people often leave out."""

    def without_accents(rest: pa.Array) -> pa.Array:
        apart = pc.utf8_normalize(rest, "NFD")
        return pc.utf8_normalize(pc.replace_substring_regex(apart, r"([a-z])\p{Mn}+", r"\1"), "NFC")

    return beyond_ascii(folded, without_accents)


def beyond_ascii(words: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Applies a slow change that would leave ASCII as it is."""
    words = whole(words)
    return rewrite(words, pc.invert(pc.string_is_ascii(words)), change)


@functools.cache
def stop_words(language: str) -> pa.Array:
    """Words of grammar, which are dropped."""
    name = _GRAMMAR_LISTS.get(language)
    words = plain(pa.array(_grammar_lists()[f"STOPWORDS_{name}"])) if name else common_words(language)
    return pa.concat_arrays([words, pa.array(_PLATFORM_WORDS)])


@functools.cache
def _grammar_lists() -> dict[str, tuple[str, ...]]:
    """Importing the module would import its whole package, and SciPy with it."""
    return runpy.run_path(str(distribution("bm25s").locate_file("bm25s/stopwords.py")))


@functools.cache
def common_words(language: str) -> pa.Array:
    """A broad list. It holds words that can matter ("fire", "general"), so these only weigh less."""
    from stop_words import safe_get_stop_words

    return plain(pa.array(safe_get_stop_words("nb" if language == "no" else language), pa.string()))


def pronouns(language: str) -> pa.Array:
    """First and second person singular, the signature of chatter."""
    return pa.array(_PRONOUNS.get(language, "").split(), pa.string())


def stem(words: pa.Array, language: str) -> pa.Array:
    """Snowball stems, or the words themselves in a language that has no stemmer."""
    try:
        stemmer = Stemmer.Stemmer(language, 0)  # no cache: the words are all distinct
    except KeyError:
        return words
    spelled = words.cast(pa.binary()).to_numpy(zero_copy_only=False)  # which the stemmer takes as they are
    return pa.array(stemmer.stemWords(spelled), pa.binary()).cast(pa.string())
