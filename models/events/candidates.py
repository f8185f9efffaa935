"""The stage of each language: merges fragments, and measures the clusters that are worth scoring."""

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array, Arrays
from groundswell.formats.schema import cluster_ids, hour_starts
from groundswell.models.bags import Bags
from groundswell.models.clustering.clusters import MERGE_THRESHOLD, Clusters, Summaries
from groundswell.models.events.features import features
from groundswell.models.events.profiles import TRENDING_TERMS, Profiles, merge_hours
from groundswell.models.events.trends import Trends
from groundswell.models.stage import Outputs, Tables, in_order, matrix, runs, vectors
from groundswell.models.tables import MERGES


class Candidates:
    """Takes "summaries" and "volumes".

    Yields "members" (each fragment's cluster), "measured" candidates, "merges" and "term_volumes".
    """

    def __init__(
        self, language: str, threshold: float = MERGE_THRESHOLD, min_size: int | None = None
    ) -> None:
        self._language = language
        self._threshold = threshold
        self._min_size = min_size or 0
        self._clusters = Clusters.empty()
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
        terms, marks = Bags.from_arrow(table["terms"]), Bags.from_arrow(table["marks"])
        summaries = Summaries(hours, ids, born, matrix(table["traits"]), terms, marks)
        self._clusters, clusters, merges, profiles = merge_hours(
            self._clusters, summaries, runs(hours), self._volume, self._threshold, self._min_size
        )
        members = table.select(["hour", "language", "fragment"])
        yield "members", members.append_column("cluster", pa.array(clusters))
        when, old, surviving = merges.T
        yield "merges", pa.table([hour_starts(when), cluster_ids(old), cluster_ids(surviving)], schema=MERGES)
        yield "measured", self._measure(profiles)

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
        self._clusters = Clusters.load(arrays)
        self._trends.load(arrays)
