"""The terms of posts as a topic sees them: no mentions, links or stop words, hashtags kept, all stemmed."""

import functools
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from groundswell.formats.arrays import Array
from groundswell.models.text import Words, split_words, vocabulary

MIN_PART, MAX_PART = 4, 14  # letters of a word that is looked for inside another
MAX_COMPOUND = 48
_STRETCHED = re.compile(r"(.)\1+")


@dataclass(frozen=True)
class Terms:
    """A 0-or-1 matrix of posts by `stems`, with the words that they came from."""

    matrix: sparse.csr_array
    stems: pa.Array
    words: Words  # in plain spelling, without the # of hashtags
    word_terms: Array  # the column of each distinct word's own stem, or -1

    def having(self, stems: pa.Array) -> Array:
        """Whether each post has any of the stems."""
        return np.asarray(self.matrix @ np.asarray(pc.is_in(self.stems, stems), np.float32) > 0)

    def spell(self, columns: Array, start: int, stop: int) -> list[str]:
        """The commonest spelling of each term in a range of posts."""
        codes = self.words.codes[self.words.offsets[start] : self.words.offsets[stop]]
        codes = codes[np.isin(self.word_terms[codes], columns)]
        used = pa.table({"term": self.word_terms[codes], "word": self.words.vocabulary.take(codes)})
        counts = used.group_by(["term", "word"]).aggregate([([], "count_all")])
        counts = counts.sort_by([("count_all", "ascending"), ("word", "descending")])
        commonest = dict(zip(counts["term"].to_pylist(), counts["word"].to_pylist(), strict=True))
        return [commonest.get(column) or self.stems[column].as_py() for column in columns.tolist()]


class Lexicon:
    """The words that a topic's training posts used. It reads other words by the known ones inside them.

    >>> lexicon = Lexicon("en", ["pizza", "national", "hungry"])
    >>> lexicon.find_terms(pa.array(["#NationalPizzaDay"])).stems.to_pylist()
    ['nationalpizzadai', 'nation', 'pizza']
    """

    def __init__(self, language: str, known: Iterable[str]) -> None:
        self.language = language
        self.known = frozenset(known)
        self._listed = pa.array(list(self.known), pa.string())
        self._openings = {word[:MIN_PART] for word in self.known}
        self._parts = functools.lru_cache(maxsize=200_000)(self._find_parts)

    @classmethod
    def learn(cls, texts: pa.Array, language: str, min_uses: int = 3) -> "Lexicon":
        words = split_words(texts)
        uses = np.bincount(words.codes, minlength=len(words.vocabulary))
        table = pa.table({"word": vocabulary.plain(words.vocabulary), "uses": uses})
        table = table.filter(pc.match_substring_regex(table["word"], r"^\pL+$"))
        table = table.group_by("word").aggregate([("uses", "sum")])
        return cls(language, table.filter(pc.field("uses_sum") >= min_uses)["word"].to_pylist())

    def find_terms(self, texts: pa.Array | pa.ChunkedArray) -> Terms:
        words = plain_words(texts)
        bare = words.vocabulary
        is_term = pc.match_substring_regex(bare, r"^[\pL\pN].*\pL|^\pL.|^[\p{Han}\p{Hangul}]")
        own = np.flatnonzero(np.asarray(is_term) & ~self._is_stop_word(bare))
        unknown = own[~np.asarray(pc.is_in(bare.take(own), self._listed))]
        found = pa.array(map(self._parts, bare.take(unknown).to_pylist()), pa.list_(pa.string()))
        parts = found.flatten()
        matters = ~self._is_stop_word(parts)
        owners = np.concatenate([own, unknown[pc.list_parent_indices(found).to_numpy()][matters]])

        spellings = pa.concat_arrays([bare.take(own), parts.filter(matters)])
        algorithm = "porter" if self.language == "en" else self.language
        stems = vocabulary.stem(spellings, algorithm).dictionary_encode()
        columns = stems.indices.to_numpy()
        word_terms = np.full(len(bare), -1)
        word_terms[own] = columns[: len(own)]

        shape = len(texts), len(bare), len(stems.dictionary)
        by_word = sparse.csr_array((np.ones(len(words.codes), bool), words.codes, words.offsets), shape[:2])
        by_term = sparse.csr_array((np.ones(len(owners), bool), (owners, columns)), shape[1:])
        return Terms((by_word @ by_term).astype(np.float32), stems.dictionary, words, word_terms)

    def stems_of(self, written: Iterable[str]) -> pa.Array:
        """The stems of some words themselves, not of their parts."""
        terms = self.find_terms(pa.array(list(written), pa.string()))
        return terms.stems.take(np.unique(terms.word_terms[terms.word_terms >= 0]))

    def _is_stop_word(self, words: pa.Array) -> Array:
        return np.asarray(pc.is_in(words, vocabulary.stop_words(self.language)), bool)

    def _find_parts(self, word: str) -> list[str]:
        """The word that was stretched ("fooood"), or else the longest known words from left to right."""
        if len(word) > MAX_COMPOUND:
            return []
        if _STRETCHED.search(word):
            doubled = _STRETCHED.sub(r"\1\1", word)
            for shorter in (doubled, doubled[:-1], _STRETCHED.sub(r"\1", word)):
                if shorter in self.known and shorter[-1] == word[-1]:
                    return [shorter]
        parts = []
        start = 0
        while start <= len(word) - MIN_PART:
            length = 1
            if word[start : start + MIN_PART] in self._openings:
                for stop in range(min(len(word), start + MAX_PART), start + MIN_PART - 1, -1):
                    if word[start:stop] in self.known:
                        parts.append(word[start:stop])
                        length = stop - start
                        break
            start += length
        return parts


def plain_words(texts: pa.Array | pa.ChunkedArray) -> Words:
    words = split_words(texts)
    plain = pc.utf8_ltrim(vocabulary.plain(words.vocabulary), "#").dictionary_encode()
    return Words(words.offsets, plain.indices.to_numpy()[words.codes], plain.dictionary)


class Phrases:
    """Finds whole words, or runs of them, in any letter case and with or without a #."""

    def __init__(self, written: Iterable[str]) -> None:
        words = plain_words(pa.array(list(written), pa.string()))
        flat = words.vocabulary.take(words.codes).to_pylist()
        self._phrases = [
            flat[start:stop] for start, stop in itertools.pairwise(words.offsets) if stop > start
        ]
        self._vocabulary = words.vocabulary

    def found_in(self, words: Words) -> Array:
        """Whether each post has any of the phrases. Takes `plain_words`."""
        found = np.zeros(len(words.offsets) - 1, bool)
        listed = pc.index_in(words.vocabulary, self._vocabulary).fill_null(-1).to_numpy()[words.codes]
        at = np.flatnonzero(listed >= 0)
        posts = np.searchsorted(words.offsets, at, "right") - 1
        code_of = {word: code for code, word in enumerate(self._vocabulary.to_pylist())}
        for phrase in self._phrases if len(at) else ():
            fits = np.flatnonzero(at + len(phrase) <= words.offsets[posts + 1])
            for step, word in enumerate(phrase):
                fits = fits[listed[at[fits] + step] == code_of[word]]
            found[posts[fits]] = True
        return found
