"""Turns a table of posts into the columns that clustering and the features read.

All the thinking is done once for each distinct word; a kernel then spreads it over the posts.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.models.kernels import kernel
from groundswell.models.text import vocabulary
from groundswell.models.text.marks import find_marks
from groundswell.models.text.traits import count_traits, fill_social_marks
from groundswell.models.text.vocabulary import Languages
from groundswell.models.text.words import Words, hash_strings, split_words

HASHTAG_WEIGHT = 1.5
TAG_PART_WEIGHT = 0.75
MENTION_WEIGHT = 0.5
COMMON_WORD_WEIGHT = 0.5
MAX_TERMS = 128  # of a post; the opening of an essay says what it is about
THREADED_POSTS = 20_000


def tokenise(posts: pa.Table) -> pa.Table:
    """Adds `hashtags`, `marks`, `traits` and the terms, and reads null social marks from the text.

    `terms`, `weights` and `spellings` are parallel lists: each distinct term's hash, its weight before
    idf, and the word that it came from. Rows keep their order.
    """
    if len(posts) < THREADED_POSTS:
        return _tokenise(posts)
    with ThreadPoolExecutor(2) as pool:  # Arrow and the kernels release the GIL
        return pa.concat_tables(pool.map(_tokenise, (posts[: len(posts) // 2], posts[len(posts) // 2 :])))


def _tokenise(posts: pa.Table) -> pa.Table:
    words, languages = vocabulary.by_language(split_words(posts["text"]), posts["language"])
    words = words._replace(vocabulary=pc.utf8_normalize(words.vocabulary, "NFKC"))
    is_tag = pc.match_substring_regex(words.vocabulary, r"^#.*\pL").to_numpy(zero_copy_only=False)
    credited = _credited_authors(words)

    word_offsets, terms, weights, spellings = _analyse(words.vocabulary, is_tag, languages)
    offsets, entries = _spread(words.offsets, words.codes, credited, word_offsets, terms, weights)
    tags = is_tag[words.codes]
    tag_offsets = np.concatenate([[0], np.cumsum(tags)])[words.offsets]
    tag_names = pc.utf8_slice_codeunits(words.vocabulary.take(words.codes[tags]), 1)

    posts = fill_social_marks(posts, words, credited)
    columns = {
        "hashtags": _lists(tag_offsets, tag_names),
        "terms": _lists(offsets, terms[entries]),
        "weights": _lists(offsets, weights[entries]),
        "spellings": _lists(offsets, spellings.take(entries)),
    }
    columns["marks"] = _lists(*find_marks(posts["author"], words, credited, columns))
    columns["traits"] = count_traits(posts, words, is_tag, languages)
    for name, column in columns.items():
        posts = posts.append_column(name, column)
    return posts


def _lists(offsets: Array, values: Array | pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)


def _credited_authors(words: Words) -> Array:
    """True for both words of each "RT @name": they say who wrote a post, not what it is about."""
    is_rt = pc.equal(pc.ascii_lower(words.vocabulary), "rt").to_numpy(zero_copy_only=False)[words.codes]
    is_name = pc.starts_with(words.vocabulary, "@").to_numpy(zero_copy_only=False)[words.codes]
    is_name[words.offsets[words.offsets < len(is_name)]] = False  # an RT that ends the post before
    credited = np.zeros(len(is_rt), bool)
    credited[1:] = is_rt[:-1] & is_name[1:]
    credited[:-1] |= credited[1:]
    return credited


def _analyse(written: pa.Array, is_tag: Array, languages: Languages) -> tuple[Array, Array, Array, pa.Array]:
    """The terms of each distinct word, as offsets into their hashes, weights and spellings.

    #HurricaneSandy gives itself and its two parts; a hashtag and the bare word are the same term.
    """
    tags = np.flatnonzero(is_tag)
    spaced = pc.replace_substring_regex(written.take(tags), r"(\p{Ll})(\p{Lu}|\pN)", r"\1 \2")
    spaced = pc.replace_substring_regex(spaced, r"(\p{Lu}|\pN)(\p{Lu}\p{Ll})", r"\1 \2")
    split = pc.split_pattern(pc.replace_substring(pc.utf8_ltrim(spaced, "#"), "_", " "), " ")
    parents = pc.list_parent_indices(split).to_numpy()
    is_part = pc.list_value_length(split).to_numpy()[parents] > 1

    owners = np.concatenate([np.arange(len(written)), tags[parents[is_part]]])
    languages = languages.take(owners)
    spellings = pa.concat_arrays([written, split.flatten().filter(is_part)])
    bare = vocabulary.plain(pc.utf8_ltrim(spellings, "#@"))

    def matches(words: pa.Array, pattern: str) -> Array:
        return np.asarray(pc.match_substring_regex(words, pattern))

    is_name = matches(spellings, "^@")
    weights = np.where(is_name, MENTION_WEIGHT, 1).astype(np.float32)
    weights[len(written) :] = TAG_PART_WEIGHT
    weights[languages.listed(bare, vocabulary.common_words)] *= COMMON_WORD_WEIGHT
    weights[languages.listed(bare, vocabulary.stop_words)] = 0
    weights[tags] = HASHTAG_WEIGHT
    weights[~matches(bare, r"[\pL\pN].|.[\pL\pN]|[\p{Han}\p{Hangul}]")] = 0

    kept = np.flatnonzero(weights)
    kept = kept[np.argsort(owners[kept], kind="stable")]
    bare, is_name = bare.take(kept), is_name[kept]
    terms = hash_strings(bare)
    for language, rows in languages.take(kept).groups():
        rows = rows[~is_name[rows]]
        terms[rows] = hash_strings(vocabulary.stem(bare.take(rows), language))
    offsets = np.searchsorted(owners[kept], np.arange(len(written) + 1))
    return offsets, terms, weights[kept], spellings.take(kept)


@kernel
def _spread(
    post_offsets: Array, codes: Array, skipped: Array, word_offsets: Array, terms: Array, weights: Array
) -> tuple[Array, Array]:
    """For each post, the entries of its distinct terms. Of a repeated term the heaviest use counts."""
    total = 0
    for code in codes:
        total += word_offsets[code + 1] - word_offsets[code]
    offsets = np.zeros(len(post_offsets), np.int64)
    entries = np.empty(total, np.int64)
    filled = 0
    for post in range(len(post_offsets) - 1):
        for word in range(post_offsets[post], post_offsets[post + 1]):
            if skipped[word]:
                continue
            for entry in range(word_offsets[codes[word]], word_offsets[codes[word] + 1]):
                at = offsets[post]
                while at < filled and terms[entries[at]] != terms[entry]:
                    at += 1
                if at < filled:
                    if weights[entry] > weights[entries[at]]:
                        entries[at] = entry
                elif filled - offsets[post] < MAX_TERMS:
                    entries[filled] = entry
                    filled += 1
        offsets[post + 1] = filled
    return offsets, entries[:filled]
