"""Turns a table of posts into the columns that clustering and the features read.

All the thinking is done once for each distinct word; a kernel then spreads it over the posts.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array, whole
from groundswell.models.bags import ENTRY, Bags
from groundswell.models.hashing import number
from groundswell.models.kernels import kernel
from groundswell.models.text import vocabulary
from groundswell.models.text.kinds import NAME, RT, TAG, count_kinds, word_kinds
from groundswell.models.text.marks import find_marks
from groundswell.models.text.traits import fill_social_marks, traits_of
from groundswell.models.text.vocabulary import Languages
from groundswell.models.text.words import hash_strings, split_by_group

HASHTAG_WEIGHT = 1.5
TAG_PART_WEIGHT = 0.75
MENTION_WEIGHT = 0.5
COMMON_WORD_WEIGHT = 0.5
MAX_TERMS = 128  # of a post; the opening of an essay says what it is about
_MEANINGFUL = r"[\pL\pN].|.[\pL\pN]|[\p{Han}\p{Hangul}]"


def tokenise(posts: pa.Table) -> pa.Table:
    """Adds `hashtags`, `terms`, `spellings`, `marks` and `traits`, and reads null social marks from the text.

    `terms` and `marks` are bags. A post's terms are distinct, and weighted before idf; `spellings` lists
    the words that they came from. Rows keep their order.
    """
    encoded = whole(posts["language"].fill_null("und")).dictionary_encode()
    words, codes = split_by_group(posts["text"], encoded.indices.to_numpy().astype(np.int64))
    words = words._replace(vocabulary=vocabulary.compatible(words.vocabulary))
    languages = Languages(encoded.dictionary.to_pylist(), codes)
    folded = vocabulary.fold_all(words.vocabulary)
    plain = vocabulary.unaccented(folded)
    kinds = word_kinds(words.vocabulary, plain, languages)
    is_credit, credits, tag_offsets, tags = _credits_and_tags(words.offsets, words.codes, kinds)
    hashtags = _lists(tag_offsets, pc.utf8_slice_codeunits(words.vocabulary.take(tags), 1))

    meanings, spellings = _analyse(words.vocabulary, plain, kinds, languages)
    terms, sources = _spread(words.offsets, words.codes, is_credit, meanings)
    counts = count_kinds(words.offsets, words.codes, kinds)
    posts = fill_social_marks(posts, counts, credits)
    columns = {
        "hashtags": hashtags,
        "terms": terms.to_arrow(),
        "spellings": _lists(terms.offsets, spellings.take(sources)),
        "marks": find_marks(
            posts["author"], words._replace(vocabulary=folded), is_credit, hashtags, terms
        ).to_arrow(),
        "traits": traits_of(posts, counts),
    }
    for name, column in columns.items():
        posts = posts.append_column(name, column)
    return posts


def _lists(offsets: Array, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)


@kernel
def _credits_and_tags(offsets: Array, codes: Array, kinds: Array) -> tuple[Array, Array, Array, Array]:
    """Finds each "RT @name", which says who wrote a post and not what it is about, and the hashtags.

    Returns which words are in one, how many each post has, and the hashtags as offsets and codes.
    """
    is_credit, credits = np.zeros(len(codes), np.bool_), np.zeros(len(offsets) - 1, np.int64)
    tag_offsets, tags = np.zeros(len(offsets), np.int64), np.empty(len(codes) + 1, np.int64)
    count = 0
    for post in range(len(credits)):
        previous = np.int64(0)
        for word in range(offsets[post], offsets[post + 1]):
            kind, tags[count] = np.int64(kinds[codes[word]]), codes[word]
            count += int(kind >> TAG & 1)
            if previous >> RT & kind >> NAME & 1:
                is_credit[word - 1] = is_credit[word] = True
                credits[post] += 1
            previous = kind
        tag_offsets[post + 1] = count
    return is_credit, credits, tag_offsets, tags[:count]


def _analyse(written: pa.Array, plain: pa.Array, kinds: Array, languages: Languages) -> tuple[Bags, pa.Array]:
    """The terms of each distinct word, and the spelling of each.

    #HurricaneSandy gives itself and its two parts; a hashtag and the bare word are the same term.
    """
    tags = np.flatnonzero(kinds >> TAG & 1)
    spaced = pc.replace_substring_regex(written.take(tags), r"(\p{Ll})(\p{Lu}|\pN)", r"\1 \2")
    spaced = pc.replace_substring_regex(spaced, r"(\p{Lu}|\pN)(\p{Lu}\p{Ll})", r"\1 \2")
    split = pc.split_pattern(pc.replace_substring(pc.utf8_ltrim(spaced, "#"), "_", " "), " ")
    parents = pc.list_parent_indices(split).to_numpy()
    is_part = pc.list_value_length(split).to_numpy()[parents] > 1

    owners = np.concatenate([np.arange(len(written)), tags[parents[is_part]]])
    languages = languages.take(owners)
    parts = split.flatten().filter(is_part)
    spellings = pa.concat_arrays([written, parts])
    bare = pc.ascii_ltrim(pa.concat_arrays([plain, vocabulary.plain(parts)]), "#@")
    is_name = np.asarray(pc.starts_with(spellings, "@"))
    weights = np.where(is_name, MENTION_WEIGHT, 1).astype(np.float32)
    weights[len(written) :] = TAG_PART_WEIGHT
    weights[languages.listed(bare, vocabulary.common_words)] *= COMMON_WORD_WEIGHT
    weights[languages.listed(bare, vocabulary.stop_words)] = 0
    weights[tags] = HASHTAG_WEIGHT
    odd = np.flatnonzero(~np.asarray(pc.ascii_is_alnum(bare)) | (pc.binary_length(bare).to_numpy() < 2))
    weights[odd] *= np.asarray(pc.match_substring_regex(bare.take(odd), _MEANINGFUL))

    kept = np.flatnonzero(weights)
    kept = kept[np.argsort(owners[kept], kind="stable")]
    bare, is_name = bare.take(kept), is_name[kept]
    terms = hash_strings(bare)
    for language, rows in languages.take(kept).groups():
        rows = rows[~is_name[rows]]
        distinct, numbers, _ = number(terms[rows])
        examples = np.empty(len(distinct), np.int64)
        examples[numbers] = rows
        terms[rows] = hash_strings(vocabulary.stem(bare.take(examples), language))[numbers]
    entries = np.empty(len(kept), ENTRY)
    entries["key"], entries["weight"], entries["posts"] = terms, weights[kept], 1
    offsets = np.concatenate([[0], np.cumsum(np.bincount(owners[kept], minlength=len(written)))])
    return Bags(offsets, entries), spellings.take(kept)


@kernel
def _spread(post_offsets: Array, codes: Array, skipped: Array, meanings: Bags) -> tuple[Bags, Array]:
    """Each post's distinct terms, and their places in `meanings`. A repeated term's heaviest use counts."""
    word_offsets, terms = meanings
    most = 0
    for code in codes:
        most += word_offsets[code + 1] - word_offsets[code]
    offsets, entries, sources = (
        np.zeros(len(post_offsets), np.int64),
        np.empty(most, ENTRY),
        np.empty(most, np.int32),
    )
    filled = 0
    for post in range(len(post_offsets) - 1):
        sieve = 0  # a bit for each term so far, which spares most terms the search
        for word in range(post_offsets[post], post_offsets[post + 1]):
            if skipped[word]:
                continue
            for source in range(word_offsets[codes[word]], word_offsets[codes[word] + 1]):
                bit = 1 << (terms[source].key & 63)
                at = offsets[post] if sieve & bit else filled
                while at < filled and entries[at].key != terms[source].key:
                    at += 1
                if at < filled:
                    if terms[source].weight > entries[at].weight:
                        entries[at], sources[at] = terms[source], source
                elif filled - offsets[post] < MAX_TERMS:
                    entries[filled], sources[filled] = terms[source], source
                    filled += 1
                    sieve |= bit
        offsets[post + 1] = filled
    return Bags(offsets, entries[:filled]), sources[:filled]
