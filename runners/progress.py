"""The progress bar of a run."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from tqdm.auto import tqdm

_LOG_SECONDS = 60  # between lines, where there is no terminal to draw on


class Progress:
    """Shows how far a run is, its rate and the time left."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._is_drawn = enabled and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._bar: Any = None
        self.begin("starting", 0, "")

    def begin(self, task: str, total: int, unit: str) -> None:
        self.close()
        self._look: dict[str, Any] = {"total": total, "unit": unit, "unit_scale": True}
        self._task, self._done = task, 0
        self._began = self._logged = time.monotonic()
        if self._is_drawn and total:
            self._bar = tqdm(desc=task, leave=False, smoothing=0, **self._look)

    def advance(self, amount: int) -> None:
        self._done += amount
        now = time.monotonic()
        if self._bar is not None:
            self._bar.update(amount)
        elif self._enabled and now - self._logged >= _LOG_SECONDS:
            self._logged = now
            self.say(
                tqdm.format_meter(
                    self._done, elapsed=now - self._began, ncols=0, prefix=self._task, **self._look
                )
            )

    def noting_compilation(self) -> contextlib.AbstractContextManager[None]:
        return _compile_notice(self) if self._enabled else contextlib.nullcontext()

    def say(self, text: str) -> None:
        tqdm.write(text, file=sys.stderr)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def show_progress(*, enabled: bool) -> contextlib.AbstractContextManager[Progress]:
    return contextlib.closing(Progress(enabled))


@contextlib.contextmanager
def _compile_notice(progress: Progress) -> Iterator[None]:
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        is_told = False

        def on_start(self, _: Any) -> None:
            if not self.is_told:
                progress.say("Compiling kernels. This takes about a minute, on the first run only.")
                self.is_told = True

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield
