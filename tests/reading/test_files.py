import bz2
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import tarfile
import zipfile

import pytest

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading.streams import zstd


def lines(count, start=0):
    noise = random.Random(start)
    posts = (
        {"id": n, "date": 1710504000, "text": noise.randbytes(40).hex()} for n in range(start, start + count)
    )
    return "".join(json.dumps(post) + "\n" for post in posts).encode()


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def in_thirds(content, pack=bytes):
    rows = content.splitlines(keepends=True)
    step = len(rows) // 3 + 1
    return {f"{n}.json": pack(b"".join(rows[n * step : (n + 1) * step])) for n in range(3)}


PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bz2": lambda content: bz2.compress(content, 1),
    "xz": lambda content: lzma.compress(content, preset=0),
    "zstd": zstd.compress,
    "joined gzips": lambda content: b"".join(in_thirds(content, gzip.compress).values()),
    "zip": lambda content: zipped(in_thirds(content)),
    "tar": lambda content: tar(in_thirds(content)),
    "tar.gz": lambda content: gzip.compress(tar(in_thirds(content))),
    "bz2 in tar": lambda content: tar(in_thirds(content, bz2.compress)),
    "zip in tar": lambda content: tar({"a.zip": zipped(in_thirds(content))}),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("piece_bytes", [10_000, 10**7])
def test_any_packing(load_file, packing, piece_bytes):
    result = load_file(PACKINGS[packing](lines(900)), piece_bytes=piece_bytes)
    assert (result["id"], result.counts) == ([str(n) for n in range(900)], {})
    if packing in ("plain", "zip", "tar", "bz2 in tar"):
        assert (len(result.pieces) > 2) == (piece_bytes == 10_000)


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_cut_file_keeps_what_came_before_and_reports_the_damage(load_file, packing):
    packed = PACKINGS[packing](lines(6000))
    result = load_file(packed[: len(packed) * 4 // 5])
    assert 3500 < len(result.posts) < 6000
    assert result["id"] == [str(n) for n in range(len(result.posts))]
    assert result.reasons
    assert all("cut" in reason for reason in result.reasons)


def test_a_tar_cut_inside_a_header_is_reported(load_file):
    packed = tar({"a.json": lines(3), "b.json": lines(3)})
    result = load_file(packed[:1100])
    assert (len(result.posts), result.counts) == (3, {"rejected": 1})


def test_a_row_that_damage_cut_is_not_taken_for_whole(load_file):
    content = b"date,text\n" + b"1710504000,the whole text\n" * 3
    result = load_file(gzip.compress(content, 0)[:-14])
    assert result["text"] == ["the whole text"] * 2


def test_an_account_export_gives_only_its_posts(load, load_file, tmp_path):
    def script(name, text):
        tweets = [{"tweet": {"id_str": "1", "created_at": 1710504000, "full_text": text}}]
        return f"window.YTD.{name}.part0 = {json.dumps(tweets)}".encode()

    members = {
        f"data/{name}.js": script("x", name) for name in ("tweets", "deleted-tweets", "direct-messages")
    }
    members |= {"data/README.txt": b"Hello", "__MACOSX/data/._tweets.js": b"\0", "likes.json": b"{}"}
    zipfile.ZipFile(io.BytesIO(zipped(members))).extractall(tmp_path / "export")
    for result in (load_file(zipped(members)), load(tmp_path / "export")):
        assert (result["text"], result.counts) == (["tweets"], {})
        assert "Passed over" in result.notes[0]


def test_folders_globs_and_lists(load, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a [1].jsonl").write_bytes(lines(2))
    (tmp_path / "sub/b.JSONL.gz").write_bytes(gzip.compress(lines(2, 2)))
    (tmp_path / "labels.csv").write_text("id,label\n1,x\n")
    (tmp_path / "out/posts").mkdir(parents=True)  # an earlier result
    (tmp_path / "out/summary.json").write_text('{"versions": {"format": 1}, "tables": ["posts"]}')
    (tmp_path / "out/posts/0.jsonl").write_bytes(lines(1, 9))
    everything = load(tmp_path)
    assert everything["id"] == ["0", "1", "2", "3"]
    assert "labels.csv was not read: no column holds the text" in everything.notes[0]
    assert load(f"{tmp_path}/**/*.gz")["id"] == ["2", "3"]
    assert load([tmp_path / "a [1].jsonl", str(tmp_path / "sub")]).content == everything.content
    with pytest.raises(GroundswellError, match="no such file"):
        load([tmp_path, tmp_path / "*.tsv"])


def test_a_beam_filesystem(load, tmp_path):
    from apache_beam.io.filesystem import FileMetadata
    from apache_beam.io.localfilesystem import LocalFileSystem

    class Scratch(LocalFileSystem):
        @classmethod
        def scheme(cls):
            return "scratch"

        def has_dirs(self):
            return False

        def _url_dirname(self, url):
            return url

        def exists(self, path):
            return (tmp_path / path.removeprefix("scratch://bucket/")).is_file()

        def _list(self, prefix):
            files = [FileMetadata(f"scratch://bucket/{p.name}", p.stat().st_size) for p in tmp_path.iterdir()]
            return [file for file in files if file.path.startswith(prefix)]

        def open(self, path, *arguments):
            return super().open(str(tmp_path / path.removeprefix("scratch://bucket/")), *arguments)

    (tmp_path / "a.jsonl").write_bytes(lines(300))
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(lines(2, 300)))
    result = load("scratch://bucket", piece_bytes=10_000)
    assert result["id"] == [str(n) for n in range(302)]
    assert len(load("scratch://bucket/*.gz").posts) == 2
    with pytest.raises(GroundswellError, match="unknown://x"):
        load("unknown://x")


def bomb(start, filler, gigabytes):
    return bz2.compress(start) + bz2.compress(filler * (2**23 // len(filler))) * 128 * gigabytes


PAST_THE_LIMITS = {
    "one endless line": (lambda: bomb(b'{"text": "', b"a", 20), "expands to more than"),
    "one endless cell": (lambda: bomb(b'date,text\n1710504000,"', b"a", 20), "expands to more than"),
    "an endless array item": (lambda: bomb(b'[{"text": "', b"a", 20), "not closed within 32 MiB"),
    "a long line": (lambda: b'{"text": "' + b"a" * 40_000_000 + b'"}\n', "longer than 32 MiB"),
    "a long text": (lambda: b"date,text\n1710504000," + b"a" * 300_000, "longer than 256 KiB"),
    "deep nesting": (lambda: b'{"a":' * 200_000 + b"1" + b"}" * 200_000, "nested too deeply"),
    "many layers": (
        lambda: gzip.compress(tar({"a.gz": gzip.compress(tar({"b.gz": gzip.compress(b"x")}))})),
        "layers",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize("case", PAST_THE_LIMITS)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, case):
    make, message = PAST_THE_LIMITS[case]
    (tmp_path / "input").write_bytes(make())
    program = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30));"
        "from groundswell.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", program, "inspect", tmp_path / "input"]
    done = subprocess.run(command, capture_output=True, text=True, env={"OMP_NUM_THREADS": "1"})
    assert done.returncode == 1
    assert message in done.stderr


def test_reading_goes_on_after_a_line_past_the_limit(load_file):
    result = load_file(b"date,text\n1710504000," + b"a" * 9_000_000 + b"\n1710504000,next\n")
    assert (result["text"], result["position"]) == (["next"], [3])
    assert result.reasons == ["the row is longer than 8 MiB"]
