"""Slices, the spool and the files of a table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from groundswell.cli import main
from groundswell.formats import partitions
from groundswell.formats.arrays import sorted_by
from groundswell.formats.commits import Commits, locked
from groundswell.formats.partitions import Partitions
from groundswell.formats.schema import hour_starts
from groundswell.formats.spool import Spool, hours_of
from groundswell.runners.backfill.slices import cut


@pytest.mark.parametrize("seed", range(20))
def test_a_slice_exceeds_its_size_only_as_a_single_hour(seed):
    rng = np.random.default_rng(seed)
    hours = np.unique(rng.integers(0, 500, rng.integers(1, 300)))
    counts = rng.geometric(0.03, len(hours))
    ends = list(cut(hours, counts, 100))
    assert ends == sorted(set(ends)) and ends[-1] == hours[-1]
    for sizes in np.split(counts, np.searchsorted(hours, ends[:-1], side="right")):
        assert sizes.sum() <= 100 or len(sizes) == 1


def test_the_spool_gives_back_each_post_once_in_its_hour(tmp_path):
    hours = np.random.default_rng(0).integers(0, 50, 1000)
    posts = pa.table({"created_at": hour_starts(hours), "number": np.arange(1000)})
    spool = Spool(tmp_path)
    for start in range(0, 1000, 300):
        spool.add(posts.slice(start, 300))
    for first, last in ((0, 9), (10, 10), (11, 49)):
        distinct, counts = spool.histogram()
        assert np.array_equal(np.repeat(distinct, counts), np.sort(hours[hours >= first]))
        taken = pa.concat_tables(spool.through(last))
        assert sorted(taken["number"].to_pylist()) == list(np.flatnonzero((hours >= first) & (hours <= last)))
        assert hours_of(taken).max() == last
        spool.finish(last)
    assert spool.waiting == 0


def test_thin_days_share_a_file_and_dense_ones_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "SMALL_ROWS", 100)
    with locked(tmp_path):
        commits = Commits(tmp_path)
        tables = Partitions(commits, {})
        for hour in range(120):  # a post an hour, each written by itself
            tables.append("posts", pa.table({"created_at": hour_starts(np.array([hour]))}))
        tables.append("posts", pa.table({"created_at": hour_starts(np.repeat([120, 150, 170], 200))}))
        commits.commit({"summary": {}})
    days = [path.name.partition(".")[0] for path in sorted((tmp_path / "posts").iterdir())]
    assert days == ["1970-01-01_1970-01-05", "1970-01-05_1970-01-06", "1970-01-07", "1970-01-08"]
    assert len(pd.read_parquet(tmp_path / "posts")) == 720


@pytest.mark.parametrize("name", ["posts", "candidates", "events", "merges", "hashtags"])
def test_pandas_reads_a_tables_folder(archive, tmp_path, name):
    result = archive.detect(archive.halves, tmp_path, slice_posts=450)
    assert len(pd.read_parquet(tmp_path / name)) == len(result.table(name))


def test_batches_and_columns_are_parts_of_the_table(unbroken):
    columns = ["cluster_id", "id"]
    whole = unbroken.table("posts")
    assert pa.concat_tables(unbroken.batches("posts", columns)).equals(whole.select(columns))
    assert whole.equals(whole.sort_by([("created_at", "ascending"), ("id", "ascending")]))


@pytest.mark.parametrize(
    ("suffix", "load"),
    [
        ("parquet", pd.read_parquet),
        ("csv", pd.read_csv),
        ("jsonl", lambda path: pd.read_json(path, lines=True)),
    ],
)
def test_an_export_joins_a_tables_files(unbroken, tmp_path, suffix, load):
    assert len(list(unbroken.batches("posts"))) > 1
    assert main(["export", str(unbroken.folder), "posts", "--to", str(tmp_path / f"posts.{suffix}")]) == 0
    assert list(load(tmp_path / f"posts.{suffix}")["cluster_id"]) == list(unbroken.posts["cluster_id"])


@pytest.mark.parametrize("strays", [0, 3, 3000])
def test_sorting_agrees_with_arrow_however_few_rows_are_out_of_place(strays):
    rng = np.random.default_rng(strays)
    rows = pa.table({"hour": np.arange(5000) // 7, "id": [f"{at:04}" for at in range(5000)]})
    is_stray = np.isin(np.arange(5000), rng.choice(5000, strays, replace=False))
    assert (
        sorted_by(pa.concat_tables([rows.filter(~is_stray), rows.filter(is_stray)]), ["hour", "id"]) == rows
    )
