"""Samples by lot. A post's lot comes from its id, so every run picks the same posts, copies included."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.models.text import hash_strings


def lots(posts: pa.Table) -> Array:
    """Evenly spread from 0 to just under 1."""
    mixed = hash_strings(posts["id"]).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)  # apart from shards
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53)


def share_for(drawn: Array, limit: int) -> float:
    """The bound on lots that lets in as many as the limit allows."""
    return float(np.partition(drawn, limit)[limit]) if len(drawn) > limit else 1.0


@dataclass(frozen=True)
class Sample:
    """Of some posts, all those whose lot is below `share`."""

    posts: pa.Table
    share: float = 1.0

    def at_most(self, limit: int) -> "Sample":
        if len(self.posts) <= limit:
            return self
        drawn = lots(self.posts)
        share = share_for(drawn, limit)
        return Sample(self.posts.filter(drawn < share), share)

    def joined_by(self, tables: Iterable[pa.Table], limit: int) -> "Sample":
        """The sample of these posts as well. It never holds much more than twice the limit."""
        share, held, rows = self.share, [self.posts], len(self.posts)
        for table in tables:
            held.append(table.filter(lots(table) < share) if share < 1 else table)
            rows += len(held[-1])
            if rows > 2 * limit:
                smaller = Sample(pa.concat_tables(held), share).at_most(limit)
                share, held, rows = smaller.share, [smaller.posts], len(smaller.posts)
        return Sample(pa.concat_tables(held).combine_chunks(), share).at_most(limit)

    def before(self, seconds: int) -> "Sample":
        is_earlier = self.posts["created_at"].cast(pa.int64()).to_numpy() < seconds * 1_000_000
        return Sample(self.posts.filter(is_earlier), self.share)
