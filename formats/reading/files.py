"""Finding and opening files, on this machine or on any filesystem that Beam knows."""

import atexit
import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from groundswell.formats.errors import GroundswellError
from groundswell.formats.store import SUMMARY, read_summary

STANDARD_INPUT = "standard input"

_DATA_NAME = re.compile(
    r"\.(jsonl?|ndjson|csv|tsv|tab|txt|parquet|pq|zip|tar|tgz|gz|bz2|xz|zstd?)(\.\d+)?$|^(part-[\w-]+)$", re.I
)
_NOT_DATA_NAME = re.compile(r"(^|/)(\.[^./]|__MACOSX/|_SUCCESS|(readme|licen[cs]e)[^/]*$)", re.I)
# An account's export also holds its direct messages, likes and deleted posts, which must stay unread.
_EXPORTED_POSTS = re.compile(r"(tweets?(-part\d+)?\.js|outbox\.json)$")
_EXPORTED_OTHER = {"actor.json", "likes.json", "bookmarks.json"}


@dataclass(frozen=True)
class File:
    """A file to read: `source` is its name for the user. It is `found` if only its folder was named."""

    source: str
    path: str
    size: int
    found: bool = False


def is_data(name: str) -> bool:
    """Whether a file in a folder or an archive may hold posts, judging by its relative name."""
    base = PurePosixPath(name).name
    if _NOT_DATA_NAME.search(name) or base in _EXPORTED_OTHER:
        return False
    return bool(_EXPORTED_POSTS.match(base) or _DATA_NAME.search(base))


def find_files(name: str) -> tuple[list[File], list[str]]:
    """The files that an input names, and those in its folders that were passed over."""
    if name == "-":
        return [_spool(STANDARD_INPUT, sys.stdin.buffer)], []
    if _is_url(name):
        return _find_remote(name)
    name = os.path.expanduser(name)  # noqa: PTH111 (keeps the user's spelling)
    matches = [name] if name and Path(name).exists() else sorted(glob.glob(name, recursive=True))  # noqa: PTH207
    if not matches:
        raise GroundswellError(f"{name}: no such file or folder")
    files: list[File] = []
    others: list[str] = []
    for match in map(Path, matches):
        if match.is_dir():
            inside = [_local(path, found=True) for path in _walk(match)]
            data, rest = _choose(str(match), inside)
            files, others = files + data, others + rest
        elif match.is_file():
            files.append(_local(match))
        else:
            with match.open("rb") as pipe:
                files.append(_spool(str(match), pipe))
    if not files:
        raise GroundswellError(f"{name}: there is no JSON, CSV, TSV or Parquet file or archive in it")
    return files, others


def open_file(path: str) -> IO[bytes]:
    if not _is_url(path):
        return Path(path).open("rb")
    file: IO[bytes] = _beam_filesystems().open(path, compression_type="uncompressed")
    return file


def _walk(folder: Path) -> list[Path]:
    """Every file below a folder, except the results of an earlier run."""

    def fail(error: OSError) -> None:
        raise error

    found = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        results = []
        if SUMMARY in names:
            with suppress(GroundswellError):
                results = [SUMMARY, *read_summary(Path(parent)).get("tables", ())]
        folders[:] = [name for name in folders if name not in results]
        found += [Path(parent, name) for name in names if name not in results]
    return sorted(path for path in found if path.is_file())


def _local(path: Path, found: bool = False) -> File:
    source = os.fsencode(path).decode(errors="replace")
    return File(source, str(path.absolute()), path.stat().st_size, found)


def _choose(folder: str, inside: Sequence[File]) -> tuple[list[File], list[str]]:
    wanted = [is_data(file.source.removeprefix(folder.rstrip("/") + "/")) for file in inside]
    pairs = list(zip(inside, wanted, strict=True))
    return [file for file, yes in pairs if yes], [file.source for file, yes in pairs if not yes]


def _spool(source: str, pipe: IO[bytes]) -> File:
    """A pipe can be read only once, and from the start, so it is copied to a file."""
    with tempfile.NamedTemporaryFile(prefix="groundswell-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        shutil.copyfileobj(pipe, copy)
        return File(source, copy.name, copy.tell())


def _is_url(name: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]*://", name))


def _beam_filesystems() -> Any:
    from apache_beam.io.filesystems import FileSystems  # takes seconds, so only URLs pay for it

    return FileSystems


def _find_remote(url: str) -> tuple[list[File], list[str]]:
    def match(pattern: str, found: bool) -> list[File]:
        try:
            (result,) = _beam_filesystems().match([pattern])
        except (ValueError, OSError) as error:
            raise GroundswellError(f"{url}: {error}") from error
        return [File(m.path, m.path, m.size_in_bytes, found) for m in sorted(result.metadata_list, key=str)]

    if not url.endswith("/") and (files := match(url, found=False)):
        return files, []
    files, others = _choose(url, match(url.rstrip("/") + "/**", found=True))
    if not files:
        raise GroundswellError(f"{url}: no such file, or no data file in such a folder")
    return files, others
