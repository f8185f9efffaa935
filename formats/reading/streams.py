"""Streams of bytes that survive damage and stay within the limits."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading.options import (
    BLOCK_BYTES,
    FREE_EXPANSION_BYTES,
    HEAD_BYTES,
    MAX_EXPANSION,
    MIB,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError)
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # as in the Pushshift dumps
DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "gzip": lambda file: gzip.GzipFile(fileobj=file),
    "bz2": bz2.BZ2File,
    "xz": lzma.LZMAFile,
    "zstd": lambda file: zstd.ZstdFile(file, options=_LONG_WINDOW),
}
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9][1\x17]",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1",
    "tar": rb"(?s).{257}ustar( *\x00)",
}


def kind_of(head: bytes) -> str:
    """What a file is, by its first bytes: names mislead."""
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, head)), "text")


class Budget:
    """How far a stored file may still expand, over all its layers."""

    def __init__(self, source: str, size: int) -> None:
        self._source = source
        self._left = FREE_EXPANSION_BYTES + MAX_EXPANSION * size

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise GroundswellError(
                f"{self._source}: it expands to more than {MAX_EXPANSION} times its size, which is the limit."
                " If you trust it, unpack it first"
            )


class Stream(io.RawIOBase):
    """Bytes that can be looked at before they are read, and that end early where they are damaged.

    Attributes:
        head: The first bytes.
        damage: Why the bytes ended early, if they did.
    """

    def __init__(self, read: Callable[[int], bytes], size: int | None = None, budget: Budget | None = None):
        self._read, self._left, self._budget = read, size, budget
        self._ahead = io.BytesIO()
        self.damage: str | None = None
        self.delivered = 0
        self.head = self.read(HEAD_BYTES)
        self._ahead = io.BytesIO(self.head)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        wanted = sys.maxsize if size < 0 else size
        chunks = [self._ahead.read(wanted)]
        wanted -= len(chunks[0])
        while wanted and (chunk := self._more(min(wanted, 16 * MIB))):
            chunks.append(chunk)
            wanted -= len(chunk)
        return b"".join(filter(None, chunks))

    def _more(self, size: int) -> bytes:
        if self.damage or self._left == 0:
            return b""
        try:
            chunk = self._read(min(size, self._left or size))
        except (*_DAMAGE, OSError) as error:
            if isinstance(error, OSError) and (error.errno or self._budget is None):
                raise  # the disk or the network failed, not the data
            self.damage = str(error)
            return b""
        self.delivered += len(chunk)
        if self._left is not None:
            self._left -= len(chunk)
            self.damage = None if chunk else "it ends before its stated size"
        if self._budget:
            self._budget.spend(len(chunk))
        return chunk


def seekable_copy(stream: Stream) -> IO[bytes]:
    """Zip and Parquet files are read from their end."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def as_utf8(stream: Stream, encoding: str) -> Stream:
    if encoding in ("utf-8", "utf-8-sig"):
        return stream
    return Stream(pa.transcoding_input_stream(pa.PythonFile(stream, "r"), encoding, "utf-8").read)


@dataclass(frozen=True)
class LongLine:
    start: bytes


def chunks(stream: Stream, size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """The first chunk is small, so that a look at a file's first records is quick."""
    yield stream.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    yield from iter(lambda: stream.read(size), b"")


def line_blocks(stream: Stream, longest: int, size: int = BLOCK_BYTES) -> Iterator[list[bytes] | LongLine]:
    """Lines in blocks of about `size` bytes. A line past the limit is never held in memory."""
    rest = b""
    skipping = False
    for chunk in chunks(stream, size):
        lines = io.BytesIO(chunk).readlines() or [b""]
        if not skipping and len(rest) + len(lines[0]) > longest:
            yield LongLine((rest[:1000] + lines[0][:1000])[:1000])
            skipping, rest = True, b""
        if skipping:
            skipping = not lines.pop(0).endswith(b"\n")
        else:
            lines[0] = rest + lines[0]
        rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        if lines:
            yield lines
    if rest:
        yield [rest]
