"""Hourly term volumes: how many of a language's posts held each term."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from groundswell.formats.arrays import Array
from groundswell.models.bags import ANY_WIDTH, Bags, total


def count_terms(posts: pa.Table) -> pa.Table:
    """The `hour`, `posts` and `terms` of each hour, in order, for tokenised posts of one language."""
    return _by_hour(posts, np.ones(len(posts)))


def add_volumes(tables: Iterable[pa.Table]) -> pa.Table:
    volumes = pa.concat_tables(tables)
    return _by_hour(volumes, volumes["posts"].to_numpy())


def _by_hour(rows: pa.Table, posts: Array) -> pa.Table:
    hours, groups = np.unique(rows["hour"].to_numpy(), return_inverse=True)
    terms = total(Bags.from_arrow(rows["terms"]), groups, len(hours), ANY_WIDTH)
    posts = np.bincount(groups, posts).astype(np.int64)
    return pa.table({"hour": hours, "posts": posts, "terms": terms.to_arrow()})
