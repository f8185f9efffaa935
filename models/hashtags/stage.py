"""The stateful step of the hashtag branch."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.arrays import Arrays
from groundswell.formats.errors import GroundswellError
from groundswell.models.hashtags.classifier import HashtagModel
from groundswell.models.hashtags.days import DAY_COUNTS, split_days, to_date
from groundswell.models.hashtags.histograms import Histograms
from groundswell.models.hashtags.history import History
from groundswell.models.hashtags.verdicts import VERDICTS, judge
from groundswell.models.stage import Outputs, Tables

COUNTS, HASHTAGS, CHANGES = "hashtag_counts", "hashtags", "hashtag_changes"
MORE = "more"  # more counts follow at once, so a judgement now would be wasted

# Stored rows never change, so each judgement is a new edition of the table. The last day and the posts
# seen on it so far put editions in order.
EDITION = [("as_of", pa.date32()), ("as_of_posts", pa.int64()), ("time_zone", pa.string())]
STORED = pa.schema([*VERDICTS, *EDITION])


class HashtagStage:
    """Adds COUNTS to the history and yields an edition of HASHTAGS, unless there is MORE.

    Args:
        daily: Judge after every day, and also yield as CHANGES the rows whose verdict is new. Otherwise
            judge only after the last day of each call.
    """

    def __init__(self, model: HashtagModel, time_zone: str, *, daily: bool) -> None:
        self._model = model
        self._time_zone = time_zone
        self._daily = daily
        self._history = History()
        self._events: dict[str, str] | None = {}  # the standing verdict of each event, unless it is stale

    def advance(self, tables: Tables) -> Outputs:
        if COUNTS not in tables:
            return
        counts = tables[COUNTS].select(DAY_COUNTS.names)
        if MORE in tables:
            self._history.add(counts)
            self._events = None
            return
        if self._daily and self._events is None:
            self._events = changes_since({}, self._edition())[1]
        for step in [rows for _, rows in split_days(counts)] if self._daily else [counts]:
            self._history.add(step)
            edition = self._edition()
            yield HASHTAGS, edition
            changes, self._events = changes_since(self._events or {}, edition)
            if self._daily:
                yield CHANGES, changes

    def _edition(self) -> pa.Table:
        histograms = Histograms.from_counts(self._history.counts)
        verdicts = judge(histograms, self._model)
        stamp = (to_date(histograms.last_day), int(histograms.volume[-1]), self._time_zone)
        repeated = [pa.repeat(value, len(verdicts)) for value in stamp]
        return pa.table(verdicts.columns + repeated, schema=STORED)

    def save(self) -> Arrays:
        events = np.frombuffer(json.dumps(self._events).encode(), np.uint8)
        return self._history.save() | {"events": events, "time_zone": np.array(self._time_zone)}

    def load(self, arrays: Arrays) -> None:
        if (counted_in := str(arrays["time_zone"])) != self._time_zone:
            raise GroundswellError(
                f"hashtags were counted by days in {counted_in}, so they cannot continue in {self._time_zone}"
            )
        self._history.load(arrays)
        self._events = json.loads(arrays["events"].tobytes())


def changes_since(before: dict[str, str], edition: pa.Table) -> tuple[pa.Table, dict[str, str]]:
    """The tags that became events or stopped, and those whose kind, peak, period or weekday moved.

    Also gives the standing verdict of each event, to pass as `before` next time.
    """
    events = edition.filter(pc.field("kind") != "none")
    parts = [events[name].cast(pa.string()) for name in ("kind", "peak", "period", "weekday")]
    verdicts = pc.binary_join_element_wise(*parts, " ", null_handling="skip")
    now = dict(zip(events["hashtag"].to_pylist(), verdicts.to_pylist(), strict=True))
    changed = [hashtag for hashtag, _ in before.items() ^ now.items()]
    return edition.filter(pc.is_in(edition["hashtag"], pa.array(changed, pa.string()))), now
