"""A cluster's features (Becker et al., sections 4.2 and 5.1), and those that the paper says it missed."""

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.events.profiles import TRENDING_TERMS, Profiles
from groundswell.models.text import marks as kinds
from groundswell.models.text.traits import TRAITS

LEADING_TERMS = 3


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
