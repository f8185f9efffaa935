"""Telling copies of one post from different posts that share an id, such as a row number."""

import re
from bisect import bisect_left, insort
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Not always unique: counters such as 17 or row_17, and long ones that a spreadsheet may have rounded.
_WEAK_ID = r"^\D*0*\d{1,9}$|^\d{12,}0000$"
_CUT_MARK = re.compile(r"\s*(?:…|\.\.\.)\s*(?:https?://\S*)?$")
_COMPARED = ["text", "created_at", "author", "source"]


class _Post(NamedTuple):
    text: str
    time: int
    author: str | None
    source: str


def distinct_posts(posts: pa.Table, bounds: np.ndarray) -> pa.Table:
    """The first copy of each post. `bounds` delimit runs that share an id, each with its longest text first.

    Later stages know a post by its time and id, so posts that share both get the ids 17, 17~2 and so on.
    """
    firsts, sizes = bounds[:-1], np.diff(bounds)
    is_weak = np.asarray(pc.match_substring_regex(posts["id"].take(firsts), _WEAK_ID))
    doubtful = np.repeat(is_weak, sizes) & ~_is_like(posts, np.repeat(firsts, sizes))
    if not doubtful.any():
        return posts.take(firsts)

    in_question = np.repeat(np.logical_or.reduceat(doubtful, firsts), sizes)
    rows = np.flatnonzero(in_question)
    compared = posts.select(_COMPARED).take(rows)
    compared = compared.set_column(1, "created_at", compared["created_at"].cast(pa.int64()))
    candidates = list(map(_Post, *compared.to_pydict().values()))
    kept, suffixes = [], []
    for start, stop in pairwise([*np.flatnonzero(np.isin(rows, firsts)).tolist(), len(rows)]):
        for index, number in _first_copies(candidates[start:stop]):
            kept.append(start + index)
            suffixes.append(f"~{number}" if number > 1 else "")
    found = posts.take(rows[kept])
    ids = pc.binary_join_element_wise(found["id"], pa.array(suffixes), "")
    found = found.set_column(found.column_names.index("id"), "id", ids)
    return pa.concat_tables([posts.take(firsts[~in_question[firsts]]), found])


def _is_like(posts: pa.Table, others: np.ndarray) -> np.ndarray:
    """Whether each post has the text, time and author of the one in the other row."""
    columns = [posts["text"], posts["created_at"], posts["author"].fill_null("")]
    return np.asarray(reduce(pc.and_, (pc.equal(column, column.take(others)) for column in columns)))


def _first_copies(posts: list[_Post]) -> Iterator[tuple[int, int]]:
    """The index of each post that copies no earlier one, and its number among those of its instant.

    Two posts are copies if two of these agree: the time, the text up to a cut, and the origin, which is
    the author or, where one is unknown, the file. Posts by different authors never are.
    """
    by_text: list[tuple[str, int]] = []
    counts: dict[int, int] = {}
    origins: set[tuple[int, str | None, str | None]] = set()
    for index, post in enumerate(posts):
        origin = (post.time, post.author, None if post.author else post.source)
        if origin in origins or any(_confirms(post, posts[other]) for other in _fuller(post.text, by_text)):
            continue
        insort(by_text, (post.text, index))
        origins.add(origin)
        counts[post.time] = counts.get(post.time, 0) + 1
        yield index, counts[post.time]


def _fuller(text: str, by_text: list[tuple[str, int]]) -> Iterator[int]:
    """The indices of the sorted texts that this one equals or was cut from."""
    start = _CUT_MARK.sub("", text)
    for at in range(bisect_left(by_text, (start,)), len(by_text)):
        other, index = by_text[at]
        if not other.startswith(start) or (other != text and not start):
            return
        yield index


def _confirms(post: _Post, other: _Post) -> bool:
    if post.author and other.author:
        return post.author == other.author
    return post.time == other.time or post.source == other.source
