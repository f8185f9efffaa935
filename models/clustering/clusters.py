"""A language's live clusters, made of fragments from all its shards."""

from typing import NamedTuple

import numpy as np

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.bags import Bags, join, pool, positions, total
from groundswell.models.clustering.expiry import IDLE_HOURS, MAX_LIVE, survivors, youth
from groundswell.models.clustering.idf import Frequencies, weigh
from groundswell.models.clustering.index import MAX_POSTINGS
from groundswell.models.clustering.link import link
from groundswell.models.kernels import kernel
from groundswell.models.text.traits import TRAITS

MERGE_THRESHOLD = 0.22
CLUSTER_TERMS, CLUSTER_MARKS = 64, 1024

CLUSTER = np.dtype(
    [
        ("id", np.int64),
        ("born", np.int64),  # the founding post's hour, shifted left 32 bits, plus its place in that hour
        ("last_hour", np.int64),
        ("active_hours", np.int64),
        ("growth", np.int64),  # posts in the last hour
        ("size", np.int64),
        ("norm", np.float64),  # see `link`; 0 once the terms have changed
        ("traits", np.float64, len(TRAITS)),
    ]
)
MEMBER = np.dtype([("fragment", np.int64), ("row", np.int64), ("last_hour", np.int64)])


class Summaries(NamedTuple):
    """One hour's fragments, in order of birth."""

    ids: Array
    born: Array
    traits: Array
    terms: Bags
    marks: Bags


class Clusters:
    """Row i of `records`, `terms` and `marks` describes one cluster."""

    def __init__(self, threshold: float = MERGE_THRESHOLD) -> None:
        self._threshold = threshold
        self.frequencies = Frequencies()
        self._members = np.zeros(0, MEMBER)
        self.records = np.zeros(0, CLUSTER)
        self.terms = self.marks = Bags.empty()

    def absorb(self, hour: int, summaries: Summaries) -> tuple[Array, Array]:
        """Adds an hour and merges. Returns each summary's cluster id, and (old id, surviving id) rows."""
        keys = summaries.terms.entries["key"].copy()
        self.frequencies.query.watch(
            hour, summaries.terms.entries, int(summaries.traits[:, 0].sum(dtype=float))
        )
        self.frequencies.learn(keys, len(summaries.ids))
        weigh(summaries.terms.entries, self.frequencies.of(keys), self.frequencies.documents)

        old = len(self.records)
        records, members, rows = _enrol(self.records, self._members, hour, summaries)
        terms = pool(
            self.terms, summaries.terms, np.concatenate([np.arange(old), rows]), len(records), CLUSTER_TERMS
        )
        grown = np.flatnonzero(records["last_hour"] == hour)
        norms = records["norm"].astype(np.float32)
        elders = link(
            terms,
            norms,
            grown,
            records["born"].copy(),
            youth(records, hour),
            self._threshold,
            CLUSTER_TERMS,
            MAX_POSTINGS,
        )
        records["norm"] = norms
        merges = _merge(records, elders, old, hour)

        kept, places = survivors(records["size"].copy(), records["last_hour"].copy(), hour, MAX_LIVE)
        places = places[elders]
        self.terms = total(terms, places, len(kept), CLUSTER_TERMS)
        self.marks = pool(
            self.marks,
            summaries.marks,
            np.concatenate([places[:old], places[rows]]),
            len(kept),
            CLUSTER_MARKS,
        )
        self.records = records.take(kept)
        self._members = _follow(members, places, hour)
        return records["id"][elders[rows]], merges

    def save(self) -> Arrays:
        arrays = {"clusters": self.records, "members": self._members}
        return arrays | self.terms.save("terms") | self.marks.save("marks") | self.frequencies.save()

    def load(self, arrays: Arrays) -> None:
        self.records, self._members = arrays["clusters"], arrays["members"]
        self.terms, self.marks = Bags.load(arrays, "terms"), Bags.load(arrays, "marks")
        self.frequencies.load(arrays)


def _enrol(records: Array, members: Array, hour: int, summaries: Summaries) -> tuple[Array, Array, Array]:
    """Adds each summary to its fragment's cluster; a new fragment starts one. Also gives each one's row."""
    known = positions(summaries.ids, members["fragment"].copy())
    new = int(np.count_nonzero(known < 0))
    records, members = join([records, np.zeros(new, CLUSTER)]), join([members, np.zeros(new, MEMBER)])
    rows = _grow(records, members, known, new, hour, summaries.ids, summaries.born, summaries.traits)
    return records, members, rows


@kernel
def _grow(
    records: Array, members: Array, known: Array, new: int, hour: int, ids: Array, born: Array, traits: Array
) -> Array:
    rows = np.empty(len(known), np.int64)
    for at, place in enumerate(known):
        if place < 0:
            place, row = len(members) - new, len(records) - new
            new -= 1
            members[place].fragment, members[place].row = ids[at], row
            records[row].id, records[row].born, records[row].last_hour = ids[at], born[at], hour - 1
        members[place].last_hour = hour
        rows[at] = members[place].row
        record = records[rows[at]]
        if record.last_hour != hour:
            record.last_hour, record.growth = hour, 0
            record.active_hours += 1
        record.norm = 0
        record.growth += int(traits[at, 0])
        record.size += int(traits[at, 0])
        for trait in range(traits.shape[1]):
            record.traits[trait] += traits[at, trait]
    return rows


@kernel
def _merge(records: Array, elders: Array, old: int, hour: int) -> Array:
    """Moves each merged record's counts to its elder. Ids that never lived to an hour's end go unlisted."""
    merges = np.empty((old, 2), np.int64)
    count = 0
    for row in range(len(records)):
        if elders[row] == row:
            continue
        record, elder = records[row], records[elders[row]]
        if row < old:
            merges[count, 0], merges[count, 1] = record.id, elder.id
            count += 1
        if elder.last_hour != hour:
            elder.last_hour, elder.growth = hour, 0
            elder.active_hours += 1
        elder.growth += record.growth if record.last_hour == hour else 0
        elder.active_hours = max(elder.active_hours, record.active_hours)
        elder.size += record.size
        record.size = elder.norm = 0
        for trait in range(len(record.traits)):
            elder.traits[trait] += record.traits[trait]
    return merges[:count].copy()


@kernel
def _follow(members: Array, places: Array, hour: int) -> Array:
    """Points the fragments at their clusters' new rows, and drops those that can no longer grow."""
    count = 0
    for member in members:
        member.row = places[member.row]
        if member.row >= 0 and hour - member.last_hour < IDLE_HOURS:
            members[count] = member
            count += 1
    return members[:count]
