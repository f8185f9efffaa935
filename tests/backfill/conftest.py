import hashlib
import pickle

import pyarrow.parquet as pq
import pytest

from groundswell import ReadOptions, Result, Settings
from groundswell.models.result import TABLES
from groundswell.runners.backfill import Backfill, run_detect
from groundswell.runners.direct import LocalRunner
from support import stream, table

HOURS = 60


class Remembering:
    """The real graph, run once for each distinct input, so that a test can repeat a job many times."""

    def __init__(self):
        self._runner = LocalRunner()
        self._outputs = {}

    def __call__(self, settings, tables):
        rows = sorted((name, repr(row)) for name, table in tables for row in table.to_pylist())
        key = settings, hashlib.sha256(pickle.dumps(rows)).digest()
        if key not in self._outputs:
            self._outputs[key] = self._runner(settings, tables)
        return self._outputs[key]


class Archive:
    """Synthetic posts in unsorted files, and the job on them."""

    def __init__(self, folder):
        self.folder = folder
        self.posts = table(stream(count=1200, hours=HOURS)).select(["id", "created_at", "author", "text"])
        self.runner = Remembering()
        self.whole = self.save("whole", self.posts)
        # The halves meet inside an hour.
        times = self.posts["created_at"].to_numpy()
        self.middle = sorted(time for time in times if time.astype(int) % 3_600_000_000)[500]
        self.halves = [self.save("early", self.posts.filter(times < self.middle))]
        self.halves.append(self.save("later", self.posts.filter(times >= self.middle)))

    def save(self, name, posts):
        pq.write_table(posts, self.folder / f"{name}.parquet")
        return self.folder / f"{name}.parquet"

    def detect(self, inputs, out, settings=None, reading=None, overwrite=False, **backfill):
        return run_detect(
            inputs,
            out,
            settings or Settings(),
            reading or ReadOptions(),
            Backfill.of(**backfill),
            overwrite=overwrite,
            progress=False,
            runner=self.runner,
        )


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    return Archive(tmp_path_factory.mktemp("archive"))


@pytest.fixture(scope="session")
def unbroken(archive, tmp_path_factory):
    """Both halves in one run and one slice."""
    result = archive.detect(archive.halves, tmp_path_factory.mktemp("unbroken"))
    assert all(len(result.table(name)) for name in ("events", "merges", "hashtags"))
    return result


@pytest.fixture
def assert_same():
    def check(one, other):
        one, other = Result(one.folder), Result(other.folder)
        for name in {*TABLES, *one.summary["tables"]}:
            assert one.table(name).equals(other.table(name)), name
        assert one.summary == other.summary

    return check
