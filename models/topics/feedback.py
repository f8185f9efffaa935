"""Learns seed terms from the stream, an hour at a time, and retires them.

Against drift, only posts that the topic's own seeds selected can vouch for a term. A learned seed thus
never brings in a further one, the topic's own seeds never leave, and the classifier never changes.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from groundswell.formats.arrays import Array, Arrays

HALF_LIFE_HOURS = 24
MIN_VOICES = 10.0  # recent relevant posts with the term, one an author and hour
MIN_SHARE = 0.25  # of all recent posts with the term
MIN_ODDS_RATIO = 4.0  # that share against the whole stream's
STAY = 0.5  # a seed stays while it meets this fraction of each bar
MAX_LEARNED = 100
MAX_TRACKED = 20_000
FORGOTTEN = 0.25


class Change(NamedTuple):
    term: str
    change: str  # "added", "retired as stale" or "retired as off topic"
    voices: float
    share: float


class Feedback:
    """Decaying counts for the terms of recent relevant posts. Terms are hashes."""

    def __init__(self) -> None:
        self._terms = np.zeros(0, np.int64)  # sorted
        self._counts = np.zeros((2, 0))  # each term's voices, and all posts with it
        self._stream = np.zeros(2)  # the same for any post
        self._hour = 0
        self._learned: dict[int, str] = {}
        self.learned = np.zeros(0, np.int64)  # sorted

    def close_hour(
        self,
        hour: int,
        used: Array,
        vouched: Array,
        totals: tuple[int, int],
        spell: Callable[[Array], list[str]],
    ) -> list[Change]:
        """Updates the seeds for the hours to come.

        Args:
            used: The terms of all the hour's posts.
            vouched: The terms of its voices, but for the topic's own seeds.
            totals: The numbers of voices and of posts.
            spell: Finds words for some of the vouched terms.
        """
        decay = 0.5 ** (max(hour - self._hour, 0) / HALF_LIFE_HOURS)
        self._hour = hour
        self._stream = self._stream * decay + totals
        self._counts *= decay
        if len(vouched):
            self._track(vouched)
            np.add.at(self._counts[0], self._terms.searchsorted(vouched), 1)
        places, is_tracked = find(self._terms, used)
        np.add.at(self._counts[1], places[is_tracked], 1)

        changes = [*self._retire(), *self._add(vouched, spell)]
        if changes:
            self.learned = np.array(sorted(self._learned), np.int64)
        return changes

    def _track(self, vouched: Array) -> None:
        is_kept = self._counts[0] >= FORGOTTEN
        if len(is_kept) > MAX_TRACKED:
            is_kept[np.argsort(-self._counts[0], kind="stable")[MAX_TRACKED:]] = False
        is_kept[self._terms.searchsorted(self.learned)] = True
        kept = self._terms[is_kept]
        new = np.unique(vouched[~find(kept, vouched)[1]])
        places = kept.searchsorted(new)
        self._terms = np.insert(kept, places, new)
        self._counts = np.insert(self._counts[:, is_kept], places, 0, axis=1)

    def _standing(self, terms: Array, bar: float) -> tuple[Array, Array, Array]:
        """Each term's voices and share, and whether that share is high enough."""
        voices, posts = self._counts[:, self._terms.searchsorted(terms)]
        relevant, everything = self._stream
        stands_out = voices * (everything - relevant) > bar * MIN_ODDS_RATIO * relevant * (posts - voices)
        shares = voices / np.maximum(posts, 1e-300)
        return voices, shares, stands_out & (shares >= bar * MIN_SHARE)

    def _retire(self) -> Iterator[Change]:
        if not self._learned:
            return
        voices, shares, is_on_topic = self._standing(self.learned, STAY)
        is_stale = voices < STAY * MIN_VOICES
        for at in np.flatnonzero(is_stale | ~is_on_topic):
            change = "retired as stale" if is_stale[at] else "retired as off topic"
            yield Change(self._learned.pop(int(self.learned[at])), change, voices[at], shares[at])

    def _add(self, vouched: Array, spell: Callable[[Array], list[str]]) -> Iterator[Change]:
        is_frequent = self._counts[0, self._terms.searchsorted(vouched)] >= MIN_VOICES
        terms = np.unique(vouched[is_frequent & ~find(self.learned, vouched)[1]])
        if not len(terms):
            return
        voices, shares, is_on_topic = self._standing(terms, 1)
        best = np.argsort(-voices, kind="stable")
        best = best[is_on_topic[best]][: MAX_LEARNED - len(self._learned)]
        for at, word in zip(best, spell(terms[best]) if len(best) else [], strict=True):
            self._learned[int(terms[at])] = word
            yield Change(word, "added", voices[at], shares[at])

    def save(self) -> Arrays:
        return {
            "terms": self._terms,
            "counts": self._counts,
            "stream": self._stream,
            "hour": np.array(self._hour),
            "learned": self.learned,
            "words": np.array([self._learned[term] for term in self.learned.tolist()], str),
        }

    def load(self, arrays: Arrays) -> None:
        self._terms, self._counts, self._stream = arrays["terms"], arrays["counts"].copy(), arrays["stream"]
        self._hour, self.learned = int(arrays["hour"]), arrays["learned"]
        self._learned = dict(zip(self.learned.tolist(), arrays["words"].tolist(), strict=True))


def find(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Where each wanted value is in a sorted array, and whether it is there at all."""
    if not len(ordered):
        return np.zeros(len(wanted), int), np.zeros(len(wanted), bool)
    places = np.minimum(ordered.searchsorted(wanted), len(ordered) - 1)
    return places, ordered[places] == wanted
