"""The stage of each language: merges fragments, and measures the clusters that are worth scoring."""

import itertools

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, Arrays
from groundswell.formats.schema import cluster_ids, hour_starts
from groundswell.models.bags import Bags, join
from groundswell.models.clustering.clusters import MERGE_THRESHOLD, Clusters, Summaries
from groundswell.models.events.features import TRENDING_TERMS, Profiles, features, profile
from groundswell.models.events.trends import Trends
from groundswell.models.progress import report_progress
from groundswell.models.stage import Outputs, Tables, in_order, matrix, runs, vectors

MIN_FLOOR, MAX_FLOOR = 3, 100
VOLUME_KEPT_PER_HOUR = 0.9


def size_floor(posts_per_hour: float) -> int:
    """The posts that a cluster needs to be scored: the paper's 100, or fewer in a thinner stream."""
    return min(max(round(posts_per_hour**0.5 / 4), MIN_FLOOR), MAX_FLOOR)


class Candidates:
    """Takes "summaries" and "volumes".

    Yields "members" (each fragment's cluster), "measured" candidates, "merges" and "term_volumes".
    """

    def __init__(
        self, language: str, threshold: float = MERGE_THRESHOLD, min_size: int | None = None
    ) -> None:
        self._language = language
        self._min_size = min_size
        self._clusters = Clusters(threshold)
        self._trends = Trends()
        self._volume = np.zeros(2)  # decayed posts and hours

    def advance(self, tables: Tables) -> Outputs:
        if "volumes" in tables:
            volumes = self._trends.extend(tables["volumes"])
            yield "term_volumes", volumes.append_column("language", pa.repeat(self._language, len(volumes)))
        if "summaries" not in tables:
            return
        table = in_order(tables["summaries"], "born")
        hours, ids, born = (np.array(table[name]) for name in ("hour", "fragment", "born"))
        traits, terms, marks = (
            matrix(table["traits"]),
            *(Bags.from_arrow(table[name]) for name in ("terms", "marks")),
        )

        bounds = runs(hours)
        members, merges, profiles = [], [], []
        for start, stop in itertools.pairwise(bounds.tolist()):
            hour, rows = int(hours[start]), slice(start, stop)
            summaries = Summaries(
                ids[rows], born[rows], traits[rows], terms.rows(start, stop), marks.rows(start, stop)
            )
            clusters, merged = self._clusters.absorb(hour, summaries)
            members.append(clusters)
            merges.append(merged)
            profiles.append(self._profile(hour, float(traits[rows, 0].sum(dtype=float))))

        yield (
            "members",
            table.select(["hour", "language", "fragment"]).append_column(
                "cluster", pa.array(np.concatenate(members))
            ),
        )
        old, surviving = np.concatenate(merges).T
        merge_hours = hour_starts(np.repeat(hours[bounds[:-1]], list(map(len, merges))))
        yield (
            "merges",
            pa.table(
                {"hour": merge_hours, "old_id": cluster_ids(old), "surviving_id": cluster_ids(surviving)}
            ),
        )
        records, top_terms, *rest = zip(*profiles, strict=True)
        joined = Profiles(join(records), join(top_terms), *map(np.concatenate, rest))
        yield "measured", self._measure(joined)

    def _profile(self, hour: int, posts: float) -> Profiles:
        report_progress("merging", int(posts))
        self._volume = self._volume * VOLUME_KEPT_PER_HOUR + (posts, 1)
        floor = self._min_size or size_floor(self._volume[0] / self._volume[1])
        clusters = self._clusters
        rows = np.flatnonzero((clusters.records["last_hour"] == hour) & (clusters.records["size"] >= floor))
        top_terms, norms, tallies = profile(clusters.terms, clusters.marks, rows)
        rarities = clusters.frequencies.rarity(top_terms["key"][:, :TRENDING_TERMS].ravel())
        return Profiles(
            clusters.records.take(rows),
            top_terms,
            norms,
            tallies,
            rarities.reshape(-1, TRENDING_TERMS),
            np.full(len(rows), posts),
        )

    def _measure(self, profiles: Profiles) -> pa.Table:
        records, top = profiles.records, profiles.top_terms
        hours = records["last_hour"].copy()
        trends = self._trends.measure(hours, top["key"][:, :TRENDING_TERMS].copy())
        columns: dict[str, Array] = {
            "hour": hours,
            "language": pa.repeat(self._language, len(hours)),
            "cluster": records["id"],
            "term_ids": vectors(top["key"]),
            "term_weights": vectors((top["weight"] / records["size"][:, None]).astype(np.float32)),
        }
        return pa.table(columns | features(profiles, *trends))

    def save(self) -> Arrays:
        return {"volume": self._volume, **self._clusters.save(), **self._trends.save()}

    def load(self, arrays: Arrays) -> None:
        self._volume = arrays["volume"]
        self._clusters.load(arrays)
        self._trends.load(arrays)
