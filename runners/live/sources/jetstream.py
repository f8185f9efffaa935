"""Bluesky's Jetstream: JSON events on a WebSocket, which a cursor in microseconds can replay."""

import zlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from groundswell.runners.live.sources.feed import Gap
from groundswell.runners.live.sources.network import Heard, NetworkFeed

PUBLIC_JETSTREAM = "wss://jetstream2.us-east.bsky.network/subscribe"
REWIND_MICROS = 5_000_000


class _Stamped(msgspec.Struct):
    time_us: int


class Jetstream(NetworkFeed):
    """A cursor is the server, the newest time, and checksums of the events that came with that time."""

    kind = "jetstream"

    def __init__(self, url: str, silence: float) -> None:
        super().__init__(url, silence)
        self._url = urlsplit(url)

    def listen(self, cursor: Any) -> Iterator[Heard]:
        server, newest, seen = cursor or (self.name, 0, [])
        # Another server stamps the same events a little differently, so none of its replay is skipped.
        is_first, is_replay = True, server == self.name
        decode = msgspec.json.Decoder(_Stamped).decode
        with self.websocket(self._address(newest), {}) as socket:
            while True:
                record = socket.recv(self._silence, decode=False)
                try:
                    time = decode(record).time_us
                except (msgspec.DecodeError, UnicodeError, RecursionError):
                    yield Heard(record, cursor, newest / 1e6)  # for the reader to reject
                    continue
                gap = None
                if is_first and 0 < newest < time:  # a cursor that is too old is silently moved forward
                    gap = Gap(newest / 1e6, time / 1e6, "the server could not replay that far back")
                is_first, checksum = False, zlib.crc32(record)
                if is_replay and (time < newest or (time == newest and checksum in seen)):
                    continue
                is_replay = is_replay and time == newest
                if time >= newest:
                    newest, seen = time, [*seen[-1000:], checksum] if time == newest else [checksum]
                cursor = (self.name, newest, seen)
                yield Heard(record, cursor, newest / 1e6, gap)

    def _address(self, newest: int) -> str:
        query = [pair for pair in parse_qsl(self._url.query) if pair[0] != "compress"]
        if "wantedCollections" not in dict(query):
            query.append(("wantedCollections", "app.bsky.feed.post"))
        if newest:
            query = [pair for pair in query if pair[0] != "cursor"]
            query.append(("cursor", str(newest - REWIND_MICROS)))
        return self._url._replace(
            path=self._url.path.rstrip("/") or "/subscribe", query=urlencode(query)
        ).geturl()
