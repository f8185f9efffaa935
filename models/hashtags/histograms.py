"""Daily histograms, kept sparse until a block of them is needed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.models.hashtags.days import ALL_POSTS

MIN_POSTS = 6  # the paper's "more than 5"
MAX_DAYS = 1827  # five years
BLOCK = 256  # histograms made dense at a time


@dataclass(frozen=True)
class Histograms:
    """The histograms of all tags with enough posts, over the same run of days.

    Attributes:
        first_day: The day of each histogram's first bin.
        volume: All posts of each day, tagged or not. Zero is a gap in collection.
        hashtags: The tags, in alphabetical order.
        cells: Three rows, sorted by the first: a tag's index, a bin, and its posts.
    """

    first_day: int
    volume: Array
    hashtags: pa.Array
    cells: Array

    @classmethod
    def from_counts(cls, counts: pa.Table) -> "Histograms":
        """From a DAY_COUNTS table that has one row for each day and tag, and at least one."""
        counts = recent(counts)
        days, posts = counts["day"].to_numpy(), counts["posts"].to_numpy()
        first_day = int(days.min())
        bins = days - first_day
        is_volume = np.asarray(pc.equal(counts["hashtag"], ALL_POSTS))
        volume = np.bincount(bins, posts * is_volume).astype(np.int64)

        tags = counts["hashtag"].combine_chunks().dictionary_encode()
        totals = np.bincount(tags.indices.to_numpy(), posts * ~is_volume)
        hashtags = tags.dictionary.filter(totals >= MIN_POSTS).sort()
        index = pc.index_in(tags.dictionary, hashtags).fill_null(-1).take(tags.indices).to_numpy()
        order = np.argsort(index)[np.count_nonzero(index < 0) :]
        return cls(first_day, volume, hashtags, np.stack([index, bins, posts])[:, order])

    @property
    def last_day(self) -> int:
        return self.first_day + len(self.volume) - 1

    def __getitem__(self, hashtag: str) -> Array:
        """One folded tag's posts on each day."""
        index = self.hashtags.index(hashtag).as_py()
        if index < 0:
            raise KeyError(hashtag)
        return np.asarray(self._dense(index, index + 1)[0])

    def blocks(self) -> Iterator[tuple[int, Array]]:
        """All histograms, as matrices of tags by days, each with the index of its first tag."""
        for start in range(0, len(self.hashtags), BLOCK):
            yield start, self._dense(start, min(start + BLOCK, len(self.hashtags)))

    def _dense(self, start: int, stop: int) -> Array:
        index, bins, posts = self.cells[:, slice(*np.searchsorted(self.cells[0], [start, stop]))]
        block = np.zeros((stop - start, len(self.volume)), np.int64)
        block[index - start, bins] = posts
        return block


def recent(counts: pa.Table) -> pa.Table:
    """The rows of the last MAX_DAYS days."""
    days = counts["day"].to_numpy()
    is_recent = days > days.max() - MAX_DAYS
    return counts if is_recent.all() else counts.filter(is_recent)
