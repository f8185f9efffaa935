"""What a run prints when it ends."""

import shutil
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.display import one_line
from groundswell.formats.schema import OUTCOMES
from groundswell.formats.store import read_rows
from groundswell.models.events.profiles import MIN_FLOOR
from groundswell.models.result import Result

SHOWN_EVENTS, SHOWN_TERMS = 10, 6
_COLUMNS = ["hour", "rank", "probability", "size", "terms", "headline"]


def describe_run(result: Result) -> str:
    return "\n".join([*_accounts(result), "", *_events(result), "", f"The result is in {result.folder}"])


def _accounts(result: Result) -> Iterator[str]:
    summary = result.summary
    outcomes = ", ".join(
        f"{summary[name]:,} {name}" for name in OUTCOMES if summary[name] or name == "accepted"
    )
    yield f"Read {summary['read']:,} records: {outcomes}."
    for outcome in ("rejected", "filtered"):
        reasons = sorted(summary["reasons"].get(outcome, {}).items(), key=lambda item: -item[1])
        yield from (f"  {count:,} {outcome}: {one_line(reason, 200)}" for reason, count in reasons[:3])
    yield from (f"Note: {one_line(note, 400)}" for note in summary["notes"])
    if changes := read_rows(result.folder, "seed_changes"):
        yield f"The topic's seed terms changed {len(changes):,} times; see the seed_changes table."
    if images := read_rows(result.folder, "images"):
        totals = images.group_by("status").aggregate([("count", "sum")]).sort_by("status").to_pylist()
        yield "Images: " + ", ".join(f"{row['count_sum']:,} {row['status']}" for row in totals) + "."


def _events(result: Result) -> Iterator[str]:
    events = result.table("events", ["cluster_id", "score", "hour", "rank"])
    if not len(events):
        yield f"No events: {_why_none(result)}"
        return
    events = events.sort_by([("score", "descending"), ("hour", "ascending"), ("rank", "ascending")])
    ids = events["cluster_id"].combine_chunks()
    distinct = pc.unique(ids)
    width = max(shutil.get_terminal_size((120, 24)).columns, 60) - 5
    yield f"Events: {len(distinct):,}. The biggest, each in its busiest hour (UTC):"
    biggest = events.take(pc.index_in(distinct[:SHOWN_EVENTS], ids))
    for place, event in enumerate(_in_full(result, biggest), 1):
        facts = f"{event['hour']:%Y-%m-%d %H:%M}  {event['size']:,} posts  p={event['probability']:.2f}"
        yield f"{place:3}. {one_line(event['headline'], width)}"
        yield f"     {facts}  {one_line(', '.join(event['terms'][:SHOWN_TERMS]), width - len(facts) - 2)}"


def _in_full(result: Result, events: pa.Table) -> Iterator[dict[str, Any]]:
    """Only the hours that are shown are read with their texts."""
    for hour, rank in zip(events["hour"].to_pylist(), events["rank"].to_pylist(), strict=True):
        rows = result.table("events", _COLUMNS, hour, hour + timedelta(hours=1))
        yield from rows.filter(pc.field("rank") == rank).to_pylist()


def _why_none(result: Result) -> str:
    if not result.summary["accepted"]:
        return "no post was accepted."
    candidates: pa.Table | None = read_rows(result.folder, "candidates", ["probability"])
    if candidates is None:
        size = result.summary["settings"]["min_size"] or f"the size floor ({MIN_FLOOR} or more, by volume)"
        return f"too few posts are alike for any cluster to reach {size}. --min-size lowers it."
    return (
        f"all {len(candidates):,} scored clusters look like memes, spam or chatter (best probability "
        f"{pc.max(candidates['probability']).as_py():.2f}). The candidates table says why."
    )
