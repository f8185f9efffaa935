"""What a run prints when it ends."""

import shutil
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.display import one_line
from groundswell.formats.schema import OUTCOMES
from groundswell.formats.store import read_rows
from groundswell.models.events.candidates import MIN_FLOOR
from groundswell.models.result import Result
from groundswell.models.tables import with_cluster_id

SHOWN_EVENTS, SHOWN_TERMS = 10, 6
_COLUMNS = ["hour", "rank", "cluster_id_then", "probability", "score", "size", "terms", "headline"]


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
    events = read_rows(result.folder, "events", _COLUMNS)
    if events is None:
        yield f"No events: {_why_none(result)}"
        return
    events = with_cluster_id(events, result.table("merges"))
    events = events.sort_by([("score", "descending"), ("hour", "ascending"), ("rank", "ascending")])
    ids = events["cluster_id"].combine_chunks()
    distinct = pc.unique(ids)
    width = max(shutil.get_terminal_size((120, 24)).columns, 60) - 5
    yield f"Events: {len(distinct):,}. The biggest, each in its busiest hour (UTC):"
    for place, event in enumerate(events.take(pc.index_in(distinct[:SHOWN_EVENTS], ids)).to_pylist(), 1):
        facts = f"{event['hour']:%Y-%m-%d %H:%M}  {event['size']:,} posts  p={event['probability']:.2f}"
        yield f"{place:3}. {one_line(event['headline'], width)}"
        yield f"     {facts}  {one_line(', '.join(event['terms'][:SHOWN_TERMS]), width - len(facts) - 2)}"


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
