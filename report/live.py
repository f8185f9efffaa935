"""What `watch` says about itself, and its provisional ranking of the open hour."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from groundswell.report.scan import Json
from groundswell.runners.live.status import STATUS, latest_ranking

SILENT_AFTER = timedelta(seconds=60)  # `watch` reports about once a second
MAX_EVENTS = 200
_COLUMNS = ["language", "headline", "is_sensitive", "terms", "probability", "growth", "authors", "age_hours"]


def live_status(folder: Path) -> Json:
    """Empty for a result that was never watched."""
    try:
        watch = msgspec.json.decode((folder / STATUS).read_bytes())
    except FileNotFoundError:
        return {}
    silence = datetime.now(UTC) - datetime.fromisoformat(watch["updated_at"])
    status = {"watch": watch | {"is_silent": watch["state"] == "running" and silence > SILENT_AFTER}}
    if ranking := latest_ranking(folder):
        events = ranking.sort_by("rank").select(_COLUMNS)[:MAX_EVENTS].to_pylist()
        status["provisional"] = ranking.select(["as_of", "sample_share"])[:1].to_pylist()[0] | {
            "events": events
        }
    return status
