"""`groundswell serve`: the event browser over a result of any size."""

import argparse
import contextlib
import sys
from pathlib import Path

from groundswell.commands import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "serve",
        help="browse a result, also while it grows",
        description="Serves the event browser, and the result's tables as JSON.",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="a result")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8642, help="0 takes any free port (default: %(default)s)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from groundswell.report.server import Server

    with Server(arguments.folder, arguments.host, arguments.port) as server:
        if not server.is_loopback:
            print(
                "There is no login: whoever can reach this address can read posts and write labels.",
                file=sys.stderr,
            )
        print(f"Serving {arguments.folder} at {server.url} (Ctrl-C stops)", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
