import base64
import io
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from groundswell.models.topics import image_files
from groundswell.models.topics.image_files import UnusableImage, read_image
from groundswell.models.topics.images import describe, histogram, key_point_vectors
from support import PATIENCE


def test_histogram_counts_the_three_nearest_words(picture):
    points = describe(picture(0, blue=True))
    dictionary = key_point_vectors(describe(picture(1, blue=True)))[:12]
    counts = np.zeros(12)
    for vector in key_point_vectors(points):
        counts[np.argsort(np.linalg.norm(dictionary - vector, axis=1))[:3]] += 1
    assert histogram(points, dictionary) ** 2 == pytest.approx(counts / counts.sum())


def test_an_image_alone_decides_whether_bytes_a_path_or_a_uri(floods, picture, tmp_path):
    blue, red = picture(100, blue=True), picture(101, blue=False, form="JPEG")
    (tmp_path / "blue.png").write_bytes(blue)
    named = [str(tmp_path / "blue.png"), "data:image/jpeg;base64," + base64.b64encode(red).decode()]
    scores = [
        floods.score(pa.table({"text": ["", "@ann"], "image": images})) for images in ([blue, red], named)
    ]
    assert scores[0] == scores[1]
    assert scores[0]["relevant"].to_pylist() == [True, False]


def test_an_image_moves_the_probability_of_a_doubtful_text(floods, picture):
    images = [picture(100, blue=False), None, picture(101, blue=True)]
    scores = floods.score(pa.table({"text": ["town today"] * 3, "image": images}))
    red, alone, blue = scores["probability"].to_pylist()
    assert red < alone < blue


def test_an_unusable_image_leaves_the_text_to_decide(floods, picture, tmp_path):
    def plain(side):
        Image.new("1", (side, side)).save(buffer := io.BytesIO(), "PNG")
        return buffer.getvalue()

    files = {"cut": picture(0, blue=False)[:200], "huge": plain(8100), "blank": plain(50), "empty": b""}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    images = [
        None,
        *(str(tmp_path / name) for name in [*files, "missing", ""]),
        "https://example.invalid/a.png",
    ]
    scores = floods.score(pa.table({"text": ["river flood"] * len(images), "image": images}))
    assert len(scores["probability"].unique()) == 1
    assert scores["image_status"].to_pylist() == [
        None, "unreadable", "too large", "no key points", *["unreadable"] * 3, "host not listed",
    ]  # fmt: skip


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        target = "/loop" if self.path == "/loop" else self.path.partition("?to=")[2]
        self.send_response(302 if target else 404 if self.path == "/gone" else 200)
        self.send_header("Location", target)
        self.end_headers()
        try:
            for _ in range(20 * PATIENCE if self.path == "/slow" else 1):
                self.wfile.write(b"x" * 2000 if self.path == "/big" else b"pixels")
                time.sleep(0.05 * (self.path == "/slow"))
        except OSError:
            self.server.hung_up.set()

    def log_message(self, *_):
        pass


@pytest.fixture
def servers(monkeypatch):
    monkeypatch.setattr(image_files, "MAX_SECONDS", PATIENCE)
    started = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    for server in started:
        server.requests, server.host = [], f"127.0.0.1:{server.server_port}"
        server.hung_up = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield started
    for server in started:
        server.shutdown()
        server.server_close()


def test_only_listed_hosts_are_asked_even_after_a_redirect(servers):
    first, second = servers
    url = f"http://{first.host}/a?to=http://{second.host}/b"
    with pytest.raises(UnusableImage, match="host not listed"):
        read_image(url)
    assert not first.requests
    with pytest.raises(UnusableImage, match="host not listed"):
        read_image(url, [first.host])
    assert first.requests and not second.requests
    assert read_image(url, [first.host, second.host]) == b"pixels"


@pytest.mark.parametrize(
    ("path", "status"), [("big", "too large"), ("loop", "unreadable"), ("gone", "unreadable")]
)
def test_fetching_has_limits(servers, monkeypatch, path, status):
    monkeypatch.setattr(image_files, "MAX_BYTES", 1000)
    with pytest.raises(UnusableImage, match=status):
        read_image(f"http://{servers[0].host}/{path}", [servers[0].host])
    assert 1 <= len(servers[0].requests) <= 4


def test_a_server_that_trickles_is_cut_off(servers, monkeypatch):
    monkeypatch.setattr(image_files, "MAX_SECONDS", 0.3)
    server = servers[0]
    for _ in range(100):  # on a busy machine the time can run out before the request is made
        with pytest.raises(UnusableImage, match="unreadable"):
            read_image(f"http://{server.host}/slow", [server.host])
        if server.requests:
            break
    assert server.hung_up.wait(PATIENCE)
