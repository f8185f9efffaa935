"""Kafka without Flink: feeding it, start offsets, deleted messages, and a broker with SASL and TLS."""

import shutil
import subprocess
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient

from groundswell import GroundswellError, ReadOptions
from groundswell.formats.kafka import KafkaFeed, KafkaTopic
from groundswell.formats.kafka_reader import KafkaReader
from groundswell.models.cursor import Cursor, Limits, Partition
from groundswell.runners.flink.jars import java, kafka_jars
from groundswell.runners.flink.processes import Server, await_ready, free_ports, is_listening
from groundswell.runners.flink.start import start_offsets
from groundswell.transforms.folder import SharedFolder
from groundswell.transforms.kafka_turns import Turns
from support import post, stream


def test_watch_copies_a_feed_to_a_topic(bench, tmp_path):
    topic = bench.new_topic()
    lines = [topic.encode(post) for post in stream(count=200)]
    bench.run(
        "watch", "-", "--to-kafka", topic.url, "--out", tmp_path / "out", input=b"\n".join(lines).decode()
    )
    assert sorted(message.value().strip() for message in topic.messages()) == sorted(lines)


def test_start_offsets(bench):
    topic = bench.new_topic()
    topic.spread([b"{}"] * 5)
    source = KafkaTopic.parse(topic.url)
    for start in ("earliest", "2020-01-01"):
        assert start_offsets(source, start) == {0: 0, 1: 0}
    for start in ("Latest", "2099-01-01T00:00+02:00", "1=2, 0=3"):
        assert start_offsets(source, start) == {0: 3, 1: 2}
    for start, cause in (("0=1", "once for each"), ("0=9,1=0", "0 to 3, not 9"), ("soon", "takes earliest")):
        with pytest.raises(GroundswellError, match=cause):
            start_offsets(source, start)
    with pytest.raises(GroundswellError, match="Unknown topic"):
        start_offsets(KafkaTopic(source.brokers, "misspelled"), "earliest")


def test_messages_that_kafka_deleted_unread_are_reported(bench, tmp_path):
    topic = bench.new_topic()
    topic.send(0, [post(number, 0, "hello") for number in range(10)])
    admin = AdminClient({"bootstrap.servers": topic.broker})
    for done in admin.delete_records([TopicPartition(topic.name, 0, 7)]).values():
        done.result()
    (folder := SharedFolder(str(tmp_path))).write_json("summary.json", {"closed_until": None})
    cursor, found = Cursor({0: Partition(2), 1: Partition(0)}), []
    with closing(Turns(KafkaTopic.parse(topic.url), folder, Limits(), ReadOptions())) as turns:
        bench.until(lambda: found.extend(turns.take(cursor)) or cursor.offsets[0] == 10, "the messages")
    assert [id_ for name, table in found if name == "posts" for id_ in table["id"].to_pylist()] == [
        "7",
        "8",
        "9",
    ]
    notes = [note for name, table in found if name == "notes" for note in table["note"].to_pylist()]
    assert notes == ["Kafka deleted offsets 2 to 6 of partition 0 before they were read."]


@pytest.fixture
def secured(bench, tmp_path):
    """The address of a second broker, which takes only the user `reader`, and only over TLS."""
    store = "-keystore store.p12 -storepass changeit -alias broker"
    for action in (
        "-genkeypair -keyalg RSA -dname CN=test -ext san=ip:127.0.0.1",
        "-exportcert -rfc -file ca.pem",
    ):
        subprocess.run(f"keytool {action} {store}".split(), cwd=tmp_path, check=True, capture_output=True)
    port, controller = free_ports(0, 0)
    (tmp_path / "kafka-data").mkdir()
    shutil.copy(bench.cluster.folder / "kafka-data" / "meta.properties", tmp_path / "kafka-data")
    (tmp_path / "kafka.properties").write_text(
        (bench.cluster.folder / "kafka.properties").read_text()
        + f"""
        listeners=SASL_SSL://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
        listener.security.protocol.map=SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
        controller.quorum.voters=1@127.0.0.1:{controller}
        inter.broker.listener.name=SASL_SSL
        sasl.enabled.mechanisms=PLAIN
        sasl.mechanism.inter.broker.protocol=PLAIN
        listener.name.sasl_ssl.plain.sasl.jaas.config=\
            org.apache.kafka.common.security.plain.PlainLoginModule \
            required username="reader" password="right-secret" user_reader="right-secret";
        ssl.keystore.location=store.p12
        ssl.keystore.password=changeit
        ssl.truststore.location=store.p12
        ssl.truststore.password=changeit
        """
    )
    broker = Server.start(
        java([kafka_jars() / "*"], "-Xmx256m", "kafka.Kafka", "kafka.properties"), tmp_path / "log"
    )
    try:
        await_ready(lambda: is_listening(port), {"Kafka": broker})
        yield f"kafka://127.0.0.1:{port}/posts"
    finally:
        broker.stop(grace_seconds=0)


def test_sasl_over_tls_keeps_its_secret_in_the_file(bench, secured, tmp_path):
    def topic(password):
        (file := tmp_path / "client.properties").write_text(
            f"# a comment\r\nsecurity.protocol = SASL_SSL\r\nssl.ca.location={tmp_path}/ca.pem\r\n"
            f"sasl.mechanism=PLAIN\r\nsasl.username=reader\r\nsasl.password={password}\r\n"
        )
        return KafkaTopic.parse(secured, file)

    KafkaFeed(topic("right-secret")).send([b"hello"])
    with closing(KafkaReader(topic("right-secret"))) as reader:
        assert sum(reader.bounds(number)[1] for number in reader.partitions()) == 1
    assert "secret" not in repr(vars(topic("right-secret"))).replace(str(tmp_path), "")

    flags = "--kafka-config", topic("wrong-secret").settings_file, "--out", tmp_path / "out"
    message = bench.run("watch", secured, "--runner=flink", *flags, succeeds=False).stderr
    assert "Invalid username or password" in message
    assert "wrong-secret" not in message
