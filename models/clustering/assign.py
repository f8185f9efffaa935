"""Single-pass incremental clustering (Becker, Naaman and Gravano 2011, section 4.1)."""

import numpy as np

from groundswell.formats.arrays import Array
from groundswell.models.bags import Bags
from groundswell.models.clustering.expiry import youth
from groundswell.models.clustering.idf import idf
from groundswell.models.clustering.shelf import Postings
from groundswell.models.kernels import kernel

FRAGMENT = np.dtype([("id", np.int64), ("born", np.int64), ("size", np.int64), ("last_hour", np.int64)])
# A centroid's squared norm and, while a post is being placed, its dot product and terms in common with it.
TALLY = np.dtype([("square", np.float64), ("dot", np.float32), ("shared", np.int32)])
TYPICAL_NORM, MOST_NORM, EVIDENCE_POWER = 1.7, 4.0, 0.7  # norms in units of one unseen term's weight


@kernel
def assign(
    fragments: Array,
    tallies: Array,
    count: int,
    postings: Postings,
    posts: Bags,
    founders: Array,
    terms: Array,
    frequencies: Array,
    documents: float,
    threshold: float,
) -> tuple[Array, Array, Array]:
    """Gives each of an hour's posts, in order, to the most similar centroid over the threshold or a new one.

    Args:
        fragments: The first `count` are in use. They and their `tallies` are brought up to date.
        postings: Of the centroids, which are sums of unit post vectors, for the hour's terms.
        posts: Term weights before idf.
        founders: The fragment that each post would found.
        terms: The number of each entry of `posts` among the hour's terms.
        frequencies: Each term's document frequency as the hour began, out of `documents`. Posts that found
            a centroid add to both, so that even a stream's first hour has an idf.

    Returns:
        Each post's fragment, its tf-idf norm, and the entries of its unit vector.
    """
    starts, ends, found = postings
    touched = np.empty(min(len(found), count + len(founders)) + 1, np.uint32)
    chosen, norms, vectors = np.empty(len(founders), np.int64), np.empty(len(founders)), posts.entries.copy()
    for post, founder in enumerate(founders):
        first, last = posts.offsets[post], posts.offsets[post + 1]
        square = 0.0
        for at in range(first, last):
            vectors[at].weight *= idf(frequencies[terms[at]], documents)
            square += vectors[at].weight ** 2
        norms[post] = np.sqrt(square)

        rivals = np.uint64(0)
        for at in range(first, last):
            vectors[at].weight /= norms[post]
            weight = vectors[at].weight
            for place in range(np.uint64(starts[terms[at]]), np.uint64(ends[terms[at]])):
                owner = touched[rivals] = np.uint32(found[place].owner)
                rivals += np.uint64(tallies[owner].shared == 0)
                tallies[owner].shared += 1
                tallies[owner].dot += weight * found[place].weight

        best, best_dot = count, 0.0
        to_beat = threshold / _evidence(norms[post], documents)
        for rival in range(rivals):
            tally, fragment = tallies[touched[rival]], fragments[touched[rival]]
            if tally.dot**2 > to_beat**2 * tally.square:
                cosine = tally.dot / np.sqrt(tally.square) * youth(fragment.born, founder.last_hour)
                # One word in common with one post is coincidence, unless that is all that both say.
                if cosine > to_beat and (tally.shared > 1 or fragment.size > 1 or cosine > 0.99):
                    best, best_dot, to_beat = int(touched[rival]), tally.dot, cosine
            tally.dot, tally.shared = 0, 0

        is_new = best == count
        if is_new:
            fragments[best] = founder
        chosen[post], fragments[best].last_hour = best, founder.last_hour
        fragments[best].size += 1
        tallies[best].square += 2 * best_dot + 1
        count += is_new
        documents += is_new
        for at in range(first, last):
            term = terms[at]
            frequencies[term] += is_new
            # Move the centroid's posting to the end of the list. A full list drops its oldest.
            place = starts[term] - 1 if is_new else ends[term] - 1
            while place >= starts[term] and found[place].owner != best:
                place -= 1
            weight = vectors[at].weight
            if place >= starts[term]:
                weight += found[place].weight
            elif ends[term] < starts[term + 1]:
                place = ends[term]
                ends[term] += 1
            for moved in range(np.uint64(max(place, starts[term])), np.uint64(ends[term] - 1)):
                found[moved] = found[moved + np.uint64(1)]
            found[ends[term] - 1].owner, found[ends[term] - 1].weight = best, weight
    return chosen, norms, vectors


@kernel
def _evidence(norm: float, documents: float) -> float:
    """A factor on a post's cosines. A few common words match by chance; a long post does not."""
    return float((min(max(norm / idf(0.0, documents), 0.01), MOST_NORM) / TYPICAL_NORM) ** EVIDENCE_POWER)
