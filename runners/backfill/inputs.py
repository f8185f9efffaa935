"""Which of the inputs a result has yet to read. An input is known by its content, not by its name."""

import dataclasses
import hashlib
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import Piece, ReadOptions
from groundswell.formats.reading.files import STANDARD_INPUT, open_file
from groundswell.formats.store import Json
from groundswell.runners.continuity import START_AFRESH

_FLAGS = {"columns": "--column", "day_first": "--day-first or --month-first"}


@dataclass(frozen=True)
class Input:
    """A file, or a table in memory.

    Attributes:
        path: Where it lies; empty for a table or a pipe.
        signature: What the file system says of it. While that stays the same, so does the content.
        earlier: Its entry in the result's ledger, if it has been read.
    """

    pieces: Sequence[Piece]
    path: str
    signature: list[int] | None
    digest: str
    earlier: Json | None

    @property
    def source(self) -> str:
        return self.pieces[0].source

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)


def recognise(pieces: Sequence[Piece], ledger: Sequence[Json], options: ReadOptions) -> list[Input]:
    """Looks each input up in the ledger. Refuses one that was read before, but not as it would be now."""
    by_path = {entry["path"]: entry for entry in ledger if entry["path"]}
    by_digest = {entry["sha256"]: entry for entry in ledger}
    inputs, reading = [], reading_of(options)
    for own in _by_input(pieces):
        path, signature = _whereabouts(own[0])
        known = by_path.get(path)
        digest = known["sha256"] if known and signature and known["signature"] == signature else _digest(own)
        earlier = by_digest.get(digest)
        if known and not earlier:
            raise GroundswellError(
                f"{own[0].source} has changed since it was read into this result, so its posts would be"
                f" counted twice. Put the new posts in a file of another name, {START_AFRESH}"
            )
        if earlier:
            _check_read_alike(own[0].source, earlier["reading"], reading)
        inputs.append(Input(own, path, signature, digest, earlier))
    return inputs


def by_content(inputs: Sequence[Input]) -> list[list[Input]]:
    """Copies side by side. They are committed together, or a resumed run would take the second as read."""
    copies = defaultdict(list)
    for given in inputs:
        copies[given.digest].append(given)
    return list(copies.values())


def reading_of(options: ReadOptions) -> Json:
    """The options that decide what is made of a file, as JSON."""
    chosen = {name: value for name, value in dataclasses.asdict(options).items() if name != "piece_bytes"}
    return dict(json.loads(json.dumps(chosen)))


def _check_read_alike(source: str, before: Json, now: Json) -> None:
    for name, value in now.items():
        if before.get(name, value) != value:
            flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
            raise GroundswellError(
                f"{source} was read into this result with another {flag}. Use the same, {START_AFRESH}"
            )


def _by_input(pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
    starts = [at for at, piece in enumerate(pieces) if at and piece.start == 0 and piece.first_position == 1]
    return (pieces[start:stop] for start, stop in itertools.pairwise([0, *starts, len(pieces)]))


def _whereabouts(piece: Piece) -> tuple[str, list[int] | None]:
    if "://" in piece.path:
        return piece.path, None
    if not piece.path or piece.source == STANDARD_INPUT:
        return "", None
    return str(Path(piece.path).resolve()), _signature(Path(piece.path))


def _signature(path: Path) -> list[int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def _digest(pieces: Sequence[Piece]) -> str:
    digest = hashlib.sha256()
    if pieces[0].path:
        with open_file(pieces[0].path) as file:
            while block := file.read(1 << 20):
                digest.update(block)
    for piece in pieces:
        digest.update(piece.data)
    return digest.hexdigest()
