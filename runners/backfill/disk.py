"""How much disk a run will need."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
from tqdm import tqdm

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import ReadOptions, read
from groundswell.formats.reading.files import open_file
from groundswell.runners.backfill.inputs import Input

SAMPLED_INPUTS = 3
SAMPLE_BYTES = 2 << 20
_WORTH_TELLING = 500 << 20
_MAX_GROWTH = 100  # from stored to staged, short of a crafted file


def check_disk(
    inputs: Sequence[Input], options: ReadOptions, spool: Path, out: Path, *, is_bounded: bool
) -> str | None:
    """Refuses input that cannot be staged. Returns what to tell the user, if it is large or space is short.

    Args:
        is_bounded: Only an unknown part of the input will be staged, so the estimate is a ceiling.
    """
    size = sum(given.size for given in inputs)
    free, free_in_out = _free(spool), _free(out)
    trifle = min(_WORTH_TELLING, free / 4, free_in_out / 4)
    if size * _MAX_GROWTH < trifle or (staged := staged_bytes(inputs, options)) < trifle:
        return None
    need = f"Staging needs about {_spelled(staged)} in {spool.parent}, where {_spelled(free)} is free"
    if staged > free and not is_bounded:
        raise GroundswellError(f"{need}. Make room, or name a folder on another disk with --scratch")
    return f"{need}. The result takes about as much again, and its disk has {_spelled(free_in_out)} free."


def staged_bytes(inputs: Sequence[Input], options: ReadOptions) -> int:
    """Scales up from the first records of the largest inputs."""
    largest = sorted(inputs, key=lambda given: -given.size)[:SAMPLED_INPUTS]
    growth = sum(_staged(given, options) for given in largest) / max(sum(given.size for given in largest), 1)
    return round(growth * sum(given.size for given in inputs))


def _staged(given: Input, options: ReadOptions) -> float:
    piece = given.pieces[0]
    if piece.kind == "table":
        return given.size
    if piece.kind != "parquet":  # the head of a file reads like a file that was cut off
        piece = replace(piece, kind="bytes", start=0, stop=min(given.size, SAMPLE_BYTES), found=True)
    samples = (table for name, table in read(piece, options) if name == "posts")
    if piece.stop and piece.kind == "bytes":
        return float(sum(table.nbytes for table in samples) * given.size / piece.stop)
    if not (sample := next(samples, None)):
        return 0
    with open_file(piece.path) as file:
        return float(sample.nbytes / len(sample) * pq.read_metadata(file).num_rows)


def _free(folder: Path) -> int:
    folder = folder.absolute()
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def _spelled(size: float) -> str:
    return str(tqdm.format_sizeof(size, "B"))
