import json
from dataclasses import dataclass

import pyarrow as pa
import pytest

from groundswell.formats.reading import NOTES, ReadOptions, plan, read
from groundswell.formats.schema import COUNTS, REJECTED


@dataclass
class Result:
    posts: pa.Table
    rejected: list
    counts: dict
    notes: list
    pieces: list

    def __getitem__(self, column):
        return self.posts[column].to_pylist()

    @property
    def content(self):
        return self.posts.drop_columns(["source", "position"]).sort_by("id").to_pylist()

    @property
    def reasons(self):
        return [row["reason"] for row in self.rejected]


def read_everything(inputs, **settings):
    options = ReadOptions(**settings)
    schemas = {"posts": options.schema, "rejected": REJECTED, "counts": COUNTS, "notes": NOTES}
    found = {name: [schema.empty_table()] for name, schema in schemas.items()}
    pieces = plan(inputs, options)
    for piece in pieces:
        for name, table in read(piece, options):
            table.validate(full=True)
            found[name].append(table)
    posts, rejected, counts, notes = map(pa.concat_tables, found.values())
    totals = {}
    for row in counts.to_pylist():
        totals[row["outcome"]] = totals.get(row["outcome"], 0) + row["count"]
    assert totals.get("rejected", 0) == len(rejected)
    by_place = [("source", "ascending"), ("position", "ascending")]
    return Result(posts.sort_by(by_place), rejected.to_pylist(), totals, notes["note"].to_pylist(), pieces)


@pytest.fixture(scope="session")
def load():
    return read_everything


@pytest.fixture
def load_file(tmp_path):
    """Saves text, bytes or JSON records under a name that says nothing, and reads it."""

    def load_file(content, **settings):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_everything(path, **settings)

    return load_file
