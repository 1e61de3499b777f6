"""The kafka and crc32 layouts and our partitioners, against each Kafka client's own.

There is no broker, and no producer is started: the partitioners are asked directly.
"""

import asyncio
import ctypes
import pickle
import random as shared_random
from types import SimpleNamespace

import pytest
from support import run_python

from mobius import SlotMap
from mobius.integrations.kafka import KafkaPythonPartitioner, aiokafka_partitioner

from .fleets import draw_keys

COUNTS = [1, 2, 12, 100, 1009]


def draw_serialized_keys(random):
    blobs = [random.randbytes(size) for size in [*range(1, 70), 1000] for _ in range(3)]
    return [
        *blobs,
        *(b"\xff" * size for size in range(1, 9)),
        *map(str.encode, draw_keys(random, 99)),
    ]


def draw_any_keys(random):
    keys = draw_serialized_keys(random)
    return [b"", *keys, *map(bytearray, keys[:30]), *map(memoryview, keys[:30]), *[None] * 40]


def choices(partition, keys):
    """Null keys are placed by the `random` module, so each partitioner gets the same draws."""
    state = shared_random.getstate()
    try:
        return list(map(partition, keys))
    finally:
        shared_random.setstate(state)


def draw_cluster(cluster, count, share_with_leader, random):
    """Fill a client's ClusterMetadata with one topic, as a broker's answer would."""
    leaders = [1 if random.random() < share_with_leader else -1 for _ in range(count)]
    cluster._partitions["topic"] = {
        number: SimpleNamespace(partition=number, leader=leaders[number], leader_id=leaders[number])
        for number in random.sample(range(count), count)
    }
    return cluster


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("share_with_leader", [0, 0.5, 1])
def test_aiokafka(count, share_with_leader, loopback, random):
    aiokafka = pytest.importorskip("aiokafka")
    keys, seed = draw_any_keys(random), random.random()

    async def ask(**options):
        producer = aiokafka.AIOKafkaProducer(
            bootstrap_servers=loopback.tcp_address().name, **options
        )
        random.seed(seed)
        draw_cluster(producer._metadata, count, share_with_leader, random)
        try:
            return choices(lambda key: producer._partition("topic", None, key, b"", key, b""), keys)
        finally:
            await producer.stop()

    assert asyncio.run(ask(partitioner=aiokafka_partitioner)) == asyncio.run(ask())


@pytest.mark.filterwarnings("error:partitioner does not implement")
@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("share_with_leader", [0, 0.5, 1])
def test_kafka_python(count, share_with_leader, random):
    producer_class = pytest.importorskip("kafka").KafkaProducer
    cluster = pytest.importorskip("kafka.cluster").ClusterMetadata()
    draw_cluster(cluster, count, share_with_leader, random)
    keys = draw_any_keys(random)

    def ask(partitioner):
        # A real KafkaProducer would connect at once, so its method is given only what it reads.
        producer = SimpleNamespace(config={"partitioner": partitioner}, _metadata=cluster)
        partition = producer_class._partition
        return choices(lambda key: partition(producer, "topic", None, "key", 0, key, b""), keys)

    assert ask(KafkaPythonPartitioner()) == ask(producer_class.DEFAULT_CONFIG["partitioner"])


def test_kafka_python_takes_a_partitioner_that_was_unpickled_in_a_new_process():
    pytest.importorskip("kafka")
    answer = run_python(f"""
        import pickle
        from kafka.partitioner import Partitioner
        print(isinstance(pickle.loads({pickle.dumps(KafkaPythonPartitioner())!r}), Partitioner))
    """)
    assert answer == "True"


def test_kafka_python_2_calls_a_partitioner_as_aiokafka_does(random):
    pytest.importorskip("kafka")
    default = pytest.importorskip("aiokafka.partitioner").DefaultPartitioner()
    keys, ours = draw_any_keys(random), KafkaPythonPartitioner()
    partitions = [3, 5, 8, 13, 21], [8, 5]
    expected = choices(lambda key: default(key, *partitions), keys)
    assert choices(lambda key: ours(key, *partitions), keys) == expected


def test_an_unknown_topic_is_refused_as_by_the_default():
    cluster = pytest.importorskip("kafka.cluster").ClusterMetadata()
    default = pytest.importorskip("kafka.partitioner").DefaultPartitioner()
    for partitioner in (default, KafkaPythonPartitioner()):
        with pytest.raises(ValueError, match="nowhere"):
            partitioner.partition("nowhere", "key", b"key", None, None, cluster)


@pytest.fixture
def librdkafka():
    """The C library inside confluent-kafka, which offers its partitioners to C alone."""
    return ctypes.CDLL(pytest.importorskip("confluent_kafka.cimpl").__file__)


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize(
    ("layout", "setting", "hashes_empty_key"),
    [
        ("crc32", "consistent_random", False),
        ("crc32", "consistent", True),
        ("kafka", "murmur2_random", True),
        ("kafka", "murmur2", True),
    ],
)
def test_confluent_kafka(layout, setting, hashes_empty_key, count, librdkafka, random):
    partition = getattr(librdkafka, f"rd_kafka_msg_partitioner_{setting}")
    pointer = ctypes.c_void_p
    partition.argtypes = [
        pointer,
        ctypes.c_char_p,
        ctypes.c_size_t,
        ctypes.c_int32,
        pointer,
        pointer,
    ]
    keys = draw_serialized_keys(random) + [b""] * hashes_empty_key
    expected = [partition(None, key, len(key), count, None, None) for key in keys]
    topic = SlotMap(list(map(str, range(count))), layout=layout)
    assert list(map(topic.slot, keys)) == expected
    assert list(topic.assign(keys)) == list(map(str, expected))
    assert list(topic.assign_slots(keys)) == expected


def test_confluent_kafkas_default_is_consistent_random(librdkafka):
    librdkafka.rd_kafka_topic_conf_new.restype = ctypes.c_void_p
    defaults = ctypes.c_void_p(librdkafka.rd_kafka_topic_conf_new())
    value, room = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
    librdkafka.rd_kafka_topic_conf_get(defaults, b"partitioner", value, ctypes.byref(room))
    librdkafka.rd_kafka_topic_conf_destroy(defaults)
    assert value.value == b"consistent_random"
