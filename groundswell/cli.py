"""The `groundswell` command."""

import argparse
import atexit
import ctypes
import gc
import importlib
import os
import pkgutil
import platform
import sys
from collections.abc import Sequence
from importlib.metadata import version

from groundswell import commands
from groundswell.formats.errors import GroundswellError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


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


def keep_freed_memory() -> None:
    """Every slice frees what the next will allocate. Faulting it in afresh took 7% of a large run."""
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")  # Arrow's allocator; in milliseconds
    if platform.libc_ver()[0] == "glibc":
        for parameter in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(parameter, 1 << 30)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # `groundswell ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (GroundswellError, OSError) as error:
        print(f"groundswell: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def run_process() -> int:
    """`main`, with the settings that only the owner of a process may choose."""
    keep_freed_memory()
    gc.set_threshold(1_000_000)  # by default it spends 5% of a large run walking what the imports made
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and no matrix here is large
    status = None

    @atexit.register  # first, so that it runs after all other handlers
    def skip_teardown() -> None:
        """Taking Beam's and Numba's objects apart, one by one, takes half a second."""
        if status == 0:
            os._exit(0)

    status = main()
    return status
