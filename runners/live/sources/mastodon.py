"""Mastodon's streaming API, as server-sent events or on a WebSocket. Neither can replay what was missed."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading.options import MAX_JSON_BYTES
from groundswell.runners.live.sources.feed import Gap
from groundswell.runners.live.sources.network import Heard, NetworkFeed

TOKEN_VARIABLE = "MASTODON_ACCESS_TOKEN"
PING_AFTER = 1 / 3  # of the silence that counts as death. The rest is for the answer.
_STREAMING = "/api/v1/streaming"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Mastodon(NetworkFeed):
    """A cursor is the time at which the server was last heard, and serves only to measure gaps."""

    kind = "mastodon"

    def __init__(self, url: str, silence: float) -> None:
        parts = urlsplit(url)
        self._is_websocket = parts.scheme in ("ws", "wss")
        if self._is_websocket:
            parts = parts._replace(query=parts.query or "stream=public")
        elif parts.path.rstrip("/") in ("", _STREAMING):
            parts = parts._replace(path=f"{_STREAMING}/public")
        self._url = parts.geturl()
        super().__init__(self._url, silence)

        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch("[!-~]*", token):  # the HTTP libraries would quote it in their complaint
            raise GroundswellError(f"{TOKEN_VARIABLE} holds a space or a character that no token has")
        if token and parts.scheme in ("http", "ws") and parts.hostname not in _LOOPBACK:
            raise GroundswellError(
                f"{self.name} is not encrypted, so {TOKEN_VARIABLE} will not be sent to it"
            )
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def listen(self, cursor: Any) -> Iterator[Heard]:
        for record in self._messages() if self._is_websocket else self._events():
            now = time.time()
            gap = Gap(cursor, now, "Mastodon cannot replay what was posted meanwhile") if cursor else None
            cursor = None
            yield Heard(record, now, now, gap)

    def _messages(self) -> Iterator[bytes | None]:
        with self.websocket(self._url, self._headers) as socket:
            yield None
            while True:
                try:
                    yield socket.recv(self._silence * PING_AFTER, decode=False)
                except TimeoutError:  # a quiet timeline, if the server still answers
                    if not socket.ping().wait(self._silence * (1 - PING_AFTER)):
                        raise
                    yield None

    def _events(self) -> Iterator[bytes | None]:
        import requests
        import urllib3

        with requests.get(
            self._url, auth=self._authorise, stream=True, timeout=self._silence, allow_redirects=False
        ) as response:
            if response.status_code != 200 or "event-stream" not in response.headers.get("Content-Type", ""):
                raise self.refusal(response.status_code, response.headers)
            yield None
            try:
                yield from server_sent_events(iter(lambda: response.raw.read1(1 << 16, True), b""))
            except urllib3.exceptions.ReadTimeoutError:
                raise self.silent() from None
            except urllib3.exceptions.HTTPError:
                raise ConnectionError("the connection broke") from None

    def _authorise(self, request: Any) -> Any:
        """As `auth`, which unlike a plain header is not overridden by ~/.netrc."""
        request.headers.update(self._headers)
        return request


def server_sent_events(chunks: Iterable[bytes]) -> Iterator[bytes | None]:
    """Each status as it is, other events as the WebSocket gives them, and None for a heartbeat."""
    rest, event, data = b"", b"", b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) + len(data) > MAX_JSON_BYTES:
            raise ConnectionError(f"an event is longer than {MAX_JSON_BYTES >> 20} MiB")
        for line in lines:
            field, colon, value = line.rstrip(b"\r").partition(b":")
            if field == b"event":
                event = value.strip()
            elif field == b"data":
                data += value.strip()
            elif colon:
                yield None
            elif event and not field:
                payload = data.decode(errors="replace") if event == b"delete" else None
                notice = {"event": event.decode(errors="replace"), "payload": payload}
                yield data if event == b"update" else json.dumps(notice).encode()
                event, data = b"", b""
