"""A result on disk: `summary.json`, and a folder of Parquet files for each table."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from groundswell.formats.errors import GroundswellError

FORMAT = 1
SUMMARY = "summary.json"
UNFINISHED = ".groundswell-unfinished"


def read_summary(folder: Path) -> dict[str, Any]:
    try:
        summary: dict[str, Any] = json.loads((folder / SUMMARY).read_bytes())
        found = summary["versions"]["format"]
    except (OSError, ValueError, KeyError, TypeError):
        raise GroundswellError(
            f"{folder} is not a Groundswell result: it has no readable {SUMMARY}"
        ) from None
    if found > FORMAT:
        raise GroundswellError(
            f"{folder} has format {found}, from a later release; this one reads up to {FORMAT}"
        )
    return summary


def read_rows(folder: Path, name: str, columns: list[str] | None = None) -> pa.Table | None:
    """A table's stored rows, in no particular order, or None if it has none."""
    files = sorted((folder / name).glob("*.parquet"))
    return pa.concat_tables(pq.ParquetFile(file).read(columns) for file in files) if files else None


@contextlib.contextmanager
def staging(folder: Path, run: Mapping[str, Any], *, overwrite: bool) -> Iterator[Path]:
    """An empty folder for a run's tables, once it is clear that publishing them would destroy nothing.

    `run` holds the entries of the summary that say whether an earlier result is of this very run.
    """
    if folder.exists() and not folder.is_dir():
        raise GroundswellError(f"{folder} is a file; choose a new or empty folder for the result")
    if (folder / SUMMARY).exists():
        earlier = read_summary(folder)
        if not overwrite and any(earlier.get(name) != value for name, value in run.items()):
            raise GroundswellError(
                f"{folder} holds the result of other inputs or settings; choose another folder, or pass --overwrite"
            )
    elif folder.exists() and any(path.name != UNFINISHED for path in folder.iterdir()):
        raise GroundswellError(f"{folder} holds files that are not a result; choose a new or empty folder")
    staged = folder / UNFINISHED
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir(parents=True)
    try:
        yield staged
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def publish(staged: Path, summary: Mapping[str, Any]) -> None:
    """Replaces the earlier result's tables. Whatever else the user keeps in the folder stays."""
    folder, tables = staged.parent, sorted(path.name for path in staged.iterdir())
    (staged / SUMMARY).write_text(json.dumps({**summary, "tables": tables}, indent=2) + "\n")
    for name in read_summary(folder)["tables"] if (folder / SUMMARY).exists() else ():
        shutil.rmtree(folder / Path(name).name, ignore_errors=True)
    for name in (*tables, SUMMARY):
        (staged / name).replace(folder / name)
