"""How fast each reader turns a file into posts, in one process.

    python benchmarks/readers.py [--data ../shared/data] [--megabytes 100]

Tables are ira-2014-2016.parquet, saved in each format. Platform files are the samples in formats/,
repeated up to the size. Where there is no sample, the records are synthetic, around that table's texts.
The last two columns are speeds as multiples of a bare json.loads loop, which keeps nothing. The whole
reader also plans the pieces, picks and checks the fields, parses the times and builds the table.
"""

import argparse
import bz2
import gzip
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from groundswell.formats.export import write_table
from groundswell.formats.reading import ReadOptions, plan, read
from groundswell.formats.reading.json_sorter import Sorter
from groundswell.formats.reading.json_text import line_records
from groundswell.formats.reading.streams import Stream

SAMPLES = {
    "Twitter v1.1 lines": "twitter-v1/twut-500-sample.jsonl",
    "Twitter v2 pages": "twitter-v2-pages/noflat.jsonl",
    "Twitter v2 flattened": "twitter-v2-flat/flat.jsonl",
    "Mastodon statuses": "mastodon-statuses/mastodonsocial.json",
}
WHEN = "2024-03-05T10:20:30.000Z"
SYNTHETIC: dict[str, Callable[[str, str], dict[str, Any]]] = {
    "snscrape": lambda key, text: {"id": key, "date": WHEN, "rawContent": text, "user": {"username": "a"}},
    "X archive": lambda key, text: {"tweet": {"id_str": key, "created_at": WHEN, "full_text": text}},
    "Zeeschuimer": lambda key, text: {
        "item_id": key,
        "data": {"rest_id": key, "legacy": {"created_at": WHEN, "full_text": text}},
    },
    "Bluesky Jetstream": lambda key, text: {
        "did": "did:plc:a",
        "time_us": 1_709_634_030_000_000,
        "kind": "commit",
        "commit": {"operation": "create", "collection": "app.bsky.feed.post", "rkey": key}
        | {"record": {"text": text, "createdAt": WHEN, "langs": ["en"]}},
    },
    "Bluesky post views": lambda key, text: {
        "uri": f"at://did:plc:a/app.bsky.feed.post/{key}",
        "author": {"did": "did:plc:a", "handle": "a.example"},
        "record": {"text": text, "createdAt": WHEN},
        "indexedAt": WHEN,
    },
    "Mastodon outbox": lambda key, text: {
        "type": "Create",
        "actor": "https://example.org/users/a",
        "object": {"id": key, "published": WHEN, "to": ["as:Public"], "content": f"<p>{text}</p>"},
    },
}


def cases(data: Path, scratch: Path, size: int) -> Iterator[tuple[str, Any]]:
    def saved(content: bytes) -> Path:
        (scratch / "input").write_bytes(content)
        return scratch / "input"

    def repeated(content: bytes, share: float = 1) -> bytes:
        return (content.rstrip() + b"\n") * (int(size * share) // len(content) + 1)

    table = pq.read_table(data / "ira-2014-2016.parquet")
    yield "Parquet", data / "ira-2014-2016.parquet"
    yield "Arrow table", table
    for name, content, file in [
        ("Parquet without ids", table.drop_columns("id"), "posts.parquet"),
        ("CSV", table, "posts.csv"),
        ("JSON Lines", table, "posts.jsonl"),
    ]:
        write_table(content, scratch / file)
        yield name, scratch / file
    header, _, rows = (data / "formats/twarc-csv/noflat.csv").read_bytes().partition(b"\n")
    yield "twarc-csv", saved(header + b"\n" + repeated(rows))
    for name, sample in SAMPLES.items():
        yield name, saved(repeated((data / "formats" / sample).read_bytes()))
    tweets = bz2.decompress((data / "formats/stream-grab/00.json.bz2").read_bytes())
    yield "Twitter v1.1 stream archive, unpacked", saved(repeated(tweets))
    yield "Twitter v1.1 array", saved(b"[" + b",".join(repeated(tweets).splitlines()) + b"]")
    yield "Twitter v1.1 lines, gzip", saved(gzip.compress(repeated(tweets, 0.5), 1))
    yield "Twitter v1.1 lines, bz2", data / "formats/stream-grab/00.json.bz2"
    texts = table["text"][:100_000].to_pylist()
    for name, make in SYNTHETIC.items():
        lines = (json.dumps(make(str(10**18 + n), text)) for n, text in enumerate(texts))
        yield f"{name} (synthetic)", saved("\n".join(lines).encode())
    twint = table[:200_000].rename_columns({"text": "tweet"})
    twint = twint.append_column("conversation_id", twint["id"])
    write_table(twint.append_column("timezone", pa.repeat("UTC", len(twint))), scratch / "twint.csv")
    yield "twint (synthetic)", scratch / "twint.csv"


def count_posts(source: Any) -> int:
    options = ReadOptions()
    tables = (named for piece in plan(source, options) for named in read(piece, options))
    return sum(len(table) for name, table in tables if name == "posts")


def loads_loop(path: Path) -> int:
    with path.open("rb") as lines:
        return sum(json.loads(line) is not None for line in lines)


def parse_only(path: Path) -> int:
    """The step that json.loads stands for: from the file to a Python object for each post."""
    count = 0
    sorter = Sorter(ReadOptions())
    with path.open("rb") as file:
        for block in line_records(Stream(file.read), 1):
            sorter.add(block[1], block[0])
            count += sum(len(group.posts) for group in sorter.groups.values())
            sorter.groups.clear()
    return count


def best_of_three(job: Callable[[], int]) -> tuple[float, int]:
    """Processor time, which other programs disturb less than they do the clock."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        result = job()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    arguments = parser.parse_args()
    print("| input | posts | seconds | posts/s | MB/s | parsing | whole reader |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in cases(arguments.data, Path(scratch), arguments.megabytes * 10**6):
            if arguments.only not in name:
                continue
            seconds, posts = best_of_three(partial(count_posts, source))
            size = source.stat().st_size if isinstance(source, Path) else source.nbytes
            lead = " | "
            if name in SAMPLES or name.endswith("unpacked"):
                loop, parsing = (best_of_three(partial(job, source))[0] for job in (loads_loop, parse_only))
                lead = f"{loop / parsing:.1f} | {loop / seconds:.1f}"
            rates = f"{posts / seconds:,.0f} | {size / seconds / 1e6:.0f}"
            print(f"| {name} | {posts:,} | {seconds:.2f} | {rates} | {lead} |", flush=True)


if __name__ == "__main__":
    main()
