"""The first stage: puts posts in order, drops duplicates, sets late posts aside and settles languages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Arrays
from groundswell.formats.reading.copies import distinct_posts
from groundswell.formats.schema import HOUR_MICROS, counted
from groundswell.models.stage import Outputs, Tables, runs
from groundswell.models.text.language import LanguageMix, add_guesses
from groundswell.models.text.words import hash_strings

BATCH_POSTS = 200_000
_NEVER = np.iinfo(np.int64).min


def prepare(posts: pa.Table) -> pa.Table:
    """What can be done to posts before they are in order: their `hour`, and a guess at their language."""
    hours = posts["created_at"].cast(pa.int64()).to_numpy() // HOUR_MICROS
    return add_guesses(posts).append_column("hour", pa.array(hours))


class Intake:
    """Takes prepared "posts", and in a stream the "clock". Yields "posts", "late" and "counts".

    Accepted posts get an `order`, their place in their hour by (time, id).
    """

    def __init__(self) -> None:
        self._closed = _NEVER  # the last hour that has been passed on
        self._languages = LanguageMix()

    def advance(self, tables: Tables) -> Outputs:
        if "posts" in tables:
            yield from self._accept(tables["posts"])
        self._closed = max(self._closed, *(pc.max(table["hour"]).as_py() for table in tables.values()))

    def _accept(self, posts: pa.Table) -> Outputs:
        is_late = posts["hour"].to_numpy() <= self._closed
        if is_late.any():
            yield "late", posts.filter(is_late).drop_columns(["hour", "is_settled"])
            yield "counts", counted("late", int(is_late.sum()))
            posts = posts.filter(~is_late)
        distinct = _without_duplicates(posts)
        yield "counts", counted("duplicates", len(posts) - len(distinct))
        if not len(distinct):
            return

        posts = distinct.sort_by([("created_at", "ascending"), ("id", "ascending")])
        hours = posts["hour"].to_numpy()
        languages = self._languages.settle(posts)
        bounds = runs(hours)
        posts = (
            posts.set_column(posts.schema.get_field_index("language"), "language", languages)
            .drop_columns("is_settled")
            .append_column("order", pa.array(np.arange(len(posts)) - np.repeat(bounds[:-1], np.diff(bounds))))
        )
        for start in range(0, len(posts), BATCH_POSTS):
            yield "posts", posts.slice(start, BATCH_POSTS).sort_by("language")  # which keeps each one's order

    def save(self) -> Arrays:
        return {"closed": np.array(self._closed), **self._languages.save()}

    def load(self, arrays: Arrays) -> None:
        self._closed = int(arrays["closed"])
        self._languages.load(arrays)


def _without_duplicates(posts: pa.Table) -> pa.Table:
    """One copy of each post in each hour. Of copies that differ the longest stays, whatever their order."""
    keys = hash_strings(posts["id"]) + posts["hour"].to_numpy()
    ordered = np.sort(keys)
    is_suspect = np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]])
    if not is_suspect.any():
        return posts
    copies = posts.filter(is_suspect)
    ties = [(name, "ascending") for name in copies.column_names if name not in ("source", "position")]
    copies = copies.take(
        pc.sort_indices(
            copies.append_column("_length", pc.binary_length(copies["text"])),
            [
                ("hour", "ascending"),
                ("id", "ascending"),
                ("_length", "descending"),
                *ties,
                ("source", "ascending"),
                ("position", "ascending"),
            ],
        )
    )
    bounds = runs(
        copies["hour"].to_numpy(), copies["id"].combine_chunks().dictionary_encode().indices.to_numpy()
    )
    return pa.concat_tables([posts.filter(~is_suspect), distinct_posts(copies, bounds)])
