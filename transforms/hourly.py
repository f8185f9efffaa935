"""Runs a Beam-free stage under Beam state and an event-time timer."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc
from apache_beam.coders import BytesCoder, VarIntCoder
from apache_beam.metrics import Metrics
from apache_beam.transforms.userstate import (
    BagStateSpec,
    ReadModifyWriteStateSpec,
    TimerSpec,
    on_timer,
)
from apache_beam.transforms.window import GlobalWindow
from apache_beam.utils.timestamp import Timestamp

from groundswell.formats.arrays import Arrays, one_value, pack, unpack
from groundswell.formats.carried import OPEN_POSTS, SNAPSHOT
from groundswell.formats.schema import HOUR_MICROS
from groundswell.models.stage import STATE_VERSION, Stage
from groundswell.transforms.parts import PIECE_BYTES, Part, PartCoder, in_pieces

SNAPSHOT_SCHEMA = pa.schema([("stage", pa.string()), ("key", pa.string()), ("state", pa.large_binary())])
METRICS = "groundswell"  # the namespace of all Beam metrics
IDLE_HOURS = 24  # for which the leading stage goes on closing empty hours
Keyed = tuple[str, Part]

# Each stage fires this many milliseconds after the hour's end, so that it sees all that the stages
# before it emitted for that hour. Windows between stages are shifted by WINDOW_DELAY for the same reason.
INTAKE_DELAY, GATE_DELAY, SHARD_DELAY, WINDOW_DELAY, MERGE_DELAY, DESCRIBE_DELAY, RANK_DELAY = range(
    0, 70, 10
)
SINK_DELAY = 100


def end_of(hour: int, delay: int = 0) -> Timestamp:
    return Timestamp(micros=(hour + 1) * HOUR_MICROS + delay * 1000)


class RunStage(beam.PTransform):
    """Feeds each key's parts to its own stage, whole hours at a time, and emits what the stage yields.

    Args:
        name: Names the transform and its snapshots.
        make_stage: Builds an empty stage for a key.
        delay: One of the delays above.
        streaming: Fire after every hour. Otherwise fire once, when the input ends, and emit snapshots.
        snapshots: Parts that an earlier bounded run emitted. Those of other stages are ignored.
        leads: This is the first stage. In a stream it is told of each hour's end through a "clock" table,
            even of an empty one, so that it can tell late posts. Otherwise it makes the last hour, or those
            after a given "clock", provisional.
    """

    def __init__(
        self,
        name: str,
        make_stage: Callable[[str], Stage],
        delay: int,
        *,
        streaming: bool,
        snapshots: beam.PCollection | None = None,
        leads: bool = False,
    ) -> None:
        super().__init__(name)
        self._name = name
        self._fn = _StageFn(name, make_stage, delay, streaming, leads)
        self._snapshots = snapshots

    def expand(self, keyed: beam.PCollection | tuple[beam.PCollection, ...]) -> beam.PCollection:
        """Takes several inputs as they are. On Flink, each Flatten sends all its data to Java and back."""
        inputs = keyed if isinstance(keyed, tuple) else (keyed,)
        pieces = [one | f"Pieces {at}" >> beam.FlatMap(in_pieces) for at, one in enumerate(inputs)]
        if self._snapshots is None:
            # The Flatten is needed all the same: it keeps the FnApiRunner from fusing this stage with the
            # one before. Fused stages share one buffer for timers of the same name, and silently lose some.
            own = pieces[0] | "No snapshots" >> beam.Filter(lambda _: False)
        else:
            own = self._snapshots | "Own snapshots" >> beam.FlatMap(_own_snapshots, self._name)
        return (
            (*pieces, own)
            | beam.Flatten()
            | "Advance" >> beam.ParDo(self._fn).with_input_types(Keyed).with_output_types(Part)
        )


def _own_snapshots(part: Part, stage: str) -> Iterator[Keyed]:
    if part.name == SNAPSHOT:
        for owner, key, state in zip(*part.table.select(SNAPSHOT_SCHEMA.names).columns, strict=True):
            saved = state.as_buffer() if owner.as_py() == stage else b""
            for start in range(0, len(saved), PIECE_BYTES):
                piece = {"start": [start], "state": one_value(saved[start : start + PIECE_BYTES])}
                yield key.as_py(), Part(SNAPSHOT, pa.table(piece))


class _StageFn(beam.DoFn):
    BUFFER = BagStateSpec("buffer", PartCoder())
    MEMORY = ReadModifyWriteStateSpec("memory", BytesCoder())
    DUE = ReadModifyWriteStateSpec("due", VarIntCoder())  # the hour for which the timer is set
    LAST = ReadModifyWriteStateSpec("last", VarIntCoder())  # the latest hour closed with input
    CLOSE = TimerSpec("close", beam.TimeDomain.WATERMARK)

    def __init__(
        self, name: str, make_stage: Callable[[str], Stage], delay: int, streaming: bool, leads: bool
    ) -> None:
        self._leads = leads
        self._name = name
        self._make_stage = make_stage
        self._delay = delay
        self._streaming = streaming

    def process(
        self,
        element: Keyed,
        buffer: Any = beam.DoFn.StateParam(BUFFER),
        due: Any = beam.DoFn.StateParam(DUE),
        close: Any = beam.DoFn.TimerParam(CLOSE),
    ) -> None:
        part = element[1]
        if not self._streaming:
            close.set(GlobalWindow().max_timestamp())
        if len(part.table):
            buffer.add(part)
            if self._streaming and part.name != SNAPSHOT:
                self._wake_by(_first_hour([part]), due, close)

    @on_timer(CLOSE)
    def close_hours(
        self,
        key: str = beam.DoFn.KeyParam,
        now: Timestamp = beam.DoFn.TimestampParam,
        buffer: Any = beam.DoFn.StateParam(BUFFER),
        memory: Any = beam.DoFn.StateParam(MEMORY),
        due: Any = beam.DoFn.StateParam(DUE),
        last: Any = beam.DoFn.StateParam(LAST),
        close: Any = beam.DoFn.TimerParam(CLOSE),
    ) -> Iterator[Part]:
        parts = list(buffer.read())
        buffer.clear()
        pieces = {part.table["start"][0].as_py(): part.table for part in parts if part.name == SNAPSHOT}
        parts = [part for part in parts if part.name != SNAPSHOT]
        if pieces:
            memory.write(b"".join(pieces[start]["state"][0].as_buffer() for start in sorted(pieces)))
        if self._streaming:
            hour = now.micros // HOUR_MICROS - 1
            parts, waiting = _split(parts, hour)
            due.clear()
            for part in waiting:
                buffer.add(part)
            if waiting:
                self._wake_by(_first_hour(waiting), due, close)
            if self._leads:
                latest = last.read() or 0
                if parts and hour > latest:
                    last.write(latest := hour)
                if hour < latest + IDLE_HOURS:
                    self._wake_by(hour + 1, due, close)
                parts.append(Part("clock", pa.table({"hour": [hour]})))
        elif self._leads and parts:
            clocks = [part for part in parts if part.name == "clock"]
            parts, still_open = _split(parts, _last_hour(clocks) if clocks else _last_hour(parts) - 1)
            yield from (Part(OPEN_POSTS, part.table) for part in still_open)
            parts += [Part(part.name, part.table, provisional=True) for part in still_open]
        saved = memory.read()
        if not parts and (self._streaming or not saved):
            return  # a repeat firing

        stage = self._make_stage(key)
        if saved:
            stage.load(unpack(saved, self._name, STATE_VERSION))
        yield from _advance(stage, parts, provisional=False)
        if arrays := stage.save():
            saved = pack(arrays, self._name, STATE_VERSION)
            if self._streaming:
                memory.write(saved)
                self._report(key, len(saved), arrays)
            else:
                memory.clear()
                yield Part(
                    SNAPSHOT, pa.table([[self._name], [key], one_value(saved)], schema=SNAPSHOT_SCHEMA)
                )
        yield from _advance(stage, parts, provisional=True)

    def _report(self, key: str, size: int, arrays: Arrays) -> None:
        """Gauges keep only their last value, so each key has its own."""
        suffix = f"{self._name} {key}".strip().replace(" ", "_").replace("/", "_")
        Metrics.gauge(METRICS, f"state_bytes_{suffix}").set(size)
        if "clusters" in arrays:
            Metrics.gauge(METRICS, f"live_clusters_{key}").set(len(arrays["clusters"]))

    def _wake_by(self, hour: int, due: Any, close: Any) -> None:
        set_for = due.read()
        if set_for is None or hour < set_for:
            due.write(hour)
            close.set(end_of(hour, self._delay))


def _first_hour(parts: Iterable[Part]) -> int:
    return int(min(pc.min(part.table["hour"]).as_py() for part in parts))


def _last_hour(parts: Iterable[Part]) -> int:
    return int(max(pc.max(part.table["hour"]).as_py() for part in parts))


def _split(parts: Iterable[Part], hour: int) -> tuple[list[Part], list[Part]]:
    """The rows up to and including an hour, and those after it."""
    ready: list[Part] = []
    waiting: list[Part] = []
    for part in parts:
        is_ready = pc.less_equal(part.table["hour"], hour)
        for side, mask in ((ready, is_ready), (waiting, pc.invert(is_ready))):
            if pc.all(mask).as_py():
                side.append(part)
            elif len(rows := part.table.filter(mask)):
                side.append(Part(part.name, rows, part.provisional))
    return ready, waiting


def _advance(stage: Stage, parts: Iterable[Part], *, provisional: bool) -> Iterator[Part]:
    grouped = defaultdict(list)
    for part in parts:
        if part.provisional == provisional:
            grouped[part.name].append(part.table)
    if grouped:
        for name, table in stage.advance({name: pa.concat_tables(found) for name, found in grouped.items()}):
            if len(table):
                yield Part(name, table, provisional)
