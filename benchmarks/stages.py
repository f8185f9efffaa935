"""Each stage's share of the processor time of `detect`, beside the floor: reading and tokenising alone.

python benchmarks/stages.py POSTS
"""

import contextlib
import inspect
import io
import pkgutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from groundswell.cli import run_process
from groundswell.runners.direct import import_beam

STAGES = {
    "reading and staging": "runners.backfill.job:_stage",
    "intake and languages": "models.intake:Intake.advance",
    "tokenising": "transforms.intake:tokenise",
    "clustering": "models.clustering.fragments:Fragments.advance",
    "hashtags": "models.hashtags.stage:HashtagStage.advance",
    "merging and features": "models.events.candidates:Candidates.advance",
    "headlines": "models.events.describe:Describe.advance",
    "scoring": "models.events.classifier:EventModel.score",
    "ranking": "models.events.ranking:Ranking.advance",
    "writing": "runners.backfill.slices:_commit",
    "the report": "commands.detect:conclude",
}
FLOOR = ("reading and staging", "tokenising")
seconds = Counter[str]()


def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
    # Stages run side by side, so each is timed in its own thread. The report has the process to itself.
    clock = time.process_time if stage == "the report" else time.thread_time

    def call(*arguments: Any) -> Any:
        began = clock()
        found = function(*arguments)
        found = list(found) if inspect.isgenerator(found) else found
        seconds[stage] += clock() - began
        return found

    return call


def main(source: str) -> None:
    import_beam()
    for stage, place in STAGES.items():
        owner, name = place.replace(":", ".").rsplit(".", 1)
        home = pkgutil.resolve_name(f"groundswell.{owner}")
        setattr(home, name, timed(stage, getattr(home, name)))
    seconds["imports"] = time.process_time()
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        sys.argv[1:] = "detect", source, "--out", out
        run_process()
    total = time.process_time()
    seconds["Beam, snapshots and the rest"] = total - seconds.total()
    rows = {**seconds, "all": total, "the floor": sum(seconds[stage] for stage in FLOOR)}
    for stage, spent in rows.items():
        print(f"{stage:30}{spent:6.1f} s{spent / total:6.0%}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
