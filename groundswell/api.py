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
from groundswell.runners.direct import run_detect


def detect(
    inputs: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    reading: ReadOptions | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Finds the events in some posts, as `groundswell detect` does.

    Args:
        inputs: A pandas frame, an Arrow table, a path, folder or glob, or a list of these.
        out: The result's folder. By default a temporary one, which lasts until Python exits.
        reading: How to read the inputs.
        overwrite: Replace a result of other inputs or settings in `out`.
        progress: Show a progress bar.
        **settings: Any field of `Settings`, such as `shards=4` or `topic="food"`.
    """
    chosen = Settings(**settings)
    if out is None:
        out = tempfile.mkdtemp(prefix="groundswell-")
        atexit.register(shutil.rmtree, out, ignore_errors=True)
    return run_detect(
        inputs, Path(out), chosen, reading or ReadOptions(), overwrite=overwrite, progress=progress
    )
