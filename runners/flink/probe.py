"""A tiny job that checks the workers before a real one is submitted."""

import uuid
from importlib.metadata import version
from sys import version_info

import apache_beam as beam

from groundswell.formats.errors import GroundswellError
from groundswell.runners.flink.session import Session
from groundswell.transforms.folder import SharedFolder

_TASKS_PER_SLOT = 16  # so that every slot is likely to get one


def check_workers(session: Session, folder: SharedFolder, files: tuple[str, ...] = ()) -> None:
    """Fails unless they have this side's versions, see these files, and read and write in the folder."""
    if session.is_local:
        return
    token = f".probe-{uuid.uuid4().hex}"
    path, root = folder.path(f"{token}/sent"), folder.root
    expected = {"Python": "{}.{}".format(*version_info)} | {
        name: version(name) for name in ("apache-beam", "groundswell")
    }

    def check(task: int) -> None:  # nested, so it travels by value and runs where Groundswell is missing
        import sys
        from importlib.metadata import distributions
        from pathlib import Path

        from apache_beam.io.filesystems import FileSystems

        found = {package.name.replace("_", "-"): package.version for package in distributions()}
        found["Python"] = "{}.{}".format(*sys.version_info)
        for name, wanted in expected.items():
            if found.get(name) != wanted:
                raise ValueError(f"a worker has {name} {found.get(name, 'not installed')}, not {wanted}")
        if missing := [file for file in files if not Path(file).is_file()]:
            raise ValueError(f"a worker has no file {missing[0]}")
        if not FileSystems.exists(path):
            raise ValueError(f"{root} is not shared with the workers")
        FileSystems.create(f"{path}-{task}").close()

    tasks = range(session.parallelism * _TASKS_PER_SLOT)
    folder.write(f"{token}/sent", b"")
    try:
        session.run(lambda pipeline: pipeline | beam.Create(tasks) | beam.Map(check), folder.path(token))
        if len(folder.find(f"{token}/sent-*")) != len(tasks):
            raise GroundswellError(f"what the workers write to {root} does not show here")
    except GroundswellError as error:
        raise GroundswellError(f"the cluster cannot run this job. {error}") from None
    finally:
        folder.delete(token)
