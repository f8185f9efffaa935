"""What `watch` says about itself, and its provisional ranking of the open hour."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from groundswell.report.scan import Json
from groundswell.runners.live.status import STATUS, latest_ranking

SILENT_AFTER = timedelta(seconds=60)  # `watch` reports about once a second
MAX_EVENTS = 200
_COLUMNS = ["language", "headline", "is_sensitive", "terms", "probability", "growth", "authors", "age_hours"]


def wall_clock() -> datetime:
    return datetime.now(UTC)


def live_status(folder: Path) -> Json:
    """Only the time, for a result that was never watched."""
    now = wall_clock()
    try:
        watch = msgspec.json.decode((folder / STATUS).read_bytes())
    except FileNotFoundError:
        return {"now": now}
    silence = now - datetime.fromisoformat(watch["updated_at"])
    watch["is_silent"] = watch["state"] == "running" and silence > SILENT_AFTER
    status = {"now": now, "watch": watch}
    if ranking := latest_ranking(folder):
        (step,) = ranking.select(["as_of", "sample_share"])[:1].to_pylist()
        events = ranking.sort_by("rank").select(_COLUMNS)[:MAX_EVENTS].to_pylist()
        status["provisional"] = step | {"events": events}
    return status
