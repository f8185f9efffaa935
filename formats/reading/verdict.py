"""Whether a run read enough of its input to go on."""

from collections import Counter

import pyarrow as pa

from groundswell.formats.errors import GroundswellError

_MAX_REJECTED_SHARE = 0.2
_FEW_REJECTED = 5  # a cut last line does not fail a small file


def check_readable(counts: pa.Table, accepted: int) -> None:
    """Fails a run that found no post, or that had to reject a large share of its records.

    Args:
        counts: The run's COUNTS rows. Those for accepted posts are ignored.
        accepted: How many posts were accepted.
    """
    causes: Counter[tuple[str, str]] = Counter()
    for row in counts.to_pylist():
        causes[row["outcome"], row["reason"]] += row["count"]
    rejected = Counter(
        {reason: count for (outcome, reason), count in causes.items() if outcome == "rejected"}
    )
    readable = accepted + sum(n for (outcome, _), n in causes.items() if outcome in ("duplicates", "late"))
    failed = rejected.total()
    if failed > _MAX_REJECTED_SHARE * (failed + readable) and (failed > _FEW_REJECTED or failed > readable):
        reason, count = rejected.most_common(1)[0]
        raise GroundswellError(
            f"{failed:,} of {failed + readable:,} records could not be read."
            f" The commonest cause, in {count:,}: {reason}"
        )
    if readable:
        return
    if not causes.total():
        raise GroundswellError("the input holds no posts: it is empty")
    (outcome, reason), count = causes.most_common(1)[0]
    raise GroundswellError(
        f"the input holds no posts to use. Of its {causes.total():,} records,"
        f" {count:,} count as {outcome}: {reason}"
    )
