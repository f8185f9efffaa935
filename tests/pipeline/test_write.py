"""A pipeline of one's own, as docs/python.md describes it."""

import pyarrow.parquet as pq

import groundswell
from support import collect, stream, table


def test_the_written_tables_are_those_of_detect(tmp_path):
    posts = table(stream(count=300, hours=3)).select(["id", "created_at", "author", "text", "language"])
    pq.write_table(posts, file := tmp_path / "posts.parquet")
    out = tmp_path / "tables"
    emitted = collect(
        lambda pipeline: (
            pipeline
            | groundswell.ReadPosts(str(file))
            | groundswell.DetectEvents()
            | groundswell.WriteTables(out)
        )
    )
    assert emitted == []
    assert not {"snapshot", "open posts"} & {path.name for path in out.iterdir()}
    assert {path.name.partition("-")[0] for path in (out / "posts").iterdir()} == {"part", "open"}

    expected = groundswell.detect(file, progress=False)
    for name, columns in (("posts", ["id", "cluster_id_then"]), ("candidates", ["hour", "rank", "headline"])):
        written = pq.read_table(out / name, columns=columns).to_pylist()
        assert sorted(written, key=repr) == sorted(expected.table(name, columns).to_pylist(), key=repr) != []
