"""Whether the day or the month comes first in dates such as 01/02/2024."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.reading.spelled_times import NUMERIC_DATE
from groundswell.formats.reading.values import as_strings


@dataclass(frozen=True)
class DateOrder:
    """What a column shows of the order in its dates such as 01/02/2024: an example of each kind."""

    day_first: str | None = None
    month_first: str | None = None
    ambiguous: str | None = None


def date_order(values: pa.Array | None) -> DateOrder:
    if values is None or pa.types.is_primitive(values.type) or pa.types.is_null(values.type):
        return DateOrder()
    strings = pc.ascii_ltrim_whitespace(as_strings(values))
    dates = strings.filter(pc.match_substring_regex(strings, NUMERIC_DATE))
    first, second = (part.cast(pa.int8()) for part in pc.extract_regex(dates, NUMERIC_DATE).flatten())
    first, second = first.to_numpy(), second.to_numpy()
    kinds = [
        (first > 12) & (first <= 31) & (second <= 12),
        (second > 12) & (second <= 31) & (first <= 12),
        (first <= 12) & (second <= 12) & (first != second),
    ]
    return DateOrder(*(dates[int(kind.argmax())].as_py() if kind.any() else None for kind in kinds))
