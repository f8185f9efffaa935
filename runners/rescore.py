"""Ranking a result again from its stored features."""

import dataclasses
from pathlib import Path

import pyarrow as pa

from groundswell.formats.schema import HOUR_MICROS
from groundswell.models.events.classifier import VERDICT_COLUMNS, EventModel
from groundswell.models.events.ranking import Ranking
from groundswell.models.result import Result
from groundswell.pipelines.settings import Settings
from groundswell.runners.continuity import usable_model
from groundswell.runners.writer import open_writer

_VERDICTS = [*VERDICT_COLUMNS, "score", "rank", "language_rank"]


def run_rescore(folder: Path, model_path: Path | None, top: int | None) -> Result:
    """Replaces `candidates` and `events` in one commit. What is not given stays as in the last run."""
    with open_writer(folder) as writer:
        settings = Settings(**writer.about["settings"])
        settings = dataclasses.replace(
            settings,
            model=str(model_path.absolute()) if model_path else settings.model,
            top=settings.top if top is None else top,
        )
        model = usable_model(dataclasses.replace(settings, hashtag_model=None))
        tables = writer.tables
        tables.rewrite("candidates", lambda rows: _ranked(rows, model, settings.top)["candidates"])
        tables.drop("events")
        for file, rows in tables.read("candidates"):
            events = _ranked(rows, model, settings.top)["events"]
            tables.append("events", events, provisional=file["open"])
        writer.about |= {"settings": dataclasses.asdict(settings), "model": model.version}
        writer.commit()
    return Result(folder)


def _ranked(candidates: pa.Table, model: EventModel, top: int) -> dict[str, pa.Table]:
    """The graph's last two steps, on a file of candidates. A file always holds whole hours."""
    hours = candidates["hour"].cast(pa.int64()).to_numpy() // HOUR_MICROS
    described = candidates.drop_columns(_VERDICTS)
    described = described.set_column(described.column_names.index("hour"), "hour", pa.array(hours))
    return dict(Ranking(top).advance({"scored": model.score(described)}))
