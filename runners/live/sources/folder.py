"""A folder whose files appear, grow and are rotated, or a single such file."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import ReadOptions
from groundswell.formats.reading.files import is_data
from groundswell.formats.reading.layout import NotPosts
from groundswell.formats.store import PRIVATE, Json
from groundswell.runners.live.sources.feed import BATCH_SECONDS, Batch
from groundswell.runners.live.sources.growing import Bookmark, GrowingFile

LOGGER = logging.getLogger("groundswell.live")


class Folder:
    """A cursor holds a bookmark for each path. A bookmark follows its content to a new name."""

    kind = "folder"

    def __init__(self, path: Path, options: ReadOptions, result: Path | None) -> None:
        self.name = str(path)
        self._path, self._options = path, options
        self._result = result.resolve() if result else None
        if self._result == path.resolve():
            raise GroundswellError(f"{path} cannot be both the source and the result")
        self._bookmarks: dict[str, Bookmark] = {}
        self._detected: dict[str, Json] = {}
        self._finished: dict[str, tuple[int, int]] = {}  # size and time of files with nothing left to read

    def skip(self, inputs: Sequence[Json]) -> None:
        """Takes the ledger of what `detect` has read into the result, so as not to read that again."""
        self._detected = {entry["path"]: entry for entry in inputs if entry["signature"]}

    def batches(self, cursor: Any, stop: Event) -> Iterator[Batch]:
        self._bookmarks = {path: Bookmark(**fields) for path, fields in (cursor or {}).items()}
        while not stop.is_set():
            started = time.monotonic()
            files = self._list()
            changed = {key: file for key, file in files.items() if self._finished.get(key) != file.version}
            self._follow_renames(changed, files)
            for key, file in changed.items():
                for batch in self._read(key, file):
                    yield batch
                    if stop.is_set():
                        return
            # Time must not move on while an older file may be among those that are not yet readable.
            yield Batch(is_behind=any(file.is_arriving for file in changed.values()))
            stop.wait(max(BATCH_SECONDS - (time.monotonic() - started), 0.1))

    def _list(self) -> dict[str, GrowingFile]:
        paths = [self._path] if self._path.is_file() else []
        for parent, folders, names in os.walk(self._path):
            if Path(parent).resolve() == self._result or PRIVATE in folders:
                folders.clear()
                continue
            inside = (Path(parent, name) for name in names)
            paths += [path for path in inside if is_data(path.relative_to(self._path).as_posix())]
        files = {}
        for path in sorted(paths):
            try:
                if path.is_file():
                    files[str(path.resolve())] = GrowingFile(path, self._options)
            except FileNotFoundError:
                continue
        return files

    def _follow_renames(self, changed: dict[str, GrowingFile], files: dict[str, GrowingFile]) -> None:
        strays = [
            self._bookmarks.pop(key)
            for key, bookmark in list(self._bookmarks.items())
            if (key in changed and not changed[key].continues(bookmark))
            or (key not in files and not Path(key).exists() and changed)
        ]
        for key, file in changed.items():
            if key not in self._bookmarks and (found := next(filter(file.continues, strays), None)):
                self._bookmarks[key] = found

    def _read(self, key: str, file: GrowingFile) -> Iterator[Batch]:
        try:
            if (entry := self._detected.pop(key, None)) and entry["signature"][0] > self._done(key):
                self._bookmarks[key] = file.bookmark_after(entry) or self._bookmarks.get(key, Bookmark())
            for batch, bookmark in file.read_on(self._bookmarks.get(key, Bookmark())):
                self._bookmarks[key] = bookmark
                cursor = {path: vars(found) for path, found in self._bookmarks.items()}
                yield replace(batch, cursor=cursor, is_behind=True)
        except FileNotFoundError:
            return  # renamed just now, and found again by the next look
        except (GroundswellError, NotPosts, OSError) as error:
            cause = str(error).removeprefix(f"{file.path}: ")
            LOGGER.warning("%s is passed over until it changes or watch starts again: %s", file.path, cause)
        if not file.has_more:
            self._finished[key] = file.version

    def _done(self, key: str) -> int:
        return self._bookmarks.get(key, Bookmark()).done
