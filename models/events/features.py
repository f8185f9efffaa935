"""A cluster's features (Becker et al., sections 4.2 and 5.1), and those that the paper says it missed."""

from typing import NamedTuple

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import ENTRY, Bags, descending
from groundswell.models.kernels import kernel
from groundswell.models.text import marks as kinds
from groundswell.models.text.traits import TRAITS

TOP_TERMS = 20  # kept with each candidate
TRENDING_TERMS = 5  # whose history is measured
LEADING_TERMS = 3
_TALLIES = 4  # for each kind of mark: distinct marks, their posts, the top one's posts, the top one


class Profiles(NamedTuple):
    """Some clusters as they stood at the end of an hour."""

    records: Array
    top_terms: Array  # entries, most frequent first; key 0 pads
    norms: Array  # of the sums of their posts' unit vectors
    tallies: Array
    rarities: Array  # each top term's idf, as a share of an unseen term's
    volumes: Array  # the language's posts in that hour


@kernel
def profile(terms: Bags, marks: Bags, rows: Array) -> tuple[Array, Array, Array]:
    """The `top_terms`, `norms` and `tallies` of the given rows."""
    top_terms, norms = np.zeros((len(rows), TOP_TERMS), ENTRY), np.zeros(len(rows))
    tallies = np.zeros((len(rows), kinds.OPENING + 1, _TALLIES), np.int64)
    for at, row in enumerate(rows):
        entries = terms.entries[terms.offsets[row] : terms.offsets[row + 1]]
        frequency = np.empty(len(entries))
        for place, entry in enumerate(entries):
            norms[at] += entry.weight**2
            frequency[place] = entry.posts + entry.weight / (2 * entry.posts + entry.weight)
        for rank, place in enumerate(descending(frequency)[:TOP_TERMS]):
            top_terms[at, rank] = entries[place]

        entries = marks.entries[marks.offsets[row] : marks.offsets[row + 1]]
        for entry in entries:
            kind = entry.key & kinds.KIND_MASK
            tallies[at, kind, 0] += 1
            tallies[at, kind, 1] += entry.posts
            if kind != kinds.CAPITALS and entry.posts > tallies[at, kind, 2]:
                tallies[at, kind, 2], tallies[at, kind, 3] = entry.posts, entry.key
        top_tag = tallies[at, kinds.HASHTAG, 3] & kinds.TAG_MASK
        for entry in entries:  # the top tag's commonest spelling with several capitals
            is_spelling = entry.key & (kinds.TAG_MASK | kinds.KIND_MASK) == top_tag | kinds.CAPITALS
            if is_spelling and entry.posts > tallies[at, kinds.CAPITALS, 2]:
                tallies[at, kinds.CAPITALS, 2], tallies[at, kinds.CAPITALS, 3] = entry.posts, entry.key
    return top_terms, np.sqrt(norms), tallies


def features(profiles: Profiles, deviations: Array, fits: Array, history_hours: Array) -> dict[str, Array]:
    """Every feature, by name. All are finite."""
    records = profiles.records
    size = records["size"]
    traits = dict(zip(TRAITS, records["traits"].T, strict=True))
    support = profiles.top_terms["posts"] / size[:, None]
    distinct, counted, commonest, top_marks = profiles.tallies.transpose(2, 1, 0)

    def variety(kind: int, posts: Array) -> Array:
        """Distinct marks. Those that a full bag let go were rare, so each counts as distinct."""
        return np.asarray(distinct[kind] + posts - counted[kind])

    def by_rank(name: str, values: Array) -> dict[str, Array]:
        return {f"{name}_{rank + 1}": values[:, rank] for rank in range(TRENDING_TERMS)}

    def weighted(values: Array) -> Array:
        return _ratio((values * support[:, :TRENDING_TERMS]).sum(1), support[:, :TRENDING_TERMS].sum(1))

    authors = variety(kinds.AUTHOR, traits["authored"])
    details = profiles.top_terms["weight"][:, LEADING_TERMS:].astype(float)
    detail_posts = np.maximum(profiles.top_terms["posts"][:, LEADING_TERMS:], 1)
    tag_words = top_marks[kinds.CAPITALS] >> kinds.WORDS_SHIFT & kinds.WORDS_MASK
    shares = TRAITS[TRAITS.index("repost") : TRAITS.index("length")]
    return {
        "size": size,
        "growth": records["growth"],
        "hour_share": _ratio(records["growth"], profiles.volumes),
        "age_hours": records["last_hour"] - (records["born"] >> 32),
        "active_hours": records["active_hours"],
        "growth_share": records["growth"] / size,
        "posts_per_active_hour": size / records["active_hours"],
        # Temporal
        "history_hours": history_hours,
        "deviation": weighted(deviations),
        **by_rank("deviation", deviations),
        "exponential_fit": weighted(fits),
        **by_rank("exponential_fit", fits),
        # Social, and the manner of writing
        **{f"{name}_share": traits[name] / size for name in shares},
        **{f"mean_{name}": traits[name] / size for name in TRAITS[TRAITS.index("length") :]},
        # Topical. The mean cosine between unit vectors and their centroid is their sum's norm over n.
        "centroid_similarity": np.minimum(profiles.norms / size, 1),
        # The same between pairs of posts, and leaving out the words that brought them together
        "detail_similarity": _ratio((details**2 * (1 - 1 / detail_posts)).sum(1), size * (size - 1)),
        "term_rarity": weighted(profiles.rarities),
        **by_rank("term_share", support),
        "terms_in_half": (support >= 0.5).sum(1),
        "terms_in_fifth": (support >= 0.2).sum(1),
        # Twitter-centric
        "top_hashtag_share": commonest[kinds.HASHTAG] / size,
        "multiword_hashtag": _ratio(commonest[kinds.CAPITALS], commonest[kinds.HASHTAG]),
        "slogan_words": tag_words * commonest[kinds.HASHTAG] / size,
        # Who writes, and from what template
        "authors": authors.astype(np.int64),
        "author_variety": _ratio(authors, traits["authored"]),
        "top_author_share": _ratio(commonest[kinds.AUTHOR], traits["authored"]),
        "wording_variety": variety(kinds.WORDING, size) / size,
        "top_wording_share": commonest[kinds.WORDING] / size,
        "template_share": commonest[kinds.OPENING] / size,
    }


def _ratio(part: Array, whole: Array) -> Array:
    return np.asarray(np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0))
