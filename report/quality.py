"""What became of every record, for the data quality panel."""

from pathlib import PurePath

from groundswell.formats.schema import OUTCOMES
from groundswell.models.result import Result
from groundswell.report.scan import Json

MAX_ROWS = 50  # of any one list
_SETTINGS = ("top", "min_size", "threshold", "shards", "day_zone")
_PATHS = ("topic", "model", "hashtag_model")
_BEFORE_FIRST_COMMIT: Json = {
    "settings": {}, "reasons": {}, "tables": [], "inputs": [], "notes": [],
    **dict.fromkeys(["read", *OUTCOMES], 0)
}  # fmt: skip


def describe_quality(result: Result, *, redacted: bool) -> Json:
    """Files go by their names alone, since the page is made to be mailed. Redacted, they go unnamed."""
    summary = _BEFORE_FIRST_COMMIT | result.summary
    settings = summary["settings"]
    reasons = [
        {"outcome": outcome, "reason": reason, "count": count}
        for outcome, counts in summary["reasons"].items()
        for reason, count in counts.items()
    ]
    quality = {
        "read": summary["read"],
        "outcomes": {name: summary[name] for name in OUTCOMES},
        "reasons": sorted(reasons, key=lambda row: -row["count"])[:MAX_ROWS],
        "version": summary["versions"].get("groundswell"),
        "settings": {name: settings[name] for name in _SETTINGS if settings.get(name)}
        | {name: PurePath(settings[name]).name for name in _PATHS if settings.get(name)},
        "gaps": result.table("gaps")[-MAX_ROWS:].to_pylist() if "gaps" in summary["tables"] else [],
        "files": len(summary["inputs"]),
    }
    if redacted:
        return quality
    rejected = next(filter(None, result.stored.tables("rejected", ["file", "position", "reason"])), None)
    return quality | {
        "notes": summary["notes"][:MAX_ROWS],
        "inputs": [
            {"source": _name(row["source"]), "bytes": row.get("bytes")}
            for row in summary["inputs"][:MAX_ROWS]
        ],
        "rejected": [row | {"file": _name(row["file"])} for row in rejected[:MAX_ROWS].to_pylist()]
        if rejected
        else [],
    }


def _name(source: str) -> str:
    """Without folders, and without a URL's query, which may hold a key."""
    return PurePath(source.partition("?")[0]).name or source
