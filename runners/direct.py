"""Runs the graph on this machine."""

import functools
import logging
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from groundswell.formats.carried import CARRIED
from groundswell.pipelines.settings import Settings

if TYPE_CHECKING:
    from groundswell.transforms.parts import Part

Named = tuple[str, pa.Table]
# Applies `detect_slice` to some tables, wherever it likes, and returns all that comes out.
Runner: TypeAlias = Callable[[Settings, Sequence[Named]], list["Part"]]


def detect_slice(parts: Any, settings: Settings) -> Any:
    """The graph, for a PCollection of "posts", a "clock" and the parts that the slice before carried over."""
    from groundswell.pipelines.detect import DetectEvents
    from groundswell.transforms.parts import split_off

    carried, fresh = split_off("Carried", parts, *CARRIED)
    return fresh | DetectEvents(settings, snapshots=carried)


class LocalRunner:
    """The Runner for this process.

    The FnApiRunner works on one stage at a time. So the graph runs as two pipelines, and a backfill has one
    thread in the first half of a slice while another is in the second half of the slice before.
    """

    def __init__(self) -> None:
        self._built_for: Settings | None = None
        self._building = threading.Lock()

    def __call__(self, settings: Settings, tables: Sequence[Named]) -> list["Part"]:
        carried = [(name, table) for name, table in tables if name in CARRIED]
        return self.second_half(settings, self.first_half(settings, tables), carried)

    def first_half(self, settings: Settings, tables: Sequence[Named]) -> list["Part"]:
        self.build(settings)
        from groundswell.transforms.parts import Part

        return self._first.run([Part(*named) for named in tables])

    def second_half(
        self, settings: Settings, parts: Sequence["Part"], carried: Sequence[Named]
    ) -> list["Part"]:
        """Completes what `first_half` returned."""
        self.build(settings)
        from groundswell.pipelines.detect import HANDED_ON
        from groundswell.transforms.parts import Part

        given = [part for part in parts if part.name in HANDED_ON] + [Part(*named) for named in carried]
        return [part for part in parts if part.name not in HANDED_ON] + self._second.run(given)

    def build(self, settings: Settings) -> None:
        """Imports Beam and builds the pipelines, unless that is done. Another thread may call it early."""
        with self._building:
            if settings != self._built_for:
                import_beam()
                from groundswell.pipelines.detect import first_half, second_half
                from groundswell.runners.embedded import EmbeddedPipeline

                self._first, self._second = (
                    EmbeddedPipeline(functools.partial(_on_slice, half, settings))
                    for half in (first_half, second_half)
                )
                self._built_for = settings


def _on_slice(half: Callable[..., Any], settings: Settings, parts: Any) -> Any:
    from groundswell.transforms.parts import split_off

    carried, fresh = split_off("Carried", parts, *CARRIED)
    return half(fresh, settings, False, carried) | import_beam().Flatten()


def import_beam() -> Any:
    """Beam warns through the root logger, as it is imported, about extras that this job does not use."""
    logging.getLogger().addFilter(_is_not_beam_noise)
    logging.getLogger("apache_beam").setLevel(logging.ERROR)
    import apache_beam

    return apache_beam


def _is_not_beam_noise(record: logging.LogRecord) -> bool:
    return "apache_beam" not in record.pathname
