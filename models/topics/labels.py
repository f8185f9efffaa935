"""Reads a label column as people write it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Array
from groundswell.formats.errors import GroundswellError

_YES = {"1", "true", "t", "yes", "y", "relevant", "related", "on topic", "positive"}
_NO = {
    "0", "-1", "false", "f", "no", "n", "irrelevant", "not relevant", "non relevant", "unrelated",
    "not related", "off topic", "negative",
}  # fmt: skip


def parse_labels(column: pa.ChunkedArray, positive: str | None = None) -> tuple[Array, Array]:
    """Which rows have a label, and whether each row is relevant.

    Args:
        positive: The label of relevant rows; any other is then irrelevant.
    """
    values = _tidy(column)
    found = {value for value in values.unique().to_pylist() if value}
    listed = ", ".join(map(repr, sorted(found)[:8])) or "none"
    yes = _YES if positive is None else set(_tidy(pa.chunked_array([[positive]])).to_pylist())
    if positive is None and (unclear := sorted(found - _YES - _NO)):
        raise GroundswellError(
            f"cannot tell whether the label {unclear[0]!r} means relevant. The labels are {listed}; "
            "name the relevant one with --positive"
        )
    if not found & yes:
        raise GroundswellError(f"no row is labelled {positive or 'relevant'}; the labels are {listed}")
    return np.asarray(pc.not_equal(values, "")), np.asarray(pc.is_in(values, pa.array(yes)))


def _tidy(column: pa.ChunkedArray) -> pa.ChunkedArray:
    values = pc.utf8_lower(pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null("")))
    values = pc.replace_substring_regex(values, r"^(-?\d+)[.,]0+$", r"\1")
    return pc.replace_substring_regex(values, r"(\pL)[-_ ]+", r"\1 ")
