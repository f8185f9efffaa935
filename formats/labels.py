"""Label files: Parquet tables of sampled items, each with what training needs and, once judged, a label."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from groundswell.formats.errors import GroundswellError
from groundswell.formats.export import write_table

VERSION = 1
_VERSION_KEY = b"groundswell.labels"


def read_labels(path: Path) -> pa.Table:
    """All rows. `label` is null in those that are still to be judged."""
    try:
        rows = pq.ParquetFile(path).read()
    except pa.ArrowInvalid:
        raise GroundswellError(
            f"{path} is not a label file; `groundswell label --import` takes other tables"
        ) from None
    if not {"key", "source", "label"} <= set(rows.column_names):
        raise GroundswellError(f"{path} is not a label file: it needs the columns key, source and label")
    if (found := int((rows.schema.metadata or {}).get(_VERSION_KEY, VERSION))) > VERSION:
        raise GroundswellError(f"{path} has label format {found}; this release reads up to {VERSION}")
    return rows.replace_schema_metadata()


def write_labels(rows: pa.Table, path: Path) -> None:
    write_table(rows.replace_schema_metadata({_VERSION_KEY: str(VERSION)}), path)


def add_items(path: Path, items: pa.Table, source: str, limit: int | None = None) -> pa.Table:
    """The file's rows, and then the items that it lacks, unlabelled, up to a limit in all."""
    items = items.append_column("source", pa.repeat(source, len(items)))
    items = items.append_column("label", pa.nulls(len(items), pa.string()))
    if not path.exists():
        return items[:limit]
    rows = read_labels(path)
    items = items.filter(pc.invert(pc.is_in(items["key"], rows["key"].combine_chunks())))
    room = None if limit is None else max(limit - len(rows), 0)
    return pa.concat_tables([rows, items[:room]], promote_options="permissive")


def with_labels(rows: pa.Table, labels: Mapping[str, str | None]) -> pa.Table:
    """Sets the labels of the rows with these keys."""
    pairs = zip(rows["key"].to_pylist(), rows["label"].to_pylist(), strict=True)
    column = pa.array([labels.get(key, label) for key, label in pairs], pa.string())
    return rows.set_column(rows.column_names.index("label"), "label", column)


def judged(paths: Sequence[Path], allowed: Sequence[str], needs: str) -> pa.Table:
    """The labelled rows of some files, which must be of the kind that has the column `needs`."""
    tables = [read_labels(path) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        if needs not in table.column_names:
            raise GroundswellError(f"{path} holds another kind of labels; add or drop --hashtags")
        if unknown := set(table["label"].drop_null().to_pylist()) - set(allowed):
            raise GroundswellError(
                f"{path} has the label {min(unknown)!r}; the labels are {', '.join(allowed)}"
            )
    rows = pa.concat_tables(tables, promote_options="permissive")
    rows = rows.filter(rows["label"].is_valid())
    if not len(rows):
        raise GroundswellError("nothing is labelled yet; run `groundswell label` first")
    return rows
