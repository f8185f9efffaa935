"""From a stored file to the plain files in it, through any layers of compression, tar and zip."""

import io
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading.files import is_data
from groundswell.formats.reading.layout import NotPosts
from groundswell.formats.reading.options import MAX_ARCHIVE_DEPTH, MIB
from groundswell.formats.reading.streams import DECOMPRESSORS, Budget, Stream, kind_of, seekable_copy

_ZIP_ENTRY = b"PK\x03\x04"
_ZIP_HEADER = struct.Struct("<4s2x2H8xL4x2H")  # signature, flags, method, size, two lengths


@dataclass(frozen=True)
class Member:
    """A file inside a stored one, or the stored one itself."""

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
        plain = Stream(DECOMPRESSORS[kind](stream).read1, budget=budget)
        yield from unpack(Member(source, plain, member.archived), budget, depth + 1)
        if plain.damage:
            return
    if stream.damage:
        yield Damage(source, stream.damage)


def _member(archive: str, name: str, content: Stream, budget: Budget, depth: int) -> Iterator[Unpacked]:
    source = f"{archive}/{name.removeprefix('./')}"
    if is_data(name):
        yield from unpack(Member(source, content, archived=True), budget, depth)
    elif not name.endswith("/"):
        yield PassedOver(source)


def _tar_members(source: str, stream: Stream, budget: Budget, depth: int) -> Iterator[Unpacked]:
    try:
        with tarfile.open(fileobj=stream, mode="r|", errors="replace") as archive:
            for entry in filter(tarfile.TarInfo.isfile, archive):
                # extractfile would drop the last part of a member that is cut short.
                content = Stream(archive.fileobj.read, entry.size)
                yield from _member(source, entry.name, content, budget, depth)
                if content.damage and is_data(entry.name):
                    stream.damage = None  # it is reported under the member's name
                    return
        # tarfile takes a cut or corrupt header for the end, where only zeros should follow.
        rest = iter(lambda: stream.read(MIB), b"")
        if any(chunk.strip(b"\0") for chunk in rest) or stream.delivered % tarfile.BLOCKSIZE:
            raise tarfile.ReadError("a member's header is cut or corrupt")
    except tarfile.TarError as error:
        stream.damage = stream.damage or str(error)


def zip_index(file: IO[bytes]) -> zipfile.ZipFile | None:
    """None if the index, which stands at the end, is lost."""
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        return None
    if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
        raise NotPosts("this is a spreadsheet or an office document; save it as CSV")
    return archive


def zip_members(source: str, file: IO[bytes], share: slice, budget: Budget, depth: int) -> Iterator[Unpacked]:
    archive = zip_index(file)
    if archive is None:
        yield from _salvaged_zip_members(source, file, budget, depth)
        return
    for entry in archive.infolist()[share]:
        try:
            opened: Any = archive.open(entry) if is_data(entry.filename) else io.BytesIO()
        except (zipfile.BadZipFile, RuntimeError) as error:
            cause = "it needs a password" if entry.flag_bits & 1 else str(error)
            yield Damage(f"{source}/{entry.filename}", cause)
        else:
            yield from _member(source, entry.filename, Stream(opened.read1, budget=budget), budget, depth)


def _salvaged_zip_members(source: str, file: IO[bytes], budget: Budget, depth: int) -> Iterator[Unpacked]:
    """Walks the headers that precede the members, as far as they go."""
    file.seek(0)
    while len(header := file.read(_ZIP_HEADER.size)) == _ZIP_HEADER.size:
        signature, flags, method, size, name_length, extra_length = _ZIP_HEADER.unpack(header)
        if signature != _ZIP_ENTRY or flags & 1 or method not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            break
        name = file.read(name_length + extra_length)[:name_length].decode(errors="replace")
        content = Stream(_inflating(file), budget=budget) if method else Stream(file.read, size)
        yield from _member(source, name, content, budget, depth)
        if content.damage and is_data(name):
            return
        while content.read(MIB):
            pass
        end = file.tell()
        file.seek(end + max(file.read(32).find(_ZIP_ENTRY), 0))  # past the sizes that may follow
    yield Damage(source, "the zip file's index is missing")


def _inflating(file: IO[bytes]) -> Callable[[int], bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)

    def read(size: int) -> bytes:
        while not inflater.eof:
            packed = inflater.unconsumed_tail or file.read(MIB // 16)
            plain = inflater.decompress(packed, size)
            file.seek(-len(inflater.unused_data), io.SEEK_CUR)
            if plain:
                return plain
            if not packed and not inflater.eof:
                raise EOFError("it ends in the middle of a member")
        return b""

    return read
