"""Kafka topics: their addresses, their clients, and their messages as tables."""

import logging
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from groundswell.formats.errors import GroundswellError
from groundswell.formats.reading import ReadOptions, read_records
from groundswell.formats.reading.accounts import Named, tabulate
from groundswell.formats.reading.layout import Skip

TIMEOUT_SECONDS = 30
_ADDRESS = re.compile(r"kafka://([^/@\s]+)/([\w.-]{1,249})/?", re.ASCII)
_LOGGER = logging.getLogger("groundswell.kafka")
_LOGGER.addHandler(logging.NullHandler())  # a client logs each retry; what matters is raised


@dataclass(frozen=True)
class KafkaTopic:
    """A topic, and a file of client settings. Secrets stay in that file: only its path travels."""

    brokers: str
    name: str
    settings_file: str | None = None

    @classmethod
    def parse(cls, address: str, settings_file: str | Path | None = None) -> "KafkaTopic":
        if "@" in address:  # and so it is not repeated in the message
            raise GroundswellError("a Kafka address takes no user or password: put them in --kafka-config")
        if not (match := _ADDRESS.fullmatch(address)):
            raise GroundswellError(f"give a Kafka topic as kafka://HOST:PORT/TOPIC, not as {address}")
        return cls(match[1], match[2], str(Path(settings_file).absolute()) if settings_file else None)

    def __str__(self) -> str:
        return f"kafka://{self.brokers}/{self.name}"

    def connect(self, role: str, needed: dict[str, Any]) -> Any:
        """A "Consumer" or a "Producer" that has found the topic. The file cannot override `needed`."""
        library = kafka_library()
        errors: list[Any] = []
        defaults = {"group.id": "groundswell"} if role == "Consumer" else {}  # required, though never joined
        settings = (
            defaults
            | self._settings()
            | needed
            | {"bootstrap.servers": self.brokers, "error_cb": errors.append}
        )
        try:
            client = getattr(library, role)(settings, logger=_LOGGER)
        except library.KafkaException as error:
            raise GroundswellError(f"{self.settings_file}: {error.args[0].str()}") from None
        for _ in range(TIMEOUT_SECONDS):
            try:
                if not (refusal := client.list_topics(self.name, timeout=1).topics[self.name].error):
                    return client
                errors.append(refusal)
                if role == "Consumer":
                    break
                time.sleep(1)  # a broker may make a topic because a producer asked for it
            except library.KafkaException:
                client.poll(0)
                if any(error.name() in ("_AUTHENTICATION", "_SSL") for error in errors):
                    break
        causes = [error.str() for error in errors if error.name() != "_ALL_BROKERS_DOWN"]
        raise GroundswellError(f"cannot reach {self}: {causes[-1] if causes else 'no broker answers'}")

    def _settings(self) -> dict[str, Any]:
        if not self.settings_file:
            return {}
        settings = {}
        for number, line in enumerate(Path(self.settings_file).read_text("utf-8-sig").splitlines(), 1):
            name, equals, value = (part.strip() for part in line.partition("="))
            if name and not name.startswith("#"):
                if not equals:
                    raise GroundswellError(f"line {number} of {self.settings_file} is not NAME=VALUE")
                settings[name] = value
        return settings


class KafkaFeed:
    """Sends messages to a topic, and returns only when the brokers have them."""

    def __init__(self, topic: KafkaTopic) -> None:
        self._topic = topic
        self._producer = topic.connect("Producer", {"enable.idempotence": True})

    def __enter__(self) -> "KafkaFeed":
        return self

    def __exit__(self, *_: object) -> None:
        self._producer.purge()

    def send(self, messages: Sequence[bytes], keys: Sequence[str] | None = None) -> None:
        failures = []

        def confirm(error: Any, _: Any) -> None:
            if error:
                failures.append(error)

        try:
            for index, message in enumerate(messages):
                self._producer.produce(self._topic.name, message, keys and keys[index], on_delivery=confirm)
                if index % 10_000 == 9_999:  # the client's queue is bounded
                    self._producer.flush()
        except kafka_library().KafkaException as error:
            failures.append(error.args[0])
        self._producer.flush()
        if failures:
            raise GroundswellError(f"{self._topic} did not take a message: {failures[0].str()}")


def kafka_library() -> ModuleType:
    try:
        import confluent_kafka
    except ImportError:
        raise GroundswellError("Kafka needs the `kafka` extra: pip install '.[kafka]'") from None
    library: ModuleType = confluent_kafka
    return library


def read_messages(
    values: Sequence[bytes | None], offsets: Sequence[int], source: str, options: ReadOptions
) -> Iterator[Named]:
    """The tables of `read_records`, with offsets as positions. No message makes this fail."""
    present = [index for index, value in enumerate(values) if value and not value.isspace()]
    yield from tabulate([(source, Skip("notices", "empty message"))] * (len(values) - len(present)))
    records, places = [values[index] or b"" for index in present], [offsets[index] for index in present]
    yield from _read_or_reject(records, places, source, options)


def _read_or_reject(
    records: list[bytes], offsets: list[int], source: str, options: ReadOptions
) -> list[Named]:
    try:
        return [(name, _at(offsets, table)) for name, table in read_records(records, source, options)]
    except Exception as error:  # a job that failed here would meet the same message after every restart
        if len(records) == 1:
            reason = f"the message cannot be read ({type(error).__name__})"
            return list(tabulate([(source, Skip("rejected", reason, offsets[0], records[0]))]))
    halves = slice(len(records) // 2), slice(len(records) // 2, None)
    return [
        named for half in halves for named in _read_or_reject(records[half], offsets[half], source, options)
    ]


def _at(offsets: list[int], table: pa.Table) -> pa.Table:
    if "position" not in table.column_names:
        return table
    positions = pa.array(offsets, pa.int64()).take(pc.subtract(table["position"], 1))
    return table.set_column(table.schema.get_field_index("position"), "position", positions)
