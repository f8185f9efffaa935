"""Single-pass incremental clustering (Becker, Naaman and Gravano 2011, section 4.1)."""

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import Bags
from groundswell.models.clustering.idf import idf
from groundswell.models.clustering.index import build_index
from groundswell.models.kernels import kernel

TYPICAL_NORM, MOST_NORM, EVIDENCE_POWER = 1.7, 4.0, 0.7  # norms in units of one unseen term's weight


@kernel
def evidence(norm: float, documents: float) -> float:
    """A factor on a post's cosines. A few common words match by chance; a long post does not."""
    return float((min(max(norm / idf(0.0, documents), 0.01), MOST_NORM) / TYPICAL_NORM) ** EVIDENCE_POWER)


@kernel
def assign(
    centroids: Bags,
    sizes: Array,
    youth: Array,
    posts: Bags,
    frequencies: Array,
    documents: float,
    threshold: float,
    max_postings: int,
) -> tuple[Array, Array, Array]:
    """Gives each post, in order, to the most similar centroid above the threshold, or to a new one.

    Args:
        centroids: Sums of unit post vectors.
        sizes: The posts in each centroid.
        youth: A factor on each centroid's cosines.
        posts: Term weights before idf.
        frequencies: The document frequency of each entry of `posts` as the hour began, out of `documents`.
            Posts that found a centroid add to both, so that even a stream's first hour has an idf.

    Returns:
        Each post's row (new rows follow the old ones), its tf-idf norm, and the entries of its unit vector.
    """
    terms, starts, ends, postings = build_index(centroids, posts.entries["key"], max_postings)
    count, rows = len(posts.offsets) - 1, len(sizes)
    members, squares = np.zeros(rows + count), np.zeros(rows + count)
    for row in range(rows):
        members[row] = sizes[row]
        for at in range(centroids.offsets[row], centroids.offsets[row + 1]):
            squares[row] += centroids.entries[at].weight ** 2
    dots, shared = np.zeros(rows + count, np.float32), np.zeros(rows + count, np.int32)
    touched = np.empty(rows + count, np.int32)
    founded = np.zeros(len(terms))
    chosen, norms, vectors = np.empty(count, np.int64), np.empty(count), posts.entries.copy()

    for post in range(count):
        first, last = posts.offsets[post], posts.offsets[post + 1]
        square = 0.0
        for at in range(first, last):
            vectors[at].weight *= idf(frequencies[at] + founded[terms[at]], documents)
            square += vectors[at].weight ** 2
        norms[post] = np.sqrt(square)

        found = 0
        for at in range(first, last):
            vectors[at].weight /= norms[post]
            for place in range(starts[terms[at]], ends[terms[at]]):
                row = postings[place].row
                touched[found] = row
                found += shared[row] == 0
                shared[row] += 1
                dots[row] += vectors[at].weight * postings[place].weight

        best, best_dot = rows, 0.0
        to_beat = threshold / evidence(norms[post], documents)
        for row in touched[:found]:
            cosine = dots[row] / np.sqrt(squares[row]) * (youth[row] if row < len(youth) else 1)
            # One word in common with one post is coincidence, unless that is all that both say.
            if cosine > to_beat and (shared[row] > 1 or members[row] > 1 or cosine > 0.99):
                best, best_dot, to_beat = row, dots[row], cosine
            dots[row], shared[row] = 0, 0

        chosen[post] = best
        members[best] += 1
        squares[best] += 2 * best_dot + 1
        is_new = best == rows
        rows += is_new
        documents += is_new
        for at in range(first, last):
            term = terms[at]
            founded[term] += is_new
            # Move the centroid's posting to the end of the list. A full list drops its oldest.
            place = starts[term] - 1 if is_new else ends[term] - 1
            while place >= starts[term] and postings[place].row != best:
                place -= 1
            weight = vectors[at].weight
            if place >= starts[term]:
                weight += postings[place].weight
            elif ends[term] < starts[term + 1]:
                place = ends[term]
                ends[term] += 1
            for place in range(max(place, starts[term]), ends[term] - 1):  # noqa: B020
                postings[place] = postings[place + 1]
            postings[ends[term] - 1].row, postings[ends[term] - 1].weight = best, weight
    return chosen, norms, vectors
