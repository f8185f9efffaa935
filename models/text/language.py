"""Which language a post is in, and what to assume when one short post cannot tell."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pycld2

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.stage import runs
from groundswell.models.text import vocabulary
from groundswell.models.text.words import split_words

UNKNOWN = "und"
MIN_SHARE = 0.02  # of recent posts, for a detected language to stand beside the main one
MIN_POSTS = 3
ENOUGH_POSTS = 200  # recent posts that establish a language whatever its share
KEPT_PER_HOUR = 0.97
GUESS_VOTES, MAIN_VOTES = 2.0, 1.5  # beside one vote for each word of grammar

# Links, names and tags say little about the language; CLD2 refuses control and unassigned characters.
_NOISE = r"https?://\S*|[@#][\pL\pN_]+|[^\pL\pM\pN\pP ]+"
_OTHER_SCRIPT = r"[^\p{Latin}\P{L}]{2}"
# CLD2's old codes, and neighbours that it cannot tell apart in a few words.
_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "sco": "en", "ms": "id", "nn": "no", "gl": "pt"}


def guess_languages(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each text's language by CLD2, or null where it is doubtful."""
    cleaned = pc.replace_substring_regex(texts, _NOISE, " ").cast(pa.binary())
    distinct = pc.unique(cleaned)
    guesses = pa.array(map(_guess, distinct.to_pylist()), pa.string(), size=len(distinct))
    return guesses.take(pa.array(np.asarray(pc.index_in(cleaned, distinct))))


def _guess(text: bytes) -> str | None:
    is_reliable, _, found = pycld2.detect(text, True)
    code: str = found[0][1]
    return _CODES.get(code, code) if is_reliable and code != "un" and not code.startswith("xx") else None


def add_guesses(posts: pa.Table) -> pa.Table:
    """Fills in `language` where CLD2 is confident, and adds `is_settled`: the language needs no second look.

    That is so when the record gave it, or when the script gives it away.
    """
    is_blank = posts["language"].is_null().combine_chunks()
    texts = posts["text"].filter(is_blank)
    guesses = guess_languages(texts)
    languages = pc.replace_with_mask(posts["language"].combine_chunks(), is_blank, guesses)
    is_settled = ~np.asarray(is_blank)
    may_differ = np.flatnonzero(np.asarray(is_blank) & np.asarray(languages.is_valid()))
    may_differ = may_differ[~np.asarray(pc.string_is_ascii(posts["text"]))[may_differ]]
    is_settled[may_differ] = pc.match_substring_regex(posts["text"].take(may_differ), _OTHER_SCRIPT)
    posts = posts.set_column(posts.schema.get_field_index("language"), "language", languages)
    return posts.append_column("is_settled", pa.array(is_settled))


class LanguageMix:
    """The stream's recent languages. A doubtful post goes to an established one, usually the main one."""

    def __init__(self) -> None:
        self._counts: dict[str, float] = {}

    def settle(self, posts: pa.Table) -> pa.Array:
        """The language of each post, for posts from `add_guesses` in order of `hour`."""
        encoded = posts["language"].fill_null(UNKNOWN).combine_chunks().dictionary_encode()
        names = sorted({UNKNOWN, *self._counts, *encoded.dictionary.to_pylist()})
        codes = np.searchsorted(names, encoded.dictionary.to_pylist())[encoded.indices.to_numpy()]
        bounds = runs(posts["hour"].to_numpy())
        counts = self._count(names, codes, bounds)

        hours = np.repeat(np.arange(len(counts)), np.diff(bounds))
        most = counts.max(axis=1, keepdims=True)
        main = np.where(most[:, 0] > 0, counts.argmax(axis=1), names.index(UNKNOWN))
        is_established = counts >= np.clip(MIN_SHARE * most, np.minimum(MIN_POSTS, most), ENOUGH_POSTS)
        doubtful = np.flatnonzero((codes != main[hours]) & ~np.asarray(posts["is_settled"]))

        # CLD2 errs on short texts, often towards English, so words of grammar get a say.
        votes = np.zeros((len(doubtful), len(names)))
        words = split_words(posts["text"].take(doubtful))
        plain, owners = vocabulary.plain(words.vocabulary), words.posts()
        for code in np.flatnonzero((is_established & (counts > 0)).any(axis=0)):
            is_grammar = np.asarray(pc.is_in(plain, vocabulary.stop_words(names[code])))
            votes[:, code] = np.bincount(owners[is_grammar[words.codes]], minlength=len(doubtful))
        rows, hours = np.arange(len(doubtful)), hours[doubtful]
        votes[rows, codes[doubtful]] += GUESS_VOTES
        votes[~is_established[hours] | (counts[hours] == 0)] = -np.inf
        votes[rows, main[hours]] = np.maximum(votes[rows, main[hours]], 0) + MAIN_VOTES
        codes[doubtful] = votes.argmax(axis=1)
        return pa.array(names).take(codes)

    def _count(self, names: list[str], codes: Array, bounds: Array) -> Array:
        """The recent posts in each language at the end of each hour."""
        counts = np.zeros((len(bounds), len(names)))
        counts[0] = [self._counts.get(name, 0.0) for name in names]
        for hour, (start, stop) in enumerate(itertools.pairwise(bounds)):
            counts[hour + 1] = counts[hour] * KEPT_PER_HOUR + np.bincount(
                codes[start:stop], minlength=len(names)
            )
        counts[:, names.index(UNKNOWN)] = 0
        self._counts = {name: count for name, count in zip(names, counts[-1], strict=True) if count}
        return counts[1:]

    def save(self) -> Arrays:
        return {
            "languages": np.array(list(self._counts), str),
            "counts": np.array(list(self._counts.values())),
        }

    def load(self, arrays: Arrays) -> None:
        self._counts = dict(zip(arrays["languages"].tolist(), arrays["counts"].tolist(), strict=True))
