"""The daily counts that the branch remembers, within fixed bounds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Arrays
from groundswell.models.hashtags.days import ALL_POSTS, DAY_COUNTS, add_counts, split_days
from groundswell.models.hashtags.histograms import recent

MAX_TAGS = 250_000
DAYS_PER_POST = 30  # when room is short, each post keeps its tag this much longer


class History:
    """DAY_COUNTS of the last five years.

    Tags are evicted only as a new day begins, so the outcome is the same however the counts were batched.
    """

    def __init__(self, max_tags: int = MAX_TAGS) -> None:
        self.counts = DAY_COUNTS.empty_table()
        self._max_tags = max_tags

    def add(self, counts: pa.Table) -> None:
        """Takes counts of the last known day or later ones."""
        is_open = self.counts["day"].to_numpy() >= pc.min(counts["day"]).as_py()
        summed = add_counts([self.counts.filter(is_open), counts])
        together = pa.concat_tables([self.counts.filter(~is_open), summed])
        if (
            len(together) <= self._max_tags
            or pc.count_distinct(together["hashtag"]).as_py() <= self._max_tags
        ):
            self.counts = recent(together)
            return
        for day, its_counts in split_days(counts):
            if len(self.counts) and day > pc.max(self.counts["day"]).as_py():
                self._evict()
            self.counts = recent(add_counts([self.counts, its_counts]))

    def _evict(self) -> None:
        tags = self.counts.filter(pc.field("hashtag") != ALL_POSTS).group_by("hashtag", use_threads=False)
        tags = tags.aggregate([("day", "max"), ("posts", "sum")])
        if len(tags) > self._max_tags:
            lease = tags["day_max"].to_numpy() + DAYS_PER_POST * tags["posts_sum"].to_numpy()
            order = pc.sort_indices(
                pa.table({"lease": lease, "hashtag": tags["hashtag"]}),
                [("lease", "descending"), ("hashtag", "ascending")],
            )
            evicted = tags["hashtag"].take(order[self._max_tags :])
            self.counts = self.counts.filter(pc.invert(pc.is_in(self.counts["hashtag"], evicted)))

    def save(self) -> Arrays:
        tags = self.counts["hashtag"].combine_chunks().dictionary_encode()
        return {
            "hashtags": np.frombuffer("\n".join(tags.dictionary.to_pylist()).encode(), np.uint8),
            "codes": tags.indices.to_numpy(),
            "days": self.counts["day"].to_numpy(),
            "posts": self.counts["posts"].to_numpy(),
        }

    def load(self, arrays: Arrays) -> None:
        hashtags = pa.array(arrays["hashtags"].tobytes().decode().split("\n")).take(arrays["codes"])
        self.counts = pa.table([arrays["days"], hashtags, arrays["posts"]], schema=DAY_COUNTS)
