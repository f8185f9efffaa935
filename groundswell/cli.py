"""The `groundswell` command."""

import argparse
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib.metadata import version

from groundswell import commands
from groundswell.formats.errors import GroundswellError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="groundswell", description="Find real-world events in social posts."
    )
    parser.add_argument("--version", action="version", version=version("groundswell"))
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{commands.__name__}.{module.name}").register(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except BrokenPipeError:  # `groundswell ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (GroundswellError, OSError) as error:
        print(f"groundswell: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
