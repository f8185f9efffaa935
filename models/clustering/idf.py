"""Inverse document frequency, learned online, in which a document is a fragment's posts of one hour.

Counting posts would punish a story's key word for the story's own size. Counted this way, "sandy" stays
rare while a hurricane fills the stream, and a standing tag such as #news grows common.
"""

from typing import NamedTuple

import numpy as np

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.clustering.query import QueryTerms, certainty
from groundswell.models.hashing import number, slot_of, table_size
from groundswell.models.kernels import kernel

KEPT_PER_HOUR = 0.9995  # a half-life of two months, counting only hours that have posts
WORTHLESS_SHARE = 0.1  # of documents; around here a term's weight fades to nothing
PRIOR_DOCUMENTS = 100_000.0  # keeps the weights even until the stream has shown what is common
PRIOR_FREQUENCY = 2.0
FORGOTTEN_BELOW = 0.5
MAX_TERMS = 500_000  # kept by a sweep; the rarer ones weigh almost as an unseen term does


class Frequencies(NamedTuple):
    """Decaying document frequencies in a hash table. Instead of ageing every count, new counts weigh more."""

    terms: Array
    counts: Array
    used: int
    unit: float  # the stored count of one document seen now
    documents: float

    @staticmethod
    def empty() -> "Frequencies":
        return Frequencies(np.zeros(16, np.int64), np.zeros(16), 0, 1.0, 0.0)

    @staticmethod
    def load(arrays: Arrays) -> "Frequencies":
        documents, unit, size = arrays["idf"].tolist()
        slots, terms, counts = arrays["idf_slots"], np.zeros(int(size), np.int64), np.zeros(int(size))
        terms[slots], counts[slots] = arrays["idf_keys"], arrays["idf_values"]
        return Frequencies(terms, counts, len(slots), unit, documents)

    def save(self) -> Arrays:
        slots = np.flatnonzero(self.terms != 0)
        return {
            "idf": np.array([self.documents, self.unit, len(self.terms)]),
            "idf_slots": slots,
            "idf_keys": self.terms[slots],
            "idf_values": self.counts[slots],
        }


class HourTerms(NamedTuple):
    """The distinct terms of an hour's entries."""

    keys: Array
    posts: Array  # that use each
    numbers: Array  # each entry's term


@kernel
def hour_terms(entries: Array) -> HourTerms:
    keys, numbers, _ = number(entries["key"].copy())
    posts = np.zeros(len(keys), np.int64)
    for at, term in enumerate(numbers):
        posts[term] += entries[at].posts
    return HourTerms(keys, posts, numbers)


@kernel
def idf(frequency: float, documents: float) -> float:
    return float(np.log(1 + WORTHLESS_SHARE * (documents + PRIOR_DOCUMENTS) / (frequency + PRIOR_FREQUENCY)))


@kernel
def frequencies_of(known: Frequencies, query: QueryTerms, keys: Array) -> Array:
    """The terms of the query count as being in every document."""
    found = np.empty(len(keys))
    for at, key in enumerate(keys):
        found[at] = known.counts[slot_of(known.terms, key)] / known.unit
    for place, term in enumerate(query.terms):
        extra = (known.documents + PRIOR_DOCUMENTS) * certainty(query.sums[place], query.hours)
        for at in range(len(keys) if extra else 0):
            found[at] += extra * (keys[at] == term)
    return found


@kernel
def learn(known: Frequencies, entries: Array, documents: int) -> Frequencies:
    """Takes an hour: one entry for each term of each document."""
    if 2 * (known.used + len(entries)) > len(known.terms) or known.used > 2 * MAX_TERMS or known.unit > 2:
        known = _swept(known, len(entries))
    terms, counts, used, unit, _ = known
    for entry in entries:
        slot = slot_of(terms, entry.key)
        used += terms[slot] == 0
        terms[slot] = entry.key
        counts[slot] += unit
    return Frequencies(
        terms, counts, used, unit / KEPT_PER_HOUR, (known.documents + documents) * KEPT_PER_HOUR
    )


@kernel
def _swept(known: Frequencies, incoming: int) -> Frequencies:
    """Forgets rare terms and makes room."""
    frequencies = known.counts / known.unit
    kept = np.flatnonzero(frequencies >= FORGOTTEN_BELOW)
    if len(kept) > MAX_TERMS:
        kept = np.flatnonzero(frequencies > _cutoff(frequencies[kept], MAX_TERMS))
    size = table_size(len(kept) * 3 // 2 + incoming)
    terms, counts = np.zeros(size, np.int64), np.zeros(size)
    for old in kept:
        slot = slot_of(terms, known.terms[old])
        terms[slot], counts[slot] = known.terms[old], frequencies[old]
    return Frequencies(terms, counts, len(kept), 1.0, known.documents)


@kernel
def _cutoff(frequencies: Array, most: int) -> float:
    """A frequency that at most so many exceed. It is nearly the lowest such, and needs no sort."""
    cutoff = FORGOTTEN_BELOW
    while np.count_nonzero(frequencies > cutoff) > most:
        cutoff *= 1.25
    return cutoff
