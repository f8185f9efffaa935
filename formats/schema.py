"""The shape of a post as it leaves a reader, and of a record that could not be used."""

import numpy as np
import pyarrow as pa

TIME = pa.timestamp("us", "UTC")
HOUR_MICROS = 3_600_000_000

# Only id, created_at, text, source and position are never null. Null elsewhere means that the record
# did not say; marks and mentions are then read from the text. Kept columns follow these, as strings.
POST = pa.schema(
    [
        ("id", pa.string()),
        ("created_at", TIME),
        ("author", pa.string()),
        ("text", pa.string()),
        ("language", pa.string()),  # lower-case primary subtag: "pt", not "pt-BR"
        ("is_repost", pa.bool_()),
        ("is_reply", pa.bool_()),
        ("has_mention", pa.bool_()),
        ("is_sensitive", pa.bool_()),
        ("url", pa.string()),  # the post on its platform
        ("image", pa.string()),  # a path or a URL
        ("source", pa.string()),
        ("position", pa.int64()),
    ]
)

REJECTED = pa.schema(
    [("file", pa.string()), ("position", pa.int64()), ("reason", pa.string()), ("record", pa.string())]
)

# Each record read is counted once under one outcome, so that the rows add up to summary.json's `read`.
OUTCOMES = ("accepted", "duplicates", "notices", "filtered", "late", "rejected")
COUNTS = pa.schema([("outcome", pa.string()), ("reason", pa.string()), ("count", pa.int64())])


def counted(outcome: str, count: int, reason: str = "") -> pa.Table:
    """One row of COUNTS."""
    return pa.table([[outcome], [reason], [count]], schema=COUNTS)


def hour_starts(hours: np.ndarray) -> pa.Array:
    """Whole hours since 1970 as times."""
    return pa.array(hours * HOUR_MICROS, TIME)


def cluster_ids(hashes: np.ndarray) -> pa.Array:
    """64-bit ids as users see them: a "c", lest a spreadsheet take one for a number, and 16 hex digits."""
    digits = np.frombuffer(hashes.astype(">i8").tobytes().hex().encode(), np.uint8).reshape(-1, 16)
    return pa.array(np.insert(digits, 0, ord("c"), axis=1).view("S17").ravel(), pa.binary()).cast(pa.string())


# Columns that stages add to posts. A kept column may not take one of these names.
WORKING_COLUMNS = ("hour", "order", "terms", "spellings", "marks", "traits", "fragment")
ADDED_COLUMNS = ("hashtags", "cluster_id", "cluster_id_then")
