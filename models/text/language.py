"""Which language a post is in, and what to assume when one short post cannot tell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pycld2

from groundswell.formats.arrays import Array, Arrays, whole
from groundswell.models.kernels import kernel
from groundswell.models.text import vocabulary
from groundswell.models.text.words import hash_strings, split_words

UNKNOWN = "und"
MIN_SHARE = 0.02  # of recent posts, for a detected language to stand beside the main one
MIN_POSTS = 3
ENOUGH_POSTS = 200  # recent posts that establish a language whatever its share
KEPT_PER_HOUR = 0.97
GUESS_VOTES, MAIN_VOTES = 2.0, 1.5  # beside one vote for each word of grammar
SAMPLE_ONE_IN = 16
ENOUGH_SAMPLED, STRAY_SAMPLED = 40, 1.5  # recent posts that make a sample, and that chance can put in it
NOISE_ODDS = 4  # where CLD2 is at a loss this many times for each guess, its guesses are chance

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


class LanguageMix:
    """The stream's recent languages. A doubtful post goes to an established one, usually the main one.

    CLD2 would take longer than all the rest of the job. So it reads a sample, and reads every post only in
    hours when that sample is thin or shows a second language.
    """

    def __init__(self) -> None:
        self._counts, self._sampled = _Recent(), _Recent()

    def settle(self, posts: pa.Table) -> pa.Array:
        """The language of each post, for posts of whole hours."""
        hours = np.unique(posts["hour"].to_numpy(), return_inverse=True)[1]
        guesses, is_settled = self._guess(posts, hours)
        names, codes, counts, _ = self._counts.add(guesses, hours, hours.max() + 1)

        most = counts.max(axis=1, keepdims=True)
        main = _commonest(names, counts)
        is_established = counts >= np.clip(MIN_SHARE * most, np.minimum(MIN_POSTS, most), ENOUGH_POSTS)
        doubtful = np.flatnonzero((codes != main[hours]) & ~is_settled)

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

    def _guess(self, posts: pa.Table, hours: Array) -> tuple[pa.Array, Array]:
        """Each post's language or null, and whether that is beyond doubt: stated, or told by the script."""
        texts, languages = whole(posts["text"]), whole(posts["language"])
        is_blank, is_foreign = np.asarray(languages.is_null()), np.zeros(len(posts), bool)
        may_differ = np.flatnonzero(is_blank & ~np.asarray(pc.string_is_ascii(texts)))
        is_foreign[may_differ] = pc.match_substring_regex(texts.take(may_differ), _OTHER_SCRIPT)
        is_sampled = hash_strings(posts["id"]) >> 32 & SAMPLE_ONE_IN - 1 == 0
        is_read = is_blank & (is_foreign | is_sampled)
        languages = pc.replace_with_mask(languages, is_read, guess_languages(texts.filter(is_read)))

        sample = languages.filter(is_sampled), hours[is_sampled]
        names, _, counts, unreadable = self._sampled.add(*sample, hours.max() + 1)
        second, first = np.sort(np.pad(counts, ((0, 0), (1, 0))))[:, -2:].T
        is_uniform = (first >= ENOUGH_SAMPLED) & (second < np.maximum(first * MIN_SHARE / 2, STRAY_SAMPLED))
        is_noise = unreadable >= np.maximum(NOISE_ODDS * counts.sum(axis=1), ENOUGH_SAMPLED)
        is_due = is_blank & ~is_read & ~(is_uniform | is_noise)[hours]
        languages = pc.replace_with_mask(languages, is_due, guess_languages(texts.filter(is_due)))
        is_settled = ~is_blank | (is_foreign & np.asarray(languages.is_valid()))
        presumed = pa.array(names).take(_commonest(names, counts)[hours])
        return pc.if_else(is_blank & ~is_read & ~is_due, presumed, languages), is_settled

    def save(self) -> Arrays:
        return self._counts.save("all") | self._sampled.save("sampled")

    def load(self, arrays: Arrays) -> None:
        self._counts.load(arrays, "all")
        self._sampled.load(arrays, "sampled")


def _commonest(names: list[str], counts: Array) -> Array:
    return np.where(counts.any(axis=1), counts.argmax(axis=1), names.index(UNKNOWN))


class _Recent:
    """Decaying counts of posts by language."""

    def __init__(self) -> None:
        self._counts: dict[str, float] = {}

    def add(self, languages: pa.Array, hours: Array, span: int) -> tuple[list[str], Array, Array, Array]:
        """Takes posts of the next `span` hours.

        Returns names, each post's code, each hour's counts of the known languages, and of the UNKNOWN.
        """
        encoded = languages.fill_null(UNKNOWN).dictionary_encode()
        found = encoded.dictionary.to_pylist()
        names = sorted({UNKNOWN, *self._counts, *found})
        codes = np.array([names.index(name) for name in found], np.int64)[encoded.indices.to_numpy()]
        counts = np.bincount(hours * len(names) + codes, minlength=span * len(names)).astype(float)
        counts = counts.reshape(span, len(names))
        _accumulate(counts, np.array([self._counts.get(name, 0.0) for name in names]))
        self._counts = {name: count for name, count in zip(names, counts[-1], strict=True) if count}
        unknown = counts[:, names.index(UNKNOWN)].copy()
        counts[:, names.index(UNKNOWN)] = 0
        return names, codes, counts, unknown

    def save(self, label: str) -> Arrays:
        names, counts = np.array(list(self._counts), str), np.array(list(self._counts.values()))
        return {f"{label}_languages": names, f"{label}_counts": counts}

    def load(self, arrays: Arrays, label: str) -> None:
        names, counts = arrays[f"{label}_languages"].tolist(), arrays[f"{label}_counts"].tolist()
        self._counts = dict(zip(names, counts, strict=True))


@kernel
def _accumulate(counts: Array, before: Array) -> None:
    for hour in range(len(counts)):
        for code in range(len(before)):
            before[code] = counts[hour, code] = before[code] * KEPT_PER_HOUR + counts[hour, code]
