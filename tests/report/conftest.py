"""One synthetic result: the demo, and some stories whose posts are hostile, sensitive or right-to-left."""

import json
import shutil
import threading
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from PIL import Image

from groundswell import Result, detect
from groundswell.models.demo import START, demo_posts
from groundswell.report.page import write_report
from groundswell.report.server import Server

MARKUP = '</script><img src=x onerror="window.hacked=1"><b>bold</b> $style'


def story(name, hour, text, **fields):
    """Sixty posts, in six wordings."""
    return [
        {
            "id": f"{name}-{number}",
            "created_at": START + timedelta(days=38, hours=hour, minutes=2 * number),
            "author": f"writer{name}{number}",
            "text": text.format(" ".join(f"{name}{letter}{number % 6}" for letter in "abcde")),
            "language": "en",
            **{key: value(number) if callable(value) else value for key, value in fields.items()},
        }
        for number in range(60)
    ]


def extra_posts(folder):
    Image.new("RGB", (900, 600), "teal").save(folder / "photo.png")
    (folder / "secret.png").write_text("not a picture")
    images = [str(folder / "photo.png"), str(folder / "secret.png"), "https://example.org/remote.png"]
    return [
        *story(
            "markup", 2, "=Zeppelin crash at Hindley airfield, {} " + MARKUP,
            author=lambda number: f"<i onmouseover=alert({number})>",
        ),
        *story(
            "pictured", 6, "Café Lumière flooded as Tarn dam bursts @harbourmaster, {}",
            image=lambda number: images[number] if number < 3 else None,
        ),
        *story("arabic", 14, "زلزال قوي يضرب المدينة الساحلية وإخلاء المباني", language="ar"),
    ]  # fmt: skip


def statuses(folder):
    """Mastodon's records, since only a platform's own give a post an address and a warning."""
    Image.new("RGB", (60, 40), "red").save(folder / "wound.png")
    picture = [{"type": "image", "preview_url": str(folder / "wound.png")}]
    posts = [
        *story(
            "linked", 18, "Ferry runs aground off Skerry Point, {}",
            url=lambda number: f"https://example.org/posts/{number}" if number % 6 else "javascript:alert(1)",
        ),
        *story(
            "sensitive", 10, "Gruesome stabbing in Marlow market, {} and it is all over there",
            sensitive=True, media_attachments=lambda number: [] if number else picture,
        ),
    ]  # fmt: skip
    for post in posts:
        own = {"content": post.pop("text"), "account": {"acct": post.pop("author")}, "visibility": "public"}
        yield json.dumps(post | own | {"created_at": post["created_at"].isoformat()})


@pytest.fixture(scope="session")
def posts(tmp_path_factory):
    demo = [row | {"language": "en"} for row in demo_posts().drop_columns("planted").to_pylist()]
    unreadable = {"id": "no-text", "created_at": START, "text": None}
    rows = [*demo, *extra_posts(tmp_path_factory.mktemp("images")), unreadable]
    names = ["id", "created_at", "author", "text", "language", "image"]
    return pa.table({name: [row.get(name) for row in rows] for name in names})


@pytest.fixture(scope="session")
def result(posts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "statuses.jsonl").write_text("\n".join(statuses(folder)))
    return detect([posts, folder / "statuses.jsonl"], folder / "result", progress=False)


@pytest.fixture(scope="session")
def cluster_of(result):
    """The story that holds the first post with some words."""
    stored = result.table("posts")
    return lambda words: stored.filter(pc.match_substring(stored["text"], words))["cluster_id"][0].as_py()


@pytest.fixture(scope="session")
def redacted_report(result):
    return write_report(result, redacted=True)


@pytest.fixture
def served(result, tmp_path):
    """A copy of the result, which a test may change, and the address at which it is served."""
    folder = shutil.copytree(result.folder, tmp_path / "served")
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield Result(folder), server.url
        server.shutdown()
