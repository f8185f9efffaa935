"""Changing a result's files all at once.

New files are written aside. Replacing the manifest is the commit; then they are moved into place and the
files that they supersede are deleted. Whoever opens the folder next finishes that, if it was cut short.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock
import pyarrow as pa

from groundswell.formats.errors import GroundswellError
from groundswell.formats.store import (
    MANIFEST,
    PENDING,
    PRIVATE,
    SUMMARY,
    Json,
    pending_path,
    read_manifest,
)

LOCK = f"{PRIVATE}/lock"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other writers out. The system lets go of the lock when its process ends, however it ends."""
    (folder / PRIVATE).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / LOCK, thread_local=False)
    try:
        lock.acquire(timeout=1)  # a writer that was killed a moment ago may still hold it
    except filelock.Timeout:
        raise GroundswellError(
            f"another run is writing to {folder}; wait for it to end, or choose another folder"
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def durable(path: Path) -> Iterator[pa.NativeFile]:
    """A new file that is on the disk when the block ends. Arrow writes to it without the GIL or a copy."""
    with pa.OSFile(str(path), "wb") as file:
        yield file
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Commits:
    """The changes to a locked folder since its last commit. Paths are relative to the folder.

    Attributes:
        manifest: What the last commit recorded, or None in a new folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self._added: list[str] = []
        self._removed: list[str] = []
        self._files_made = 0
        self.settle()

    @property
    def number(self) -> int:
        """The coming commit's."""
        return int(self.manifest["commit"]) + 1 if self.manifest else 1

    def stamp(self) -> str:
        """A part of a name that no other file of this result has had or will have."""
        self._files_made += 1
        return f"{self.number:06}-{self._files_made}"

    def create(self, path: str) -> contextlib.AbstractContextManager[pa.NativeFile]:
        self._added.append(path)
        return durable(pending_path(self.folder, path))

    def remove(self, path: str) -> None:
        if path in self._added:
            self._added.remove(path)
            pending_path(self.folder, path).unlink()
        else:
            self._removed.append(path)

    def remove_unlisted(self, tables: Iterable[str]) -> None:
        """Removes the tables of a result that has no manifest."""
        for table in tables:
            for path in self._inside(table).glob("**/*.parquet"):
                self.remove(path.relative_to(self.folder).as_posix())

    def commit(self, entries: Json) -> None:
        """Records the entries, of which "summary" is also published as summary.json."""
        with self.create(SUMMARY) as file:
            file.write(json.dumps(entries["summary"], indent=2).encode() + b"\n")
        manifest = {**entries, "commit": self.number, "added": self._added, "removed": self._removed}
        text = json.dumps(manifest)
        draft = pending_path(self.folder, MANIFEST)
        with durable(draft) as file:
            file.write(text.encode())
        sync_folder(draft.parent)
        draft.replace(self.folder / MANIFEST)
        self.manifest = json.loads(text)
        sync_folder(self.folder / PRIVATE)
        self.settle()

    def settle(self) -> None:
        """Completes the last commit, and drops whatever was written after it."""
        if self.manifest:
            self._complete(self.manifest)
        shutil.rmtree(self.folder / PENDING, ignore_errors=True)
        (self.folder / PENDING).mkdir()
        self._added, self._removed, self._files_made = [], [], 0

    def _complete(self, manifest: Json) -> None:
        for path in manifest["removed"]:
            self._inside(path).unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # a table's folder goes with its last file
                self._inside(path).parent.rmdir()
        # The summary's name is the one that recurs, so a pending one may belong to a commit that failed.
        is_summary_due = manifest["summary"] == _json_or_none(pending_path(self.folder, SUMMARY))
        changed = set()
        for path in manifest["added"]:
            waiting, place = pending_path(self.folder, path), self._inside(path)
            if waiting.exists() and (path != SUMMARY or is_summary_due):
                place.parent.mkdir(exist_ok=True)
                waiting.replace(place)
                changed.add(place.parent)
        for folder in changed:
            sync_folder(folder)

    def _inside(self, path: str) -> Path:
        """A result may come from somebody else, and its manifest must not reach other files."""
        if Path(path).anchor or ".." in Path(path).parts:
            raise GroundswellError(f"{self.folder} is damaged: its manifest names {path}")
        return self.folder / path


def _json_or_none(path: Path) -> object:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
