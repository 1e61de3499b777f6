"""Partitioners for aiokafka and kafka-python that choose the same partitions as their defaults.

Pass `partitioner=aiokafka_partitioner` to AIOKafkaProducer, or
`partitioner=KafkaPythonPartitioner()` to KafkaProducer.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Self

from mobius import SlotMap

__all__ = ["KafkaPythonPartitioner", "aiokafka_partitioner"]


def aiokafka_partitioner(
    key: bytes | None, all_partitions: Sequence[int], available: Sequence[int]
) -> int:
    """Return the partition for a serialized key.

    A null key goes to a random partition that has a leader, or to any if none has.
    """
    if key is None:
        return random.choice(available or all_partitions)
    return all_partitions[_slot_function(len(all_partitions))(key)]


class KafkaPythonPartitioner:
    """A partitioner for kafka-python 2 and 3. It treats null keys as the default one does."""

    # kafka-python 2 calls a partitioner as aiokafka does.
    __call__ = staticmethod(aiokafka_partitioner)

    # Unpickling calls this, and not __init__.
    def __new__(cls, *args: object, **kwargs: object) -> Self:
        # kafka-python 3 wants an instance of its abstract class. Inheriting from that would make
        # users of aiokafka install kafka-python too.
        from kafka import partitioner  # type: ignore[import-untyped]

        if hasattr(partitioner, "Partitioner"):
            partitioner.Partitioner.register(KafkaPythonPartitioner)
        return super().__new__(cls)

    def partition(
        self,
        topic: str,
        key: object,
        serialized_key: bytes | None,
        value: object,
        serialized_value: bytes | None,
        cluster: Any,
    ) -> int:
        """Return a record's partition. Raise ValueError if the cluster has no such topic."""
        partitions = cluster.partitions_for_topic(topic)
        if not partitions:
            raise ValueError(f"the cluster's metadata has no partitions for the topic {topic!r}")
        # Listing the partitions that have a leader is slow, and only a null key needs them.
        available = cluster.available_partitions_for_topic(topic) if serialized_key is None else ()
        return aiokafka_partitioner(serialized_key, sorted(partitions), list(available))


@lru_cache(maxsize=256)
def _slot_function(partition_count: int) -> Callable[[bytes], int]:
    return SlotMap(["partition"] * partition_count, layout="kafka").slot
