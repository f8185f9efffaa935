"""Compression and archives: from a stored file to the plain files in it, within the limits."""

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
from groundswell.formats.reading.files import is_data
from groundswell.formats.reading.layout import NotPosts
from groundswell.formats.reading.options import (
    BLOCK_BYTES,
    FREE_EXPANSION_BYTES,
    HEAD_BYTES,
    MAX_ARCHIVE_DEPTH,
    MAX_EXPANSION,
    MIB,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError)
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # as in the Pushshift dumps
_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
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


@dataclass(frozen=True)
class Member:
    """A plain file inside a stored one, or the stored one itself."""

    source: str
    stream: Stream
    archived: bool = False


@dataclass(frozen=True)
class Damage:
    source: str
    cause: str


@dataclass(frozen=True)
class PassedOver:
    source: str


@dataclass(frozen=True)
class LongLine:
    start: bytes


Unpacked = Member | Damage | PassedOver


def unpack(member: Member, budget: Budget, depth: int = 0) -> Iterator[Unpacked]:
    """Yields each plain file, which must be read before the next, and any damage after it."""
    source, stream = member.source, member.stream
    kind = kind_of(stream.head)
    if kind in ("text", "parquet"):
        yield member
    elif depth == MAX_ARCHIVE_DEPTH:
        raise GroundswellError(f"{source}: it is packed more than {depth} layers deep, which is the limit")
    elif kind == "tar":
        yield from _tar_members(source, stream, budget, depth + 1)
    elif kind == "zip":
        with seekable_copy(stream) as copy:
            yield from zip_members(source, copy, slice(None), budget, depth + 1)
    else:
        # read1 hands over what precedes a damaged spot, which read would drop.
        plain = Stream(_DECOMPRESSORS[kind](stream).read1, budget=budget)
        yield from unpack(Member(source, plain, member.archived), budget, depth + 1)
        if plain.damage:
            return
    if stream.damage:
        yield Damage(source, stream.damage)


def _tar_members(source: str, stream: Stream, budget: Budget, depth: int) -> Iterator[Unpacked]:
    try:
        with tarfile.open(fileobj=stream, mode="r|", errors="replace") as archive:
            for entry in archive:
                name = f"{source}/{entry.name.removeprefix('./')}"
                if entry.isfile() and is_data(entry.name):
                    # extractfile would drop the last part of a member that is cut short.
                    content = Stream(archive.fileobj.read, entry.size)
                    yield from unpack(Member(name, content, archived=True), budget, depth)
                    if content.damage:
                        return
                elif entry.isfile():
                    yield PassedOver(name)
            stopped_at = archive.offset
        # tarfile takes a cut or corrupt header for the end, where only zeros should follow.
        leftover = False
        while chunk := stream.read(MIB):
            leftover = leftover or bool(chunk.strip(b"\0"))
        if leftover or (stream.delivered > stopped_at and stream.delivered % tarfile.BLOCKSIZE):
            raise tarfile.ReadError("a member's header is cut or corrupt")
    except tarfile.TarError as error:
        stream.damage = stream.damage or str(error)


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        raise NotPosts("the zip file is cut short or damaged: its index is missing") from error
    if "[Content_Types].xml" in archive.NameToInfo or "META-INF/manifest.xml" in archive.NameToInfo:
        raise NotPosts("this is a spreadsheet or an office document; save it as CSV")
    return archive


def zip_members(source: str, file: IO[bytes], share: slice, budget: Budget, depth: int) -> Iterator[Unpacked]:
    with open_zip(file) as archive:
        for entry in archive.infolist()[share]:
            name = f"{source}/{entry.filename}"
            if entry.is_dir():
                continue
            if not is_data(entry.filename):
                yield PassedOver(name)
                continue
            try:
                content: Any = archive.open(entry.filename if entry.flag_bits & 1 else entry)
            except (zipfile.BadZipFile, RuntimeError) as error:  # also a password or an unknown method
                yield Damage(name, str(error))
                continue
            yield from unpack(
                Member(name, Stream(content.read1, budget=budget), archived=True), budget, depth
            )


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


def line_blocks(stream: Stream, longest: int) -> Iterator[bytes | LongLine]:
    """Large blocks of whole lines. A line past the limit is never held in memory."""
    rest = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
    while chunk := stream.read(BLOCK_BYTES):
        first_end = chunk.find(b"\n")
        if len(rest) + (len(chunk) if first_end < 0 else first_end) > longest:
            yield LongLine((rest[:1000] + chunk[:1000])[:1000])
            while chunk and b"\n" not in chunk:
                chunk = stream.read(BLOCK_BYTES)
            rest, chunk = b"", chunk.partition(b"\n")[2]
        if end := chunk.rfind(b"\n") + 1:
            yield b"".join([rest, memoryview(chunk)[:end]])
            rest = b""
        rest += chunk[end:]
    if rest:
        yield rest
