"""Whether a run may write to a folder, and continue from what is in it."""

import dataclasses
import hashlib
from pathlib import Path

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import ReadOptions
from groundswell.formats.store import PRIVATE, SUMMARY, Json, read_manifest, read_summary
from groundswell.models.events.classifier import EventModel, read_model
from groundswell.models.hashtags.days import check_time_zone
from groundswell.pipelines.settings import CHANGEABLE, Settings

START_AFRESH = "choose another folder, or pass --overwrite to start afresh"


def check_folder(folder: Path, *, overwrite: bool) -> None:
    """Refuses a folder in which a run would replace, or mix with, something that it cannot continue."""
    if folder.exists() and not folder.is_dir():
        raise GroundswellError(f"{folder} is a file; choose a new or empty folder for the result")
    if not folder.exists() or read_manifest(folder):
        return
    if (folder / SUMMARY).exists():
        read_summary(folder)  # another program's file is refused even with `overwrite`
        if not overwrite:
            raise GroundswellError(
                f"the result in {folder} has no {PRIVATE} to continue from; {START_AFRESH}"
            )
    elif not overwrite and any(path.name != PRIVATE for path in folder.iterdir()):
        raise GroundswellError(f"{folder} holds files that are not a result; choose a new or empty folder")


def usable_model(settings: Settings) -> EventModel:
    """The event model. A fault in any model or zone shows here, before a result is tied to the settings."""
    if settings.hashtag_model:
        from groundswell.models.hashtags.classifier import load_model

        load_model(settings.hashtag_model)
    check_time_zone(settings.day_zone)
    return read_model(settings.model_bytes())


def fixed_settings(settings: Settings, options: ReadOptions) -> Json:
    """The settings that shape a result's state or columns."""
    fixed = {name: value for name, value in dataclasses.asdict(settings).items() if name not in CHANGEABLE}
    if settings.topic:
        from groundswell.models.topics.topic import Topic, read_files

        files = read_files(settings.topic)
        Topic.from_files(files)  # as above
        digest = hashlib.sha256(b"".join(files.values())).hexdigest()
        fixed["topic"] = f"a topic with the digest {digest[:12]}"
    return fixed | {"keep": ",".join(options.keep) or None}


def check_unchanged(folder: Path, before: Json, now: Json) -> None:
    for name, value in now.items():
        if (earlier := before.get(name, value)) != value:
            flag = "--" + name.replace("_", "-")
            raise GroundswellError(
                f"{flag} cannot change within a result: {folder} was made with {_spelled(earlier)},"
                f" and this run has {_spelled(value)}. Use the same, {START_AFRESH}"
            )


def _spelled(value: object) -> str:
    return "the default" if value is None else str(value)
