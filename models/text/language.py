"""Which language a post is in, and what to assume when one short post cannot tell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pycld2

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.stage import runs

UNKNOWN = "und"
MIN_SHARE = 0.02  # of recent posts, for a detected language to stand beside the main one
MIN_POSTS = 3
ENOUGH_POSTS = 200  # recent posts that establish a language whatever its share
KEPT_PER_HOUR = 0.97

# Links, names and tags say little about the language; CLD2 refuses control and unassigned characters.
_NOISE = r"https?://\S*|[@#][\pL\pN_]+|[^\pL\pM\pN\pP ]+"
_OTHER_SCRIPT = r"[^\p{Latin}\P{L}]{2}"
# CLD2's old codes, and neighbours that it cannot tell apart in a few words.
_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "sco": "en", "ms": "id", "nn": "no", "gl": "pt"}


def guess_languages(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each text's language by CLD2, or null where it is doubtful."""
    cleaned = pc.replace_substring_regex(texts, _NOISE, " ").cast(pa.binary())
    return pa.array(map(_guess, cleaned.to_pylist()), pa.string(), size=len(texts))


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
    """The stream's recent languages. Doubtful posts, and stray guesses, go to the commonest."""

    def __init__(self) -> None:
        self._counts: dict[str, float] = {}

    def settle(self, hours: Array, languages: pa.ChunkedArray, is_settled: Array) -> pa.Array:
        """The language of each post, for posts in order of time."""
        encoded = languages.fill_null(UNKNOWN).combine_chunks().dictionary_encode()
        names = sorted({UNKNOWN, *self._counts, *encoded.dictionary.to_pylist()})
        codes = np.searchsorted(names, encoded.dictionary.to_pylist())[encoded.indices.to_numpy()]
        unknown = names.index(UNKNOWN)
        counts = np.array([self._counts.get(name, 0.0) for name in names])
        bounds = runs(hours)
        for start, stop in zip(bounds[:-1], bounds[1:], strict=True):
            hour = codes[start:stop]
            counts = counts * KEPT_PER_HOUR + np.bincount(hour, minlength=len(names))
            counts[unknown] = 0
            main = counts.argmax()
            needed = min(max(MIN_POSTS, MIN_SHARE * counts[main]), ENOUGH_POSTS)
            if counts[main]:
                hour[(counts[hour] < needed) & ~is_settled[start:stop]] = main
        self._counts = {name: count for name, count in zip(names, counts, strict=True) if count}
        return pa.array(names).take(codes)

    def save(self) -> Arrays:
        return {
            "languages": np.array(list(self._counts), str),
            "counts": np.array(list(self._counts.values())),
        }

    def load(self, arrays: Arrays) -> None:
        self._counts = dict(zip(arrays["languages"].tolist(), arrays["counts"].tolist(), strict=True))
