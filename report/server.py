"""Serves the page and its API over HTTP, to that page and to local programs but to no other site."""

import contextlib
import ipaddress
import re
import socket
import traceback
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import msgspec

from groundswell.formats.errors import GroundswellError
from groundswell.report.api import Api, NotFound, Reply

MAX_BODY = 4096
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingHTTPServer):
    def __init__(self, folder: Path, host: str = "127.0.0.1", port: int = 0) -> None:
        self.api = Api(folder)
        self.names = {"localhost", host.lower(), socket.gethostname().lower()}
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError) as error:
            raise GroundswellError(
                f"cannot listen on {host} port {port}: {error}; try another --port"
            ) from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}/"

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        self._answer()

    def do_POST(self) -> None:
        self._answer()

    def log_message(self, format: str, *args: object) -> None:
        """The page polls, so a log of requests would be noise."""

    def _answer(self) -> None:
        try:
            body = self._body()  # even if refused: to close with bytes unread resets the connection
            refusal = self._refusal()
            reply = _error(HTTPStatus.FORBIDDEN, refusal) if refusal else self._reply(body)
        except NotFound as error:
            reply = _error(HTTPStatus.NOT_FOUND, str(error))
        except (GroundswellError, msgspec.DecodeError) as error:
            reply = _error(HTTPStatus.BAD_REQUEST, str(error))
        except Exception as error:
            traceback.print_exc()
            reply = _error(HTTPStatus.INTERNAL_SERVER_ERROR, f"the result could not be read: {error}")
        self.send_response(reply.status)
        for name, value in (_HEADERS | reply.headers | {"Content-Length": str(len(reply.body))}).items():
            self.send_header(name, value)
        with contextlib.suppress(ConnectionError):  # the page has moved on
            self.end_headers()
            self.wfile.write(reply.body)

    def _refusal(self) -> str | None:
        host = self.headers.get("Host", "")
        name = re.sub(r":\d+$", "", host).strip("[]").lower()
        # A site can point its own name at this machine, and would then count as the same origin.
        if name not in self.server.names and not _is_address(name):
            return "this server does not answer to that host name"
        if self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            return "other sites may not use this server"
        is_link_to_page = self.path == "/" and self.headers.get("Sec-Fetch-Dest") == "document"
        if self.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not is_link_to_page:
            return "other sites may not use this server"
        # A form on another site cannot send this type.
        if self.command == "POST" and self.headers.get_content_type() != "application/json":
            return "send application/json"
        return None

    def _body(self) -> bytes | None:
        length = self.headers.get("Content-Length", "")
        return self.rfile.read(int(length)) if length.isdecimal() and int(length) <= MAX_BODY else None

    def _reply(self, body: bytes | None) -> Reply:
        path, _, query = self.path.partition("?")
        if self.command == "GET":
            return self.server.api.get(path, dict(parse_qsl(query)))
        if body is None:
            raise GroundswellError(f"a request must state its length, of at most {MAX_BODY} bytes")
        return self.server.api.post(path, body)


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _error(status: HTTPStatus, message: str) -> Reply:
    return Reply(msgspec.json.encode({"error": message}), status=status)
