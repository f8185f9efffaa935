"""The job as a function."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from groundswell.formats.reading import ReadOptions
from groundswell.models.result import Result
from groundswell.pipelines.settings import Settings
from groundswell.report.page import write_report
from groundswell.runners.backfill import Backfill, run_detect
from groundswell.runners.backfill.options import Duration, Time


def detect(
    inputs: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    reading: ReadOptions | None = None,
    overwrite: bool = False,
    progress: bool = True,
    since: Time | None = None,
    until: Time | None = None,
    warm_up: Duration | None = None,
    retain: Duration | None = None,
    scratch: str | os.PathLike[str] | None = None,
    slice_posts: int | None = None,
    every: Duration | None = None,
    **settings: Any,
) -> Result:
    """Finds the events in some posts, as `groundswell detect` does.

    Args:
        inputs: A pandas frame, an Arrow table, a path, folder or glob, or a list of these.
        out: The result's folder. If it holds a result, the inputs that it has not read are added to that.
            By default a temporary one, which gets no report.html and lasts until Python exits.
        reading: How to read the inputs.
        overwrite: Delete the result in `out` and start afresh.
        progress: Show a progress bar.
        since, until, warm_up, retain, scratch, slice_posts, every: As the command's flags:
            `since="2024-03-01"`, `retain="30d"`. Datetimes and timedeltas do as well.
        **settings: Any field of `Settings`, such as `shards=4` or `topic="food"`.
    """
    chosen = Settings(**settings)
    backfill = Backfill.of(since, until, warm_up, retain, scratch, slice_posts, every)
    folder = Path(tempfile.mkdtemp(prefix="groundswell-") if out is None else out)
    if out is None:
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    options = reading or ReadOptions()
    result = run_detect(inputs, folder, chosen, options, backfill, overwrite=overwrite, progress=progress)
    if out is not None:
        write_report(result)
    return result
