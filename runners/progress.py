"""The progress bar of a local run."""

import contextlib
import logging
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any, cast

from numba.core import event
from tqdm.auto import tqdm

from groundswell.models.progress import LOGGER

STEPS = ("reading", "tokenising", "clustering", "merging")


@contextlib.contextmanager
def progress_bar(*, enabled: bool) -> Iterator[None]:
    """Shows the stages' reports on a terminal or in a notebook, and says when kernels are compiled."""
    if not enabled:
        yield
        return
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    with (
        tqdm(desc="starting", unit=" posts", unit_scale=True, leave=False, disable=not is_watched) as bar,
        event.install_listener("numba:compile", _CompileNotice()),
    ):
        handler = _Bar(bar)
        LOGGER.addHandler(handler)
        LOGGER.setLevel(logging.DEBUG)
        LOGGER.propagate = False
        try:
            yield
        finally:
            LOGGER.removeHandler(handler)
            LOGGER.setLevel(logging.NOTSET)


class _Bar(logging.Handler):
    def __init__(self, bar: tqdm) -> None:
        super().__init__()
        self._bar = bar
        self._done: Counter[str] = Counter()

    def emit(self, record: logging.LogRecord) -> None:
        step, posts = cast(tuple[str, int], record.args)
        if step not in self._done:
            self._bar.set_description(f"{STEPS.index(step) + 1}/{len(STEPS)} {step}", refresh=False)
            self._bar.reset(total=self._done["tokenising"] or self._done["reading"] or None)
        self._done[step] += posts
        self._bar.update(posts)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    _is_told = False

    def on_start(self, _: Any) -> None:
        if not self._is_told:
            tqdm.write(
                "Compiling kernels. This takes about a minute, on the first run only.", file=sys.stderr
            )
            self._is_told = True

    def on_end(self, _: Any) -> None:
        pass
