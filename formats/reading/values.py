"""Columns of any type as the strings, marks and language codes of a post."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# How pandas, R, SQL dumps and spreadsheets spell a missing value.
_MISSING = pa.array(
    ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "<NA>", "None", "null", "NULL", "\\N"]
)
_LONGEST_MISSING = pc.max(pc.binary_length(_MISSING))
_TRUE = ["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"]
_FALSE = ["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso", "onwaar"]
_RENAMED_LANGUAGES = {"in": "id", "iw": "he", "ji": "yi", "jw": "jv", "mo": "ro", "fil": "tl"}
_NO_LANGUAGE = re.compile(r"und|unk|zxx|mul|mis|art|xx|un|q[a-t][a-z]")  # Twitter's qme, qht, ...
_SURROGATE = re.compile("[\ud800-\udfff]")


def from_python(values: Sequence[Any]) -> pa.Array:
    """An array of the values' common type, or of strings if they have none."""
    try:
        array = pa.array(values, from_pandas=True)
        if not pa.types.is_nested(array.type):
            return array
    except (pa.ArrowException, UnicodeError, OverflowError, TypeError):
        pass
    return pa.array([_spell(value) for value in values], pa.string())


def _spell(value: Any) -> str | None:
    if value is None or (isinstance(value, float) and value != value):
        return None
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict | list | bool):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return _SURROGATE.sub("\ufffd", str(value))


def as_strings(values: pa.Array) -> pa.Array:
    try:
        return values.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return pa.array([_spell(value) for value in values.to_pylist()], pa.string())


def trimmed(values: pa.Array) -> pa.Array:
    """Strings without padding, and null for any spelling of a missing value."""
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.string())
    strings = pc.utf8_trim_whitespace(as_strings(values))
    short = pc.less_equal(pc.binary_length(strings), _LONGEST_MISSING).fill_null(False)
    missing = pc.is_in(strings.filter(short), _MISSING)
    if not missing.true_count:
        return strings
    return pc.if_else(pc.replace_with_mask(short, short, missing), None, strings)


def map_distinct(values: pa.Array, function: Callable[[str], Any], result: pa.DataType) -> pa.Array:
    """Calls a Python function once for each distinct string."""
    if values.null_count == len(values):
        return pa.nulls(len(values), result)
    encoded = values.dictionary_encode()
    return pa.array(map(function, encoded.dictionary.to_pylist()), result).take(encoded.indices)


def holds_byte(texts: pa.Array, wanted: bytes) -> pa.Array:
    """One pass over the array's buffer, several times as fast as a search in each string."""
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset :][: len(texts) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    found = np.zeros(len(texts), bool)
    for byte in wanted:
        found[np.searchsorted(offsets, np.flatnonzero(data == byte) + offsets[0], "right") - 1] = True
    return pa.array(found)


def flags(values: pa.Array) -> pa.Array:
    """True, false or, where the value is neither, null."""
    if pa.types.is_boolean(values.type):
        return values
    spellings = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
    return map_distinct(trimmed(values), lambda word: spellings.get(word.lower()), pa.bool_())


def is_given(values: pa.Array) -> pa.Array:
    """Whether a reference to another post is filled in."""
    nothing = pa.array([None, "0", "0.0", "-1", "[]", "{}", "false", "False", "FALSE"], pa.string())
    return pc.invert(pc.is_in(trimmed(values), nothing))


def languages(values: pa.Array) -> pa.Array:
    return map_distinct(trimmed(values), _language, pa.string())


def _language(tag: str) -> str | None:
    match = re.fullmatch(r"([a-z]{2,3})(?:[-_].*)?", tag.lower())
    if not match or _NO_LANGUAGE.fullmatch(match[1]):
        return None
    return _RENAMED_LANGUAGES.get(match[1], match[1])
