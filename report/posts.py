"""What the posts table says about some stories: their exact counts, and a sample to read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.models.text.words import hash_strings
from groundswell.report.images import thumbnails
from groundswell.report.scan import Json, add_up, to_hours

MAX_TEXT = 2_000  # characters of a post
_MAX_IMAGES = 500  # to choose thumbnails from; a post may carry its picture's bytes
_STORY_MASK = 0xFFFF
_BYTES_BESIDE_TEXT = 40


class Census:
    """Counts each story's posts by the hour, and its distinct authors."""

    COLUMNS = ("created_at", "cluster_id", "author")

    def __init__(self, stories: int) -> None:
        self.first_seconds = np.full(stories, np.iinfo(np.int64).max)
        self.hourly = pa.table(dict.fromkeys(["story", "hour", "posts"], np.zeros(0, np.int64)))
        self._voices = np.zeros(0, np.int64)  # an author's hash, with the story in its low bits

    def add(self, posts: pa.Table, rows: Array, stories: Array) -> None:
        times = posts["created_at"].take(rows)
        np.minimum.at(self.first_seconds, stories, np.asarray(times.cast(pa.int64())) // 10**6)
        counted = pa.table({"story": stories, "hour": to_hours(times), "posts": np.ones(len(rows), np.int64)})
        self.hourly = add_up([self.hourly, counted], ["story", "hour"])
        authors = posts["author"].take(rows)
        voices = (hash_strings(authors) & ~_STORY_MASK | stories)[np.asarray(authors.is_valid())]
        self._voices = pc.unique(np.concatenate([self._voices, voices])).to_numpy()

    @property
    def authors(self) -> Array:
        return np.bincount(self._voices & _STORY_MASK, minlength=len(self.first_seconds))


class Sample:
    """Posts drawn at random up to a budget of bytes, which the stories divide by their `shares`.

    What a small story leaves unused goes to the others, so a small result is included whole.
    """

    COLUMNS = ("id", "created_at", "author", "text", "is_repost", "is_sensitive", "url", "image")

    def __init__(self, sizes: Array, shares: Array, headline_ids: pa.Array, budget: int) -> None:
        self._spacing = sizes / shares
        self._headline_ids = headline_ids
        self._budget = budget
        self._cut = np.inf
        self._random = np.random.default_rng(0)
        self._kept: list[pa.Table] = []

    def add(self, posts: pa.Table, rows: Array, stories: Array) -> None:
        turns = self._random.random(len(rows)) * self._spacing[stories]
        turns[np.asarray(posts["is_repost"].fill_null(False))[rows]] *= 4  # mostly copies
        turns[np.asarray(posts["image"].is_valid())[rows]] /= 2
        turns[np.asarray(pc.is_in(posts["id"].take(rows), self._headline_ids))] = 0
        is_drawn = turns < self._cut
        drawn = posts.select(self.COLUMNS).take(rows[is_drawn])
        drawn = drawn.append_column("story", [stories[is_drawn]]).append_column("turn", [turns[is_drawn]])
        kept = pa.concat_tables([*self._kept, drawn])

        order = np.argsort(kept["turn"].to_numpy(), kind="stable")
        lengths = (pc.binary_length(kept[name]).fill_null(0).to_numpy() for name in ("text", "url", "id"))
        costs = sum(np.minimum(length, 3 * MAX_TEXT) for length in lengths) + _BYTES_BESIDE_TEXT
        fitting = np.searchsorted(np.cumsum(np.asarray(costs)[order]), self._budget)
        if fitting < len(kept):
            self._cut = kept["turn"][order[fitting]].as_py()
        kept = kept.take(order[:fitting])
        is_early = np.cumsum(np.asarray(kept["image"].is_valid())) <= _MAX_IMAGES
        images = pc.if_else(is_early, kept["image"], None)
        self._kept = [kept.set_column(self.COLUMNS.index("image"), "image", images)]

    def by_story(self, images: int) -> list[list[Json]]:
        """Each story's posts in order of time. The first stories share `images` thumbnails."""
        stories: list[list[Json]] = [[] for _ in self._spacing]
        for kept in self._kept:
            kept = kept.sort_by([("story", "ascending"), ("created_at", "ascending"), ("id", "ascending")])
            pictures = thumbnails(kept["image"], kept["story"].to_numpy(), images)
            columns = {
                "id": kept["id"],
                "time": np.asarray(kept["created_at"].cast(pa.int64())) // 10**6,
                "author": kept["author"],
                "text": shortened(kept["text"], MAX_TEXT),
                "url": kept["url"],
                "sensitive": kept["is_sensitive"],
                "picture": pictures,
            }
            for story, post in zip(kept["story"].to_pylist(), pa.table(columns).to_pylist(), strict=True):
                stories[story].append(post)
        return stories


def shortened(texts: pa.ChunkedArray, length: int) -> pa.ChunkedArray:
    is_long = pc.greater(pc.utf8_length(texts), length)
    return pc.if_else(is_long, pc.utf8_replace_slice(texts, length - 1, 2**31, "…"), texts)
