"""Runs the graph on this machine."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from groundswell.formats import store
from groundswell.formats.reading import Piece, ReadOptions, check_readable, plan
from groundswell.formats.schema import COUNTS, OUTCOMES
from groundswell.models.result import Result
from groundswell.pipelines.settings import Settings
from groundswell.runners.progress import progress_bar


def run_detect(
    inputs: Any, out: Path, settings: Settings, options: ReadOptions, *, overwrite: bool, progress: bool
) -> Result:
    """Reads the inputs and leaves the result in `out`. Fails, after that, if little could be read."""
    pieces = plan(inputs, options)
    sizes: Counter[str] = Counter()
    for piece in pieces:
        sizes[piece.source] += piece.size
    run = {
        "settings": dataclasses.asdict(settings),
        "reading": dataclasses.asdict(options) | {"keep": list(options.keep)},
        "inputs": [{"source": source, "bytes": size} for source, size in sorted(sizes.items())],
    }
    with store.staging(out, run, overwrite=overwrite) as staged:
        with progress_bar(enabled=progress):
            _run_graph(pieces, staged, settings, options)
        counts = store.read_rows(staged, "counts") or COUNTS.empty_table()
        notes = store.read_rows(staged, "notes")
        summary = {
            "versions": {"format": store.FORMAT}
            | {name: version(name) for name in ("groundswell", "apache-beam")},
            **run,
            **_outcomes(counts.to_pylist()),
            "notes": sorted(set(notes["note"].to_pylist())) if notes else [],
        }
        store.publish(staged, summary)
    result = Result(out)
    check_readable(counts, result.summary["accepted"] + (result.summary["filtered"] if settings.topic else 0))
    return result


def _run_graph(pieces: Sequence[Piece], staged: Path, settings: Settings, options: ReadOptions) -> None:
    # Beam warns through the root logger, as it is imported, about extras that this job does not use.
    logging.getLogger().addFilter(_is_not_beam_noise)
    logging.getLogger("apache_beam").setLevel(logging.ERROR)
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    from groundswell.pipelines.detect import DetectEvents
    from groundswell.transforms.read import ReadPosts
    from groundswell.transforms.write import WriteTables

    # The engine is named because `DirectRunner` would first try to download Prism.
    with beam.Pipeline(FnApiRunner(), PipelineOptions([], save_main_session=False)) as pipeline:
        _ = pipeline | ReadPosts(pieces, options) | DetectEvents(settings) | WriteTables(str(staged))


def _is_not_beam_noise(record: logging.LogRecord) -> bool:
    return "apache_beam" not in record.pathname


def _outcomes(counts: list[dict[str, Any]]) -> dict[str, Any]:
    totals = dict.fromkeys(OUTCOMES, 0)
    reasons: dict[str, Counter[str]] = {}
    for row in sorted(counts, key=lambda row: (row["outcome"], row["reason"])):
        totals[row["outcome"]] += row["count"]
        if row["reason"]:
            reasons.setdefault(row["outcome"], Counter())[row["reason"]] += row["count"]
    return {"read": sum(totals.values()), **totals, "reasons": reasons}
