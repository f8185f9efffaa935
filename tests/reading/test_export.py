import csv
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from groundswell.formats.errors import GroundswellError
from groundswell.formats.export import write_table
from groundswell.formats.reading import read_table

NOON = datetime(2024, 3, 15, 12, tzinfo=UTC)
TABLE = pa.table(
    {
        "id": ["1768608000000000001", None],
        "hour": pa.array([NOON, NOON], pa.timestamp("s", "UTC")),
        "terms": [["=a", "b,c"], None],
        "slope": [-1.5, float("inf")],
        "is_event": [True, None],
    }
)
RISKY = ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "'=1", "＝1"]


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_each_format(tmp_path):
    for name in ("t.parquet", "t.CSV", "t.jsonl"):
        write_table(TABLE, tmp_path / "new" / name)
    assert pq.read_table(tmp_path / "new/t.parquet").to_pylist() == TABLE.to_pylist()
    row = ["1768608000000000001", "2024-03-15T12:00:00Z", '["=a","b,c"]', "-1.5", "true"]
    assert cells(tmp_path / "new/t.CSV")[:2] == [TABLE.column_names, row]
    first, second = map(json.loads, (tmp_path / "new/t.jsonl").read_text().splitlines())
    assert list(first.values()) == [*row[:2], ["=a", "b,c"], -1.5, True]
    assert second["slope"] is None


def test_an_empty_table_keeps_its_header(tmp_path):
    write_table(TABLE[:0], tmp_path / "t.csv")
    assert cells(tmp_path / "t.csv") == [TABLE.column_names]


def test_no_text_becomes_a_formula_and_reading_takes_the_guard_off(tmp_path):
    write_table(pa.table({"=name": [*RISKY, "a=1", "'tis"]}), tmp_path / "t.csv")
    assert [row[0] for row in cells(tmp_path / "t.csv")] == [
        "'=name",
        *(f"'{t}" for t in RISKY),
        "a=1",
        "'tis",
    ]
    assert read_table(tmp_path / "t.csv").column(0).to_pylist() == [*RISKY, "a=1", "'tis"]


@pytest.mark.parametrize("name", ["p.csv", "p.jsonl", "p.parquet"])
def test_exported_posts_read_back_the_same(load, tmp_path, name):
    first = load(pa.table({"date": [NOON] * 2, "text": ["@ann hi", "&amp;amp;"], "is_reply": [True, False]}))
    write_table(first.posts.append_column("cluster_id_then", [["a", "b"]]), tmp_path / name)
    assert load(tmp_path / name).content == first.content


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(pa.ArrowInvalid):
        write_table(pa.table({"bytes": [b"\xff"]}), tmp_path / "t.csv")
    with pytest.raises(GroundswellError, match="must end in"):
        write_table(TABLE, tmp_path / "t.xlsx")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("t.csv", "old")]


@pytest.mark.parametrize("columns", [(), ("label",)])
@pytest.mark.parametrize(
    "saved",
    [
        "cluster_id,label\n007,event\n8,\n",
        "\ufeffMy labels;\r\n;\r\n Cluster ID ;LABEL\r\n007; event\r\n\r\n8;\r\n",
        "cluster_id\tlabel\n007\tevent\n8\t",
        '{"Cluster_ID": "007", "label": "event"}\n\n{"cluster_id": 8}\n',
    ],
)
def test_a_table_as_people_save_it(tmp_path, saved, columns):
    (tmp_path / "labels").write_bytes(saved.encode())
    expected = {"cluster_id": ["007", "8"], "label": ["event", None]}
    assert read_table(tmp_path / "labels", columns).to_pydict() == expected


@pytest.mark.parametrize(
    ("saved", "message"),
    [("id,label\n1,a\n2,b,c\n", "line 3: .* more cells"), ("id,x\n1,a\n", "no column 'label'")],
)
def test_a_faulty_table_names_the_cause(tmp_path, saved, message):
    (tmp_path / "labels").write_text(saved)
    with pytest.raises(GroundswellError, match=message):
        read_table(tmp_path / "labels", ["label"])
