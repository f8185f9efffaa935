"""The first stage: puts posts in order, drops duplicates, sets late posts aside and settles languages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Arrays
from groundswell.formats.reading.copies import distinct_posts
from groundswell.formats.schema import counted
from groundswell.formats.spool import hours_of
from groundswell.models.stage import Outputs, Tables, runs
from groundswell.models.text.language import LanguageMix
from groundswell.models.text.words import hash_strings

BATCH_POSTS = 200_000
_NEVER = np.iinfo(np.int64).min


def prepare(posts: pa.Table) -> pa.Table:
    """Adds the `hour` by which stages take them."""
    return posts.append_column("hour", pa.array(hours_of(posts)))


def as_read(posts: pa.Table) -> pa.Table:
    """Undoes `prepare`, if it was done."""
    return posts.select([name for name in posts.column_names if name != "hour"])


class Intake:
    """Takes prepared "posts", and in a stream the "clock". Yields "posts", "late" and "counts".

    Accepted posts get an `order`, their place in their hour by (time, id). In each batch, a language's
    posts lie together and in that order.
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
            yield "late", posts.filter(is_late).drop_columns("hour")
            yield "counts", counted("late", int(is_late.sum()))
            posts = posts.filter(~is_late)
        distinct = _without_duplicates(posts)
        yield "counts", counted("duplicates", len(posts) - len(distinct))
        if not len(distinct):
            return

        order = pc.sort_indices(distinct, [("created_at", "ascending"), ("id", "ascending")]).to_numpy()
        bounds, places = runs(distinct["hour"].to_numpy()[order]), np.empty(len(order), np.int64)
        places[order] = np.arange(len(order)) - np.repeat(bounds[:-1], np.diff(bounds))
        languages = self._languages.settle(distinct)
        posts = distinct.set_column(distinct.column_names.index("language"), "language", languages)
        posts = posts.append_column("order", pa.array(places))
        codes = languages.dictionary_encode().indices.to_numpy().astype(np.int16)
        for start in range(0, len(posts), BATCH_POSTS):
            rows = order[start : start + BATCH_POSTS]
            yield "posts", posts.take(rows[np.argsort(codes[rows], kind="stable")])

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
