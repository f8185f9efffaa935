"""Reads posts from the files that users have: `plan` divides the input and `read` reads each piece.

A parser (`arrow_tables`, `delimited`, `json_records`) finds each field by its format's `Layout`, and
`normalise` makes posts of them, by the same rules for every format.
"""

from groundswell.formats.reading.accounts import NOTES
from groundswell.formats.reading.options import ReadOptions
from groundswell.formats.reading.pieces import Piece, read, read_records
from groundswell.formats.reading.planning import plan
from groundswell.formats.reading.user_tables import read_table
from groundswell.formats.reading.verdict import check_readable

__all__ = ["NOTES", "Piece", "ReadOptions", "check_readable", "plan", "read", "read_records", "read_table"]
