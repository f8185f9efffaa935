"""The stage on each shard: gives every post a fragment, and sums up each fragment's hour for the merge."""

import itertools

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.bags import Bags, join, pool, stack, total
from groundswell.models.clustering.assign import assign
from groundswell.models.clustering.expiry import MAX_LIVE, survivors, youth
from groundswell.models.clustering.idf import Frequencies
from groundswell.models.clustering.index import MAX_POSTINGS
from groundswell.models.kernels import kernel
from groundswell.models.progress import report_progress
from groundswell.models.stage import Outputs, Tables, in_order, matrix, runs, vectors
from groundswell.models.text import hash_strings

THRESHOLD = 0.27
CENTROID_TERMS = 128
SUMMARY_TERMS, SUMMARY_MARKS = 512, 2048
FRAGMENT = np.dtype([("id", np.int64), ("born", np.int64), ("size", np.int64), ("last_hour", np.int64)])


class Fragments:
    """Takes tokenised "posts"; yields them with their `fragment`, and "summaries".

    A summary is one fragment's posts of one hour: the sums of their terms, marks and traits.
    """

    def __init__(self, threshold: float = THRESHOLD) -> None:
        self._threshold = threshold
        self._frequencies = Frequencies()
        self._fragments = np.zeros(0, FRAGMENT)
        self._centroids = Bags.empty()

    def advance(self, tables: Tables) -> Outputs:
        posts = in_order(tables["posts"])
        hours = posts["hour"].to_numpy()
        terms = Bags.of_posts(posts["terms"], posts["weights"])
        founders = np.zeros(len(posts), FRAGMENT)  # the fragment that each post would found
        founders["id"] = hash_strings(posts["id"]) ^ posts["created_at"].cast(pa.int64()).to_numpy()
        founders["born"] = hours << 32 | posts["order"].to_numpy()

        bounds = runs(hours)
        grown, groups, sums = zip(
            *(
                self._cluster(int(hours[start]), terms.rows(start, stop), founders[start:stop])
                for start, stop in itertools.pairwise(bounds)
            ),
            strict=True,
        )
        firsts = np.cumsum([0, *map(len, grown)])
        summary_of = np.concatenate(groups) + np.repeat(firsts[:-1], np.diff(bounds))
        fragments = join(grown)
        traits = [np.bincount(summary_of, trait) for trait in matrix(posts["traits"]).T]
        marks = total(Bags.of_posts(posts["marks"]), summary_of, len(fragments), SUMMARY_MARKS)
        summaries = {
            "hour": fragments["last_hour"],
            "language": pa.repeat(posts["language"][0], len(fragments)),
            "fragment": fragments["id"],
            "born": fragments["born"],
            "terms": stack(sums).to_arrow(),
            "marks": marks.to_arrow(),
            "traits": vectors(np.stack(traits, axis=1).astype(np.float32)),
        }
        yield "summaries", pa.table(summaries)
        posts = posts.drop_columns(["marks", "traits"])
        yield "posts", posts.append_column("fragment", pa.array(fragments["id"][summary_of]))

    def _cluster(self, hour: int, posts: Bags, founders: Array) -> tuple[Array, Array, Bags]:
        """The fragments that grew, each post's place among them, and the sums of their posts' terms."""
        frequencies, old = self._frequencies, len(self._fragments)
        frequencies.query.watch(hour, posts.entries, len(founders))
        rows, norms, units = assign(
            self._centroids,
            self._fragments["size"].copy(),
            youth(self._fragments, hour),
            posts,
            frequencies.of(posts.entries["key"].copy()),
            frequencies.documents,
            self._threshold,
            MAX_POSTINGS,
        )
        grown, first_posts, groups = _distinct(rows)
        fragments = join([self._fragments, founders.take(first_posts[grown >= old])])
        fragments["size"][grown] += np.bincount(groups)
        fragments["last_hour"][grown] = hour

        kept, places = survivors(fragments["size"].copy(), fragments["last_hour"].copy(), hour, MAX_LIVE)
        targets = np.concatenate([places[:old], places[rows]])
        self._centroids = pool(
            self._centroids, Bags(posts.offsets, units), targets, len(kept), CENTROID_TERMS
        )
        self._fragments = fragments.take(kept)

        # The shard's idf is left out of the sums, so that the merge can apply the language's.
        posts.entries["weight"] /= np.repeat(norms, np.diff(posts.offsets))
        sums = total(posts, groups, len(grown), SUMMARY_TERMS)
        frequencies.learn(sums.entries["key"].copy(), len(grown))
        report_progress("clustering", len(rows))
        return fragments.take(grown), groups, sums

    def save(self) -> Arrays:
        return {"fragments": self._fragments, **self._centroids.save("centroids"), **self._frequencies.save()}

    def load(self, arrays: Arrays) -> None:
        self._fragments, self._centroids = arrays["fragments"], Bags.load(arrays, "centroids")
        self._frequencies.load(arrays)


@kernel
def _distinct(rows: Array) -> tuple[Array, Array, Array]:
    """`np.unique` with its index and inverse, for small whole numbers and without its cost per call."""
    firsts = np.full(rows.max() + 1, -1)
    for post in range(len(rows) - 1, -1, -1):
        firsts[rows[post]] = post
    distinct = np.flatnonzero(firsts >= 0)
    return distinct, firsts[distinct], (np.cumsum(firsts >= 0) - 1)[rows]
