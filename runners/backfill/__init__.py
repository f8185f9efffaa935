"""Archives of any size: the input is staged on disk by time, and the graph runs on it slice by slice."""

from groundswell.runners.backfill.job import run_detect
from groundswell.runners.backfill.options import Backfill

__all__ = ["Backfill", "run_detect"]
