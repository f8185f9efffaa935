"""Gets an image's bytes from a path, a data: URI or, for listed hosts only, the web."""

import base64
import contextlib
import http.client
import socket
import threading
import time
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urljoin, urlsplit

MAX_BYTES = 20_000_000
MAX_SECONDS = 10.0  # for one image, redirects included
MAX_REDIRECTS = 3

UNREADABLE, TOO_LARGE, HOST_NOT_LISTED = "unreadable", "too large", "host not listed"
_CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}


class UnusableImage(Exception):
    """The message is the status under which the image is counted."""


def read_image(source: str | bytes, hosts: Collection[str] = ()) -> bytes:
    try:
        data = source if isinstance(source, bytes) else _read(source, hosts)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UnusableImage(UNREADABLE) from error
    if len(data) > MAX_BYTES:
        raise UnusableImage(TOO_LARGE)
    return data


def _read(source: str, hosts: Collection[str]) -> bytes:
    if source.startswith("data:"):
        return base64.b64decode(source.partition(",")[2])
    if source.lower().startswith(("http://", "https://")):
        return _fetch(source, hosts)
    if not Path(source).is_file():  # a pipe or a device could block for ever
        raise UnusableImage(UNREADABLE)
    with Path(source).open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _fetch(url: str, hosts: Collection[str]) -> bytes:
    deadline = time.monotonic() + MAX_SECONDS
    for _ in range(MAX_REDIRECTS + 1):
        parts = urlsplit(url)
        if parts.scheme not in _CONNECTIONS or parts.netloc.lower() not in hosts:
            raise UnusableImage(HOST_NOT_LISTED)
        connection = _CONNECTIONS[parts.scheme](parts.netloc, timeout=max(deadline - time.monotonic(), 0.01))
        with contextlib.closing(connection):
            connection.connect()
            # A socket's timeout restarts with every byte, so a slow server is cut off from outside.
            timer = threading.Timer(deadline - time.monotonic(), _cut_off, [connection.sock])
            timer.start()
            try:
                connection.request("GET", parts._replace(scheme="", netloc="", fragment="").geturl() or "/")
                with connection.getresponse() as response:
                    data = response.read(MAX_BYTES + 1) if response.status == 200 else b""
            finally:
                timer.cancel()
        if time.monotonic() >= deadline:
            break
        if response.status == 200:
            return data
        if response.status not in (301, 302, 303, 307, 308):
            break
        url = urljoin(url, response.getheader("Location", ""))
    raise UnusableImage(UNREADABLE)


def _cut_off(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):  # it has just closed
        connection.shutdown(socket.SHUT_RDWR)
