"""Apache Kafka on loopback, and librdkafka's mock where it is absent.

Tests publish and read through librdkafka, so that nothing of the worker's own client checks the worker.
"""

import contextlib
import functools
import shutil
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

from tests.support.certificates import Certificates
from tests.support.processes import Process, free_port, wait_until
from tests.support.required import missing

LIBS = Path(__file__).parents[2] / ".servers" / "kafka" / "libs"
USER, PASSWORD = "moderator", "correct-horse-battery"
SECONDS = 120
"""The limit on any one request, generous because the machine may be busy."""

PROTOCOLS = {
    "plain": "PLAINTEXT",
    "controller": "PLAINTEXT",
    "proxied": "PLAINTEXT",
    "tls": "SSL",
    "mtls": "SSL",
    "sasl": "SASL_SSL",
}

PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{ports[controller]}
inter.broker.listener.name=PLAIN
listeners={listeners}
advertised.listeners={advertised}
listener.security.protocol.map={protocols}
log.dirs={folder}/data

auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
broker.session.timeout.ms=6000
broker.heartbeat.interval.ms=500
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=2097152
log.index.size.max.bytes=262144
num.network.threads=1
num.io.threads=2

ssl.keystore.type=PEM
ssl.keystore.location={folder}/keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location={ca}
listener.name.mtls.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl.plain.sasl.jaas.config={login}.plain.PlainLoginModule required user_{user}="{password}";
listener.name.sasl.scram-sha-256.sasl.jaas.config={login}.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config={login}.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS
"""

SECOND_BROKER = """
process.roles=broker
node.id=2
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{controller}
inter.broker.listener.name=PLAIN
listeners=PLAIN://127.0.0.1:{port}
listener.security.protocol.map=PLAIN:PLAINTEXT,CONTROLLER:PLAINTEXT
log.dirs={folder}/second
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
broker.heartbeat.interval.ms=500
log.cleaner.dedupe.buffer.size=2097152
"""


def _formatted(cluster_id, properties, *options):
    """Format a node's folder, and give the command that starts it."""
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m", "-cp", f"{LIBS}/*"]
    java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
    storage = ["kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", properties]
    subprocess.run([*java, *storage, *options], check=True, stdout=subprocess.DEVNULL)
    return [*java, "kafka.Kafka", properties]


def patiently(request):
    """A broker that has just been restarted or thawed refuses requests for a moment."""

    @functools.wraps(request)
    def retry(*arguments, **options):
        deadline = time.monotonic() + SECONDS
        while True:
            try:
                return request(*arguments, **options)
            except KafkaException:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    return retry


class Broker:
    """What a test can ask of either broker, which is at `address`."""

    address: str

    def config(self, **extra):
        return {"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 500, **extra}

    def publish(self, topic, values, *, config=None, **fields):
        """Send the values, each with `fields` (key, partition, timestamp), and wait for the broker."""
        producer = Producer(self.config(**{"message.max.bytes": 20_000_000, **(config or {})}))
        errors = []
        for value in values:
            producer.produce(topic, value, on_delivery=lambda error, _: errors.append(error), **fields)
        assert producer.flush(SECONDS) == 0
        assert not any(errors), next(filter(None, errors))

    def partitions(self, topic):
        client = AdminClient(self.config())
        return sorted(client.list_topics(topic, SECONDS).topics[topic].partitions)

    def read(self, topic):
        """Every message that the topic holds now."""
        return Reader(self, topic).drain()


class Reader:
    """Follows a topic from its start, keeping what it has read in `messages`."""

    def __init__(self, broker, topic):
        settings = {"group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True}
        self.consumer = Consumer(broker.config(**settings, **{"fetch.wait.max.ms": 100}))
        self.partitions = broker.partitions(topic)
        self.consumer.assign([TopicPartition(topic, number, -2) for number in self.partitions])
        self.messages = []
        self.ended = set()

    def poll(self):
        """Take what has arrived, and return all the messages so far."""
        for message in self.consumer.consume(10_000, timeout=0.05):
            if not message.error():
                self.messages.append(message)
            elif message.error().code() == KafkaError._PARTITION_EOF:
                self.ended.add(message.partition())
        return self.messages

    def drain(self):
        """Read until each partition's end has been seen, and close."""

        def at_the_end():
            self.poll()
            return len(self.ended) == len(self.partitions)

        wait_until(at_the_end, "the end of the topic", interval=0)
        self.consumer.close()
        return self.messages


class MockBroker(Broker):
    """librdkafka's mock cluster, which lives as long as the client that made it."""

    def __init__(self):
        self.client = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self.client.list_topics(timeout=SECONDS).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def create_topic(self, name, *_):
        """The mock makes a topic, of four partitions, when it is first asked about it."""
        self.client.list_topics(name, SECONDS)


class Kafka(Broker, Process):
    """One KRaft node. `addresses` holds a listener for each name in `PROTOCOLS`.

    The `proxied` listener sends its clients to `proxy_port`, where a test can stand between them and it.
    """

    def __init__(self, folder):
        if not installed():
            missing("Apache Kafka is not installed: run scripts/install-kafka, with Java 17 and Maven")
        self.ports = {name: free_port() for name in PROTOCOLS}
        self.proxy_port = free_port()
        self.addresses = {name: f"127.0.0.1:{port}" for name, port in self.ports.items()}
        self.address = self.addresses["plain"]
        self.certificates = Certificates(folder)
        self.cluster_id = uuid.uuid4().hex[:22]
        users = [f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)]
        Process.__init__(
            self, _formatted(self.cluster_id, self._configure(folder), *users), folder / "kafka.log"
        )

    def _configure(self, folder):
        certificates = self.certificates
        (folder / "keystore.pem").write_text(certificates.key.read_text() + certificates.cert.read_text())
        advertised = self.addresses | {"proxied": f"127.0.0.1:{self.proxy_port}"}
        text = PROPERTIES.format(
            ports=self.ports,
            listeners=",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            advertised=",".join(f"{name}://{address}" for name, address in advertised.items()),
            protocols=",".join(f"{name}:{protocol}" for name, protocol in PROTOCOLS.items()),
            folder=folder,
            ca=certificates.ca,
            login="org.apache.kafka.common.security",
            user=USER,
            password=PASSWORD,
        )
        (folder / "server.properties").write_text(text)
        return folder / "server.properties"

    def start(self):
        self.launch()
        self.admin = AdminClient(self.config())
        self.wait_for(self._answers, "Kafka answers", timeout=300)

    def _answers(self):
        request = self.admin.describe_cluster(request_timeout=2)
        return request.exception() is None and request.result().nodes

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    @contextlib.contextmanager
    def second_broker(self):
        """Node 2 of the same cluster, as a `Process`. It leaves its mark, so use a `Kafka` of your own."""
        folder = self.log.parent
        properties = folder / "second.properties"
        properties.write_text(
            SECOND_BROKER.format(controller=self.ports["controller"], port=free_port(), folder=folder)
        )
        second = Process(_formatted(self.cluster_id, properties), folder / "second.log")
        second.launch()
        try:
            second.wait_for(lambda: len(self._answers() or ()) == 2, "the second broker joins", timeout=300)
            yield second
        finally:
            second.kill()

    @patiently
    def create_topic(self, name, partitions=1, config=None):
        if not self.partitions(name):
            self.admin.create_topics([NewTopic(name, partitions, 1, config=config or {})])[name].result()
        wait_until(lambda: len(self.partitions(name)) == partitions, f"the topic {name}")

    @patiently
    def partitions(self, topic):
        return sorted(self.admin.list_topics(topic, SECONDS).topics[topic].partitions)

    @patiently
    def committed(self, group, topic):
        """The group's committed offset in each partition that has one.

        Asked through a consumer that never joins: the admin client's request ends the process with a
        segmentation fault if a restarted broker answers NOT_COORDINATOR (librdkafka issue 5040).
        """
        places = [TopicPartition(topic, number) for number in self.partitions(topic)]
        settings = self.config(**{"group.id": group, "enable.auto.commit": False})
        with contextlib.closing(Consumer(settings)) as onlooker:
            found = onlooker.committed(places, timeout=5)
        if error := next((item.error for item in found if item.error), None):
            raise KafkaException(error)
        return {item.partition: item.offset for item in found if item.offset >= 0}

    @patiently
    def lag(self, group, topic):
        places = {TopicPartition(topic, number): OffsetSpec.latest() for number in self.partitions(topic)}
        requests = self.admin.list_offsets(places)
        ends = {place.partition: request.result().offset for place, request in requests.items()}
        committed = self.committed(group, topic)
        return sum(end - committed.get(number, 0) for number, end in ends.items())


def installed():
    return LIBS.is_dir() and shutil.which("java") is not None


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Apache Kafka at `.address`, shared by all tests: give topics and groups names of their own."""
    with Kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker
