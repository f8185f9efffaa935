"""The two files through which others can follow a running `watch`."""

import json
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from groundswell.formats.store import Json, Stored

VERSION = 1
STATUS = "status.json"
LATEST = "latest.parquet"


def write_status(folder: Path, status: Json) -> None:
    draft = folder / f".{STATUS}"
    draft.write_text(json.dumps({"version": VERSION, **status}, indent=2) + "\n")
    draft.replace(folder / STATUS)


def latest_ranking(folder: Path) -> pa.Table | None:
    """The newest step's events, unless its hour has closed since."""
    try:
        with (folder / LATEST).open("rb") as file:
            events = pq.ParquetFile(file).read()
    except FileNotFoundError:
        return None
    closed_until = Stored(folder).summary.get("closed_until")
    is_overtaken = closed_until and events["as_of"][0].as_py() <= datetime.fromisoformat(closed_until)
    return None if is_overtaken else events
