"""Weak labels for a first topic, from a few keywords and an unlabelled archive."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError
from groundswell.models.topics.terms import Lexicon
from groundswell.models.topics.training import MIN_EXAMPLES

MIN_POSTS = 5  # with both a term and a keyword, for the term to mean anything
COMPANION_SHARE = 0.8
DOUBT_ODDS_RATIO = 25.0


def weak_labels(texts: pa.Array, keywords: Sequence[str], language: str) -> tuple[Array, Array]:
    """Which of some distinct posts can be labelled, and the label of every post.

    A post is relevant if it has a keyword, or a companion: a term that mostly occurs beside keywords.
    One with a term that merely leans that way is left out, since it may well be relevant too.
    """
    lexicon = Lexicon.learn(texts, language)
    terms = lexicon.find_terms(texts)
    matched = np.zeros(len(texts), bool)
    for keyword in keywords:
        stems = lexicon.stems_of([keyword])
        if not len(stems):
            raise GroundswellError(f'the keyword "{keyword}" is a stop word, a mention or too short to count')
        matched |= np.all([terms.having(stems[at : at + 1]) for at in range(len(stems))], axis=0)
    if matched.sum() < MIN_EXAMPLES:
        raise GroundswellError(
            f"only {matched.sum()} different posts have a keyword, and {MIN_EXAMPLES} are needed; "
            "add keywords or posts"
        )

    beside, apart = matched @ terms.matrix, ~matched @ terms.matrix
    leans = (beside >= MIN_POSTS) & (beside * (~matched).sum() >= DOUBT_ODDS_RATIO * apart * matched.sum())
    is_companion = leans & (beside >= COMPANION_SHARE * (beside + apart))
    labels = matched | terms.having(terms.stems.filter(is_companion))
    return labels | ~terms.having(terms.stems.filter(leans)), labels
