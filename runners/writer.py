"""The one writer of a result: it runs the graph on from the committed snapshot, and commits its output."""

import contextlib
import dataclasses
import functools
import shutil
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa

from groundswell.formats.carried import CARRIED, OPEN_POSTS, read_carried, write_carried
from groundswell.formats.commits import LOCK, Commits, locked
from groundswell.formats.errors import GroundswellError
from groundswell.formats.hours import iso
from groundswell.formats.partitions import DAY_MICROS, Partitions
from groundswell.formats.reading import ReadOptions
from groundswell.formats.schema import HOUR_MICROS
from groundswell.formats.spool import Run, Spool
from groundswell.formats.store import FORMAT, MANIFEST, PENDING, PRIVATE, SUMMARY, Json, Stored
from groundswell.models.events.classifier import EventModel
from groundswell.pipelines.settings import Settings
from groundswell.runners.accounts import Accounts
from groundswell.runners.continuity import check_folder, check_unchanged, fixed_settings, usable_model
from groundswell.runners.direct import LocalRunner, Named, Runner
from groundswell.runners.steps import Slice, Step, run_steps

SPOOL = "spool"
_BY_PRODUCTS = ("report.html", "report-redacted.html", "status.json", "latest.parquet")
_EDITIONS = ("hashtags",)  # tables that each step replaces whole


@contextlib.contextmanager
def open_writer(
    folder: Path,
    settings: Settings | None = None,
    options: ReadOptions | None = None,
    *,
    overwrite: bool = False,
    retain: timedelta | None = None,
    runner: Runner | None = None,
) -> Iterator["Writer"]:
    """Locks a result, new or not. Whatever is not committed when the block ends is dropped.

    Args:
        settings: None opens an existing result with the settings of its last run.
        overwrite: Delete the earlier result first. Other files in the folder stay.
        runner: Where the graph runs. By default, in this process.
        retain: Delete posts of days that ended this long before the last closed hour.
    """
    if settings is None and not Stored(folder).commit:
        raise GroundswellError(f"the result in {folder} has no {PRIVATE}, so it can only be read")
    check_folder(folder, overwrite=overwrite)
    model = usable_model(settings) if settings else None
    fixed = fixed_settings(settings, options or ReadOptions()) if settings else {}
    runner = runner or LocalRunner()
    with locked(folder):
        commits = Commits(folder)
        writer = Writer(commits, retain, runner)
        try:
            if settings and model:
                writer.begin(settings, fixed, model, overwrite=overwrite)
            yield writer
        except BaseException:
            with contextlib.suppress(OSError):  # frees a full disk; the next writer would do it too
                Writer(Commits(folder), None, runner)
            raise


class Writer:
    """Gathers changes to a result until `commit` makes them all at once.

    Attributes:
        state: JSON that is committed with the tables, for whoever drives the writer.
        about: Further entries of the summary.
        spool: Posts that have been received and are yet to be run.
        tables: The stored tables.
        changed_settings: Which of the model and K differ from the last run's.
    """

    def __init__(self, commits: Commits, retain: timedelta | None, runner: Runner) -> None:
        self.folder, self.private = commits.folder, commits.folder / PRIVATE
        self._commits, self._retain, self._runner = commits, retain, runner
        self.changed_settings: list[str] = []
        self._load(commits.manifest or {})
        self.spool.prune(self.spool.runs)

    def _load(self, manifest: Json) -> None:
        new: Json = dict.fromkeys(("closed_hour", "scratch", "threshold"))
        new |= {"id": uuid.uuid4().hex, "notes": [], "carried": {}, "fixed": {}}
        self._books = new | manifest.get("books", {})
        self._accounts = Accounts(**manifest.get("accounts", {}))
        self.state: Json = dict(manifest.get("state", {}))
        self.about: Json = dict(manifest.get("about", {}))
        self.tables = Partitions(self._commits, dict(manifest.get("tables", {})))
        self.spool = Spool(self._spool_folder(), (Run(**run) for run in manifest.get("spool", ())))
        self._carried: list[Named] | None = None

    @property
    def closed_hour(self) -> int | None:
        """Posts of this hour and earlier ones are late. Hours count from 1970."""
        hour: int | None = self._books["closed_hour"]
        return hour

    @property
    def carried(self) -> list[Named]:
        """The committed snapshot and open posts."""
        if self._carried is None:
            self._carried = read_carried(self.folder, self._books["carried"])
        return self._carried

    @property
    def settings(self) -> Settings:
        """The last run's, with the clustering threshold of the first: a new model does not move it."""
        return Settings(**self.about["settings"] | {"threshold": self._books["threshold"]})

    @property
    def fixed(self) -> Json:
        """The settings that cannot change, as `fixed_settings` gives them."""
        return dict(self._books["fixed"])

    def begin(self, settings: Settings, fixed: Json, model: EventModel, *, overwrite: bool) -> None:
        # A run that could use none of its input leaves nothing worth protecting from the corrected command.
        holds_more = self.spool.runs or self._private_files() or self.state.keys() - {"inputs"}
        if overwrite or (self._commits.manifest and self.closed_hour is None and not holds_more):
            self._clear()
        check_unchanged(self.folder, self.fixed, fixed)
        self._books |= {"fixed": fixed}
        self._books["threshold"] = self._books["threshold"] or settings.threshold or model.threshold
        if settings.model:  # `rescore` may be run from another folder
            settings = dataclasses.replace(settings, model=str(Path(settings.model).absolute()))
        if "settings" in self.about:
            changes = {
                "model": self.about["model"] != model.version,
                "--top": self.settings.top != settings.top,
            }
            self.changed_settings = [name for name, is_changed in changes.items() if is_changed]
        self.about |= {"settings": dataclasses.asdict(settings), "model": model.version}
        if not self._commits.manifest:
            self.commit()  # marks the folder as a result

    def move_spool(self, scratch: Path | None) -> None:
        """Has new posts staged under another folder, unless some are waiting in the present one."""
        place = scratch and str(scratch.absolute())
        if not self.spool.runs and place != self._books["scratch"]:
            self._books["scratch"] = place
            self.spool = Spool(self._spool_folder())
            self.commit()  # so that the next run clears up there, should this one be killed

    def receive(self, parts: Iterable[Named]) -> list[pa.Table]:
        """Counts a reader's records as read, and keeps all but the posts, which the caller runs or spools."""
        posts = []
        for name, table in parts:
            if name == "posts":
                self._accounts.read += len(table)
                posts.append(table)
            elif name == "counts":
                self._accounts.read += sum(table["count"].to_pylist())
                self.count(table)
            elif name == "notes":
                self._books["notes"] = sorted({*self._books["notes"], *table["note"].to_pylist()})
            else:
                self.add(name, table)
        return posts

    def count(self, counts: pa.Table) -> None:
        """Gives received records their outcome."""
        self._accounts.count(counts)

    def add(self, name: str, rows: pa.Table) -> None:
        self.tables.append(name, rows)

    def run(self, posts: Sequence[pa.Table], through: int | None = None) -> Step:
        """Runs the graph on received posts, as one `Slice`, and changes nothing."""
        (step,) = self.run_each([Slice(posts, through)])
        return step

    def run_each(self, slices: Iterable[Slice]) -> Generator[Step]:
        """The same for several slices. Each continues from the one before, be that committed or not."""
        return run_steps(self._runner, self.settings, slices, self.carried, self.closed_hour)

    def rewrite(self, edit: Callable[[str, pa.Table], pa.Table]) -> None:
        """Passes every stored row through `edit`, which returns the very same table to change nothing.

        It also sees "spool" and "open posts". Posts that it drops from those count as filtered.
        """
        for name in list(self.tables.files):
            self.tables.rewrite(name, functools.partial(edit, name))
        waiting = self.spool.waiting
        self.spool.rewrite(functools.partial(edit, SPOOL))
        self._accounts.count_forgotten(waiting - self.spool.waiting)
        edited = [(name, edit(name, rows) if name == OPEN_POSTS else rows) for name, rows in self.carried]
        pairs = [
            (old, new) for (_, old), (_, new) in zip(self.carried, edited, strict=True) if old is not new
        ]
        if pairs:
            self._accounts.forgotten += sum(len(old) - len(new) for old, new in pairs)
            self._carry(edited)

    def commit(self, step: Step | None = None) -> None:
        """Makes all changes so far durable, with a step's tables and snapshot."""
        if step:
            self._take(step)
        if self._retain is not None and self.closed_hour is not None:
            oldest = (self.closed_hour + 1) * HOUR_MICROS - self._retain // timedelta(microseconds=1)
            for name in ("posts", "late", "overflow"):
                self.tables.drop_before(name, oldest - oldest % DAY_MICROS)
        self._commits.commit(
            {
                "summary": self.summary,
                "tables": self.tables.files,
                "spool": [dataclasses.asdict(run) for run in self.spool.runs],
                "accounts": dataclasses.asdict(self._accounts),
                "books": self._books,
                "state": self.state,
                "about": self.about,
            }
        )
        self.spool.prune(self.spool.runs)

    def _take(self, step: Step) -> None:
        names = {part.name for part in step.parts} - {*CARRIED, "counts"}
        for name in sorted({*names, *self.tables.files}):
            self.tables.drop(name, lambda file: file["open"])
            final, provisional = step.table(name, False), step.table(name, True)
            if name in _EDITIONS and name in names:
                self.tables.drop(name)
                final, provisional = provisional or final, None
            if final:
                self.tables.append(name, final)
            if provisional:
                self.tables.append(name, provisional, provisional=True)
        self._accounts.count_step(step)
        self._books["closed_hour"] = step.closed_hour
        self._carry(step.carried)

    def _carry(self, carried: list[Named]) -> None:
        self._books["carried"] = write_carried(self._commits, carried, self._books["carried"])
        self._carried = carried

    @property
    def summary(self) -> Json:
        """What a commit would publish."""
        closed = self.closed_hour
        return {
            "versions": _versions(),
            **self.about,
            **self._accounts.balance(self.spool.waiting),
            "closed_until": None if closed is None else iso((closed + 1) * 3600),
            "notes": self._books["notes"],
            "tables": sorted(name for name, files in self.tables.files.items() if files),
        }

    def _spool_folder(self) -> Path:
        scratch, name = self._books["scratch"], f"groundswell-{uuid.UUID(self._books['id']).hex}"
        return Path(scratch, name) if scratch else self.private / SPOOL

    def _private_files(self) -> set[Path]:
        """The snapshot, and whatever a driver keeps beside it."""
        return set(self.private.iterdir()) - {self.folder / path for path in (LOCK, MANIFEST, PENDING)}

    def _clear(self) -> None:
        if (self.folder / SUMMARY).exists():
            for name in _BY_PRODUCTS:
                self._commits.remove(name)
            if not self._commits.manifest:
                self._commits.remove_unlisted(Stored(self.folder).summary.get("tables", ()))
        for name in list(self.tables.files):
            self.tables.drop(name)
        self._carry([])
        spool = self.spool
        self._load({})
        self.commit()
        spool.prune(())
        for path in self._private_files():
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@functools.cache
def _versions() -> Json:
    return {"format": FORMAT} | {name: version(name) for name in ("groundswell", "apache-beam")}
