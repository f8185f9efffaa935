"""`forget`: erasing posts on request, whether or not a `watch` is running."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from groundswell.formats.commits import locked
from groundswell.formats.errors import GroundswellError
from groundswell.formats.store import PRIVATE, Stored
from groundswell.runners.live.closing import finish_commit
from groundswell.runners.live.erase import erase
from groundswell.runners.live.journal import Journal
from groundswell.runners.live.notices import Deletion
from groundswell.runners.writer import open_writer


def forget(folder: Path, deletions: Sequence[Deletion], waiting: Callable[[], None]) -> int:
    """Returns once the text is gone, with the number of posts that were erased meanwhile.

    The request goes into the journal, where a running `watch` finds it. Any other writer is waited for.
    In both cases `waiting` is called first.
    """
    if not Stored(folder).commit:
        raise GroundswellError(f"the result in {folder} has no {PRIVATE}, so it can only be read")
    journal = Journal(folder)
    with contextlib.closing(journal.sql):
        before = journal.recall("posts erased", 0)
        with journal.transaction():
            journal.note_deletions(deletions, lasting=True)
            last = journal.last_deletion
            journal.remember("urgent", last)
        if _is_in_use(folder):
            waiting()
        while journal.recall("erased", 0) < last:
            if _is_in_use(folder):
                time.sleep(0.5)
                continue
            with open_writer(folder) as writer:
                finish_commit(writer, journal)
                erase(writer, journal, journal.last_deletion)
        return int(journal.recall("posts erased", 0) - before)


def _is_in_use(folder: Path) -> bool:
    try:
        with locked(folder):
            return False
    except GroundswellError:
        return True
