"""`detect`, from inputs to a result."""

import contextlib
import errno
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import ReadOptions, check_readable, plan
from groundswell.formats.schema import COUNTS
from groundswell.formats.store import Json
from groundswell.models.result import Result
from groundswell.models.text import split_words
from groundswell.pipelines.settings import Settings
from groundswell.runners.backfill.disk import check_disk
from groundswell.runners.backfill.inputs import Input, reading_of, recognise
from groundswell.runners.backfill.options import Backfill
from groundswell.runners.backfill.slices import run_slices
from groundswell.runners.backfill.staging import Stager, is_due
from groundswell.runners.continuity import check_unchanged
from groundswell.runners.direct import LocalRunner, Runner
from groundswell.runners.live.journal import waiting_posts
from groundswell.runners.progress import Progress, show_progress
from groundswell.runners.writer import Writer, open_writer


def run_detect(
    inputs: Any,
    out: Path,
    settings: Settings,
    options: ReadOptions,
    backfill: Backfill | None = None,
    *,
    overwrite: bool = False,
    progress: bool = True,
    runner: Runner | None = None,
) -> Result:
    """Adds the inputs to the result in `out`. Fails, after that, if little of them could be read."""
    backfill = backfill or Backfill()
    pieces = plan(inputs, options)
    if not overwrite and (waiting := waiting_posts(out)):
        raise GroundswellError(
            f"a watch has {waiting:,} posts waiting in {out}. Once it has stopped, commit them with"
            f" `groundswell watch - --out {out} < /dev/null`"
        )
    runner = runner or LocalRunner()
    local = runner if isinstance(runner, LocalRunner) else None
    if backfill.every:
        from groundswell.runners.live.steps import with_steps

        runner = with_steps(runner, backfill.every.seconds)
    with (
        _explaining_a_full_disk(),
        open_writer(
            out, settings, options, overwrite=overwrite, retain=backfill.retain, runner=runner
        ) as writer,
        show_progress(enabled=progress) as shown,
        shown.noting_compilation(),
        ThreadPoolExecutor(1) as beside,
    ):
        _keep_period(writer, backfill)
        given = recognise(pieces, writer.state.get("inputs", ()), options)
        late = writer.summary["late"]
        if local and not all(one.earlier for one in given):
            beside.submit(local.build, writer.settings)  # a fault shows again when the graph is run
            beside.submit(split_words, pa.array([""]))  # Numba is slow to load its first kernel
        _stage(writer, given, options, backfill, shown)
        shown.begin("detecting", writer.spool.waiting, " posts")
        run_slices(writer, backfill, shown, is_local=local is not None)
        if late := writer.summary["late"] - late:
            shown.say(
                f"{late:,} posts are older than hours that {out} had closed. They are in its late table,"
                " and in no event. To include them, run again on the old and new inputs with --overwrite."
            )
    _check_readable(given, writer.state["inputs"])
    return Result(out)


def _keep_period(writer: Writer, backfill: Backfill) -> None:
    """Refuses another start than the result has. Its end is kept for each input, and may move on."""
    period: Json = {"since": None, "warm_up": None}
    before = writer.about.get("period", {} if writer.closed_hour is None else period)
    if backfill.since:
        warm_up = f"{backfill.warm_up / timedelta(hours=1):g}h"
        period = {"since": f"{backfill.since:%Y-%m-%dT%H:%MZ}", "warm_up": warm_up}
    check_unchanged(writer.folder, before, period)
    writer.about["period"] = period | {"until": backfill.until and backfill.until.isoformat()}


def _stage(
    writer: Writer, given: Sequence[Input], options: ReadOptions, backfill: Backfill, shown: Progress
) -> None:
    due = [one for one in given if is_due(one, backfill.until)]
    if len(due) < len(given):
        shown.say(f"Already read, and not counted again: {len(given) - len(due):,} of {len(given):,} inputs.")
    if writer.spool.waiting:
        shown.say(f"Resuming, with {writer.spool.waiting:,} staged posts to go.")
    if writer.changed_settings:
        shown.say(
            f"The new {' and '.join(writer.changed_settings)} will apply to new hours only."
            f" `groundswell rescore {writer.folder}` ranks the earlier ones again."
        )
    writer.about["reading"] = reading_of(options)
    writer.move_spool(backfill.scratch)
    is_bounded = bool(backfill.since or backfill.until)
    if due and (need := check_disk(due, options, writer.spool.folder, writer.folder, is_bounded=is_bounded)):
        shown.say(need)
    shown.begin("reading", sum(one.size for one in due), "B")
    Stager(writer, options, backfill, shown).stage(due)


def _check_readable(given: Sequence[Input], ledger: Sequence[Json]) -> None:
    """Judges this command's inputs, whichever run read them, so that a second try gives the same verdict."""
    digests = {one.digest for one in given}
    entries = [entry for entry in ledger if entry["sha256"] in digests]
    skipped = [dict(zip(COUNTS.names, row, strict=True)) for entry in entries for row in entry["skipped"]]
    check_readable(pa.Table.from_pylist(skipped, COUNTS), sum(entry["posts"] for entry in entries))


@contextlib.contextmanager
def _explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise GroundswellError(
            "the disk is full. Nothing is lost: make room, and the same command goes on from where it stopped"
        ) from error
