"""Inverse document frequency, learned online, in which a document is a fragment's posts of one hour.

Counting posts would punish a story's key word for the story's own size. Counted this way, "sandy" stays
rare while a hurricane fills the stream, and a standing tag such as #news grows common.
"""

import numpy as np

from groundswell.formats.arrays import Array, Arrays
from groundswell.models.bags import ENTRY, slot_of, table_size
from groundswell.models.clustering.query import QueryTerms
from groundswell.models.kernels import kernel

KEPT_PER_HOUR = 0.9995  # a half-life of two months, counting only hours that have posts
WORTHLESS_SHARE = 0.1  # of documents; around here a term's weight fades to nothing
PRIOR_DOCUMENTS = 100_000.0  # keeps the weights even until the stream has shown what is common
PRIOR_FREQUENCY = 2.0
FORGOTTEN_BELOW = 0.5
MAX_TERMS = 2_000_000


@kernel
def idf(frequency: float, documents: float) -> float:
    return float(np.log(1 + WORTHLESS_SHARE * (documents + PRIOR_DOCUMENTS) / (frequency + PRIOR_FREQUENCY)))


@kernel
def weigh(entries: Array, frequencies: Array, documents: float) -> None:
    for at, frequency in enumerate(frequencies):
        entries[at].weight *= idf(frequency, documents)


class Frequencies:
    """Decaying document frequencies. Instead of ageing every count, new counts weigh more."""

    def __init__(self) -> None:
        self.documents = 0.0
        self._unit = 1.0  # the stored value of one document seen now
        self._used = 0
        self._keys = np.zeros(16, np.int64)
        self._values = np.zeros(16)
        self.query = QueryTerms()

    def of(self, keys: Array) -> Array:
        frequencies = _look_up(self._keys, self._values, keys) / self._unit
        for key, certainty in self.query.found():  # these count as being in every document
            frequencies[keys == key] += (self.documents + PRIOR_DOCUMENTS) * certainty
        return frequencies

    def rarity(self, keys: Array) -> Array:
        """Each term's idf as a share of an unseen term's."""
        entries = np.ones(len(keys), ENTRY)
        weigh(entries, self.of(keys.copy()), self.documents)
        return np.asarray(entries["weight"] / idf(0.0, self.documents))

    def learn(self, keys: Array, documents: int) -> None:
        """Takes an hour: one key for each term of each document."""
        if 2 * (self._used + len(keys)) > len(self._keys) or self._unit > 2:
            self._sweep(len(keys))
        self._used += _add(self._keys, self._values, keys, np.full(len(keys), self._unit))
        self._unit /= KEPT_PER_HOUR
        self.documents = (self.documents + documents) * KEPT_PER_HOUR

    def _sweep(self, incoming: int) -> None:
        """Forgets rare terms and makes room."""
        values = self._values / self._unit
        kept = np.flatnonzero(values >= FORGOTTEN_BELOW)
        if len(kept) > MAX_TERMS:
            kept = kept[np.argsort(values[kept], kind="stable")[-MAX_TERMS:]]
        keys, size = self._keys[kept], table_size(len(kept) * 3 // 2 + incoming)
        self._keys, self._values, self._unit = np.zeros(size, np.int64), np.zeros(size), 1.0
        self._used = _add(self._keys, self._values, keys, values[kept])

    def save(self) -> Arrays:
        slots = np.flatnonzero(self._keys)
        return {
            "idf": np.array([self.documents, self._unit, len(self._keys)]),
            "idf_slots": slots,
            "idf_keys": self._keys[slots],
            "idf_values": self._values[slots],
            **self.query.save(),
        }

    def load(self, arrays: Arrays) -> None:
        self.documents, self._unit, size = arrays["idf"].tolist()
        slots = arrays["idf_slots"]
        self._keys, self._values, self._used = np.zeros(int(size), np.int64), np.zeros(int(size)), len(slots)
        self._keys[slots], self._values[slots] = arrays["idf_keys"], arrays["idf_values"]
        self.query.load(arrays)


@kernel
def _look_up(table: Array, values: Array, keys: Array) -> Array:
    found = np.empty(len(keys))
    for at, key in enumerate(keys):
        found[at] = values[slot_of(table, key)]
    return found


@kernel
def _add(table: Array, values: Array, keys: Array, amounts: Array) -> int:
    new = 0
    for at, key in enumerate(keys):
        slot = slot_of(table, key)
        new += table[slot] == 0
        table[slot] = key
        values[slot] += amounts[at]
    return new
