"""Hourly term volumes: how many of a language's posts held each term."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from groundswell.models.bags import ENTRY, Bags, total
from groundswell.models.stage import runs

Volume = tuple[int, bytes]  # the hour's posts, and its bag of terms


def count_terms(posts: pa.Table) -> Iterator[tuple[int, Volume]]:
    """The volumes of each hour in a batch of tokenised posts of one language, in order of time."""
    hours = posts["hour"].to_numpy()
    bounds = runs(hours)
    sizes = np.diff(bounds)
    offsets, entries = total(
        Bags.of_posts(posts["terms"]), np.repeat(np.arange(len(sizes)), sizes), len(sizes)
    )
    for row, (hour, size) in enumerate(zip(hours[bounds[:-1]].tolist(), sizes.tolist(), strict=True)):
        yield hour, (size, entries[offsets[row] : offsets[row + 1]].tobytes())


def add_volumes(volumes: Sequence[Volume]) -> Volume:
    if len(volumes) == 1:
        return volumes[0]
    entries = np.frombuffer(bytearray().join(terms for _, terms in volumes), ENTRY)
    offsets = np.cumsum([0, *(len(terms) // ENTRY.itemsize for _, terms in volumes)])
    summed = total(Bags(offsets, entries), np.zeros(len(volumes), np.int64), 1)
    return sum(posts for posts, _ in volumes), summed.entries.tobytes()


def volume_table(hours: Sequence[int], volumes: Sequence[Volume]) -> pa.Table:
    posts, terms = zip(*volumes, strict=True)
    return pa.table({"hour": hours, "posts": posts, "terms": pa.array(terms, pa.large_binary())})
