import dataclasses
import http.server
import threading

import pytest

from groundswell.models.events.classifier import read_model
from groundswell.pipelines.settings import Settings
from groundswell.runners.live.sources import network


@pytest.fixture(scope="session")
def settings(tmp_path_factory):
    """With a model that takes every cluster for an event, since the posts here are synthetic."""
    path = tmp_path_factory.mktemp("model") / "credulous.npz"
    model = read_model()
    path.write_bytes(dataclasses.replace(model, biases=model.biases + 100).to_bytes())
    return Settings(model=str(path))


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(network, "FIRST_PAUSE", 0.005)
    monkeypatch.setattr(network, "BATCH_SECONDS", 0.02)
    for name in ("MASTODON_ACCESS_TOKEN", "GROUNDSWELL_WEBHOOK"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def http_server():
    """Starts a server on loopback that hands each request to a function, and gives its URL."""
    servers = []

    def start(answer):
        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            do_GET = do_POST = answer

            def log_message(self, *_):
                pass

        servers.append(server := http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
