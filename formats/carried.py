"""The snapshot and the open posts, as Arrow files beside the manifest."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from groundswell.formats.commits import Commits
from groundswell.formats.errors import GroundswellError
from groundswell.formats.store import PRIVATE

SNAPSHOT = "snapshot"
OPEN_POSTS = "open posts"  # the last hour of a bounded run, which a resumed run must read again
CARRIED = SNAPSHOT, OPEN_POSTS  # what one bounded run hands to the next


def write_carried(
    commits: Commits, tables: Sequence[tuple[str, pa.Table]], superseded: dict[str, str]
) -> dict[str, str]:
    """Replaces the files of the last commit, and returns the path for each name."""
    for path in superseded.values():
        commits.remove(path)
    paths = {}
    for name in sorted({name for name, table in tables if len(table)}):
        rows = pa.concat_tables(table for found, table in tables if found == name)
        paths[name] = f"{PRIVATE}/{name.replace(' ', '-')}.{commits.stamp()}.arrow"
        with commits.create(paths[name]) as file, pa.ipc.new_file(file, rows.schema) as writer:
            writer.write_table(rows)
    return paths


def read_carried(folder: Path, paths: dict[str, str]) -> list[tuple[str, pa.Table]]:
    tables = []
    for name, path in paths.items():
        try:
            with pa.OSFile(str(folder / path)) as file:
                tables.append((name, pa.ipc.open_file(file).read_all()))
        except (FileNotFoundError, pa.ArrowInvalid):
            raise GroundswellError(f"{folder} cannot be continued: {path} is missing or damaged") from None
    return tables
