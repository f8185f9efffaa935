"""A language's live clusters, made of fragments from all its shards."""

from typing import NamedTuple

import numpy as np

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.bags import Bags, between
from groundswell.models.clustering.expiry import IDLE_HOURS, MAX_LIVE, deadlines_of, evict, renew
from groundswell.models.clustering.idf import Frequencies, frequencies_of, hour_terms, idf, learn
from groundswell.models.clustering.link import TALLY, link, measure, survivor
from groundswell.models.clustering.query import QueryTerms, watch
from groundswell.models.clustering.shelf import GONE, Shelf, grow, living, shelve, take
from groundswell.models.hashing import number
from groundswell.models.kernels import borrowing, kernel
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
        ("traits", np.float64, len(TRAITS)),
    ]
)
MEMBER = np.dtype([("fragment", np.int64), ("row", np.int64), ("last_hour", np.int64)])


class Summaries(NamedTuple):
    """Fragments' hours, in order of hour and then of birth."""

    hours: Array
    ids: Array
    born: Array
    traits: Array
    terms: Bags
    marks: Bags


class Clusters(NamedTuple):
    """What lasts. Row i of `records`, `terms` and `marks` describes one cluster."""

    records: Array
    members: Array
    terms: Bags
    marks: Bags
    frequencies: Frequencies
    query: QueryTerms

    @staticmethod
    def empty() -> "Clusters":
        records, members = np.zeros(0, CLUSTER), np.zeros(0, MEMBER)
        return Clusters(records, members, Bags.empty(), Bags.empty(), Frequencies.empty(), QueryTerms.empty())

    @staticmethod
    def load(arrays: Arrays) -> "Clusters":
        terms, marks = Bags.load(arrays, "terms"), Bags.load(arrays, "marks")
        frequencies, query = Frequencies.load(arrays), QueryTerms.load(arrays)
        return Clusters(arrays["clusters"], arrays["members"], terms, marks, frequencies, query)

    def save(self) -> Arrays:
        arrays = {"clusters": self.records, "members": self.members} | self.frequencies.save()
        return arrays | self.terms.save("terms") | self.marks.save("marks") | self.query.save()


class Merging(NamedTuple):
    """Clusters while they absorb summaries. A cluster keeps its row, even after it has merged away."""

    records: Array
    used: int  # of the records
    elders: Array  # the row that each one merged into, or its own
    tallies: Array
    members: Array
    member_of: Array  # each summary's
    terms: Shelf
    marks: Shelf
    frequencies: Frequencies
    query: QueryTerms


@kernel
def open_clusters(clusters: Clusters, summaries: Summaries) -> Merging:
    old, known = len(clusters.records), len(clusters.members)
    ids, numbers, _ = number(np.concatenate((clusters.members["fragment"].copy(), summaries.ids)))
    members = np.empty(len(ids), MEMBER)
    for at, fragment in enumerate(ids):
        if at < known:
            members[at] = clusters.members[at]
        else:
            members[at].fragment, members[at].row = fragment, -1

    deadlines = deadlines_of(clusters.records, len(summaries.ids))
    records, tallies = np.empty(len(deadlines), CLUSTER), np.zeros(len(deadlines), TALLY)
    for row in range(old):
        records[row] = clusters.records[row]
    terms, marks = shelve(clusters.terms, deadlines), shelve(clusters.marks, deadlines)
    measure(terms, np.arange(old), tallies)
    elders, frequencies, query = np.arange(len(records)), clusters.frequencies, clusters.query
    return Merging(records, old, elders, tallies, members, numbers[known:], terms, marks, frequencies, query)


@kernel
def absorb(
    merging: Merging, summaries: Summaries, start: int, stop: int, posts: int, threshold: float
) -> tuple[Merging, Array, Array]:
    """Adds the summaries of one hour, and merges.

    Returns each summary's row, and the rows that merged away. Those born in this hour go unlisted.
    """
    records, old, elders, tallies, members, member_of, terms, marks, frequencies, query = merging
    hour, (offsets, entries) = summaries.hours[start], between(summaries.terms, start, stop)
    used = hour_terms(entries)
    query = watch(query, hour, used.keys, used.posts, posts)
    frequencies = learn(frequencies, entries, stop - start)
    idfs, entries = frequencies_of(frequencies, query, used.keys), entries.copy()
    for term, frequency in enumerate(idfs):
        idfs[term] = idf(frequency, frequencies.documents)
    for at, term in enumerate(used.numbers):
        entries[at].weight *= idfs[term]

    rows = np.empty(stop - start, np.int64)
    _enrol(merging, summaries, start, stop, rows)
    grown, groups = renew(terms.deadlines, records, rows)
    terms = grow(terms, grown, Bags(offsets, entries), groups, CLUSTER_TERMS, hour)
    marks = grow(marks, grown, between(summaries.marks, start, stop), groups, CLUSTER_MARKS, hour)
    measure(terms, grown, tallies)
    count = max(old, rows.max() + 1)

    terms, youngers = link(terms, tallies, elders, records["born"], grown, hour, threshold, CLUSTER_TERMS)
    if len(youngers):
        grown, groups = renew(terms.deadlines, records, _merge(records, elders, youngers, hour))
        for younger in youngers:
            terms.deadlines[younger] = GONE
        terms = grow(terms, grown, take(terms, youngers), groups, CLUSTER_TERMS, hour)
        marks = grow(marks, grown, take(marks, youngers), groups, CLUSTER_MARKS, hour)
        measure(terms, grown, tallies)
        for at, row in enumerate(rows):
            rows[at] = survivor(elders, int(row))
    evict(terms, hour, MAX_LIVE)
    merging = Merging(records, count, elders, tallies, members, member_of, terms, marks, frequencies, query)
    return merging, rows, youngers[youngers < old]


@kernel
def close_clusters(merging: Merging, hour: int) -> Clusters:
    """Keeps the clusters and fragments that can grow after this hour."""
    kept, places = living(merging.terms, hour + 1), np.full(merging.used, -1)
    for place, row in enumerate(kept):
        places[row] = place
    members, count = merging.members, 0
    for member in members:
        member.row = places[survivor(merging.elders, member.row)]
        if member.row >= 0 and hour - member.last_hour < IDLE_HOURS:
            members[count] = member
            count += 1
    terms, marks = take(merging.terms, kept), take(merging.marks, kept)
    return Clusters(merging.records[kept], members[:count], terms, marks, merging.frequencies, merging.query)


@borrowing
def _enrol(merging: Merging, summaries: Summaries, start: int, stop: int, rows: Array) -> None:
    """Adds each summary's counts to its fragment's cluster, or starts one, and notes its row."""
    records, traits, hour = merging.records, summaries.traits, summaries.hours[start]
    count = merging.used
    for at in range(start, stop):
        member = merging.members[merging.member_of[at]]
        if member.row >= 0:
            member.row = survivor(merging.elders, member.row)
        if member.row < 0 or merging.terms.deadlines[member.row] < hour:
            member.row, record = count, records[count]
            record.id, record.born = summaries.ids[at], summaries.born[at]
            record.last_hour, record.active_hours, record.size = hour - 1, 0, 0
            for trait in range(traits.shape[1]):
                record.traits[trait] = 0
            count += 1
        member.last_hour, rows[at - start], record = hour, member.row, records[member.row]
        if record.last_hour != hour:
            record.last_hour, record.growth = hour, 0
            record.active_hours += 1
        record.growth += int(traits[at, 0])
        record.size += int(traits[at, 0])
        for trait in range(traits.shape[1]):
            record.traits[trait] += traits[at, trait]


@kernel
def _merge(records: Array, elders: Array, youngers: Array, hour: int) -> Array:
    """Moves each younger record's counts to its survivor. Returns the survivors' rows."""
    rows = np.empty(len(youngers), np.int64)
    for at, younger in enumerate(youngers):
        rows[at] = survivor(elders, younger)
        record, elder = records[younger], records[rows[at]]
        if elder.last_hour != hour:
            elder.last_hour, elder.growth = hour, 0
            elder.active_hours += 1
        elder.growth += record.growth if record.last_hour == hour else 0
        elder.active_hours = max(elder.active_hours, record.active_hours)
        elder.size += record.size
        for trait in range(len(record.traits)):
            elder.traits[trait] += record.traits[trait]
    return rows
