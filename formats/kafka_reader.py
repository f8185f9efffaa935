"""Reads all partitions of a topic from given offsets. Kafka's consumer groups play no part."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from groundswell.formats.errors import GroundswellError
from groundswell.formats.kafka import TIMEOUT_SECONDS, KafkaTopic, kafka_library

_NEEDED = {
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",  # skipping ahead in silence would hide a loss
    "fetch.wait.max.ms": 100,
    "queued.max.messages.kbytes": 16_384,
    "fetch.queue.backoff.ms": 10,
}


@dataclass
class Messages:
    """Some of a partition's messages, and the offset after them. Arrivals are Kafka's own times, in ms."""

    values: list[bytes | None] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    arrivals: list[int] = field(default_factory=list)
    end: int = 0


class KafkaReader:
    """`exhausted` holds the partitions that had no more messages when they were last read."""

    def __init__(self, topic: KafkaTopic) -> None:
        self._topic, self._library = topic, kafka_library()
        self._consumer = topic.connect("Consumer", _NEEDED)
        self._positions: dict[int, int] = {}
        self.exhausted: set[int] = set()

    def close(self) -> None:
        self._consumer.close()

    def partitions(self) -> list[int]:
        found = self._consumer.list_topics(self._topic.name, TIMEOUT_SECONDS).topics[self._topic.name]
        if found.error:
            raise GroundswellError(f"cannot read {self._topic}: {found.error.str()}")
        return sorted(found.partitions)

    def bounds(self, partition: int) -> tuple[int, int]:
        """The oldest offset that the broker keeps, and the next that it will give."""
        low, high = self._consumer.get_watermark_offsets(self._place(partition), timeout=TIMEOUT_SECONDS)
        return low, high

    def offset_at(self, partition: int, seconds: float) -> int:
        """That of the first message to arrive at or after a time."""
        (found,) = self._consumer.offsets_for_times(
            [self._place(partition, int(seconds * 1000))], TIMEOUT_SECONDS
        )
        return int(found.offset) if found.offset >= 0 else self.bounds(partition)[1]

    def backlog(self, offsets: Mapping[int, int]) -> int:
        """Unread messages, as far as the client knows without asking."""
        ends = {n: self._consumer.get_watermark_offsets(self._place(n), cached=True)[1] for n in offsets}
        return sum(max(0, ends[number] - offset) for number, offset in offsets.items())

    def read(
        self, offsets: Mapping[int, int], count: int, seconds: float, stops: Mapping[int, int] | None = None
    ) -> tuple[dict[int, Messages], dict[int, range]]:
        """Up to `count` messages of these partitions, short of any `stops`. Also deleted offsets."""
        self._seek(offsets)
        read: dict[int, Messages] = defaultdict(Messages)
        lost, overshot = {}, set[int]()
        for message in self._consumer.consume(count, seconds):
            number, offset, error = message.partition(), message.offset(), message.error()
            if error and error.name() == "_AUTO_OFFSET_RESET":
                lost[number] = self._gone(number)
                read[number].end = lost[number].stop
                overshot.add(number)
            elif error and error.name() != "_PARTITION_EOF":
                raise GroundswellError(f"cannot read {self._topic}: {error.str()}")
            elif stops and offset >= stops[number]:
                read[number].end = stops[number]
                overshot.add(number)
            elif error:
                read[number].end = offset  # past the markers of transactions, which are never delivered
                self.exhausted.add(number)
            else:
                messages = read[number]
                messages.values.append(message.value())
                messages.offsets.append(offset)
                messages.arrivals.append(message.timestamp()[1])
                messages.end = offset + 1
                self.exhausted.discard(number)
        self._positions |= {number: messages.end for number, messages in read.items()}
        self._drop(overshot)
        return read, lost

    def _seek(self, offsets: Mapping[int, int]) -> None:
        """Disturbs only the partitions that are not where they are wanted, since that drops fetched data."""
        self._drop([number for number, at in self._positions.items() if offsets.get(number) != at])
        if new := {number: at for number, at in offsets.items() if number not in self._positions}:
            self._consumer.incremental_assign([self._place(number, at) for number, at in new.items()])
            self._positions |= new
            self.exhausted -= new.keys()

    def _drop(self, partitions: Collection[int]) -> None:
        if partitions:
            self._consumer.incremental_unassign([self._place(number) for number in partitions])
        for number in partitions:
            del self._positions[number]

    def _gone(self, partition: int) -> range:
        wanted, (low, high) = self._positions[partition], self.bounds(partition)
        if wanted > high:
            raise GroundswellError(
                f"partition {partition} of {self._topic} ends at offset {high}, but {wanted} messages of it"
                " were read: it is not the topic that this result was made from"
            )
        return range(wanted, max(wanted, low))

    def _place(self, partition: int, *offset: int) -> object:
        return self._library.TopicPartition(self._topic.name, partition, *offset)
