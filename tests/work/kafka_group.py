"""A consumer group run by kafka-python's sticky assignor, with no broker."""

from types import SimpleNamespace

from kafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor


def sticky_call(topics, partitions, workers, previous):
    """Return the assignor's `assign` and its arguments, for workers that hold `previous`.

    Each topic has this many partitions, and they are numbered straight through all the topics.
    """
    names = [f"topic-{number}" for number in range(topics)]
    cluster = SimpleNamespace(
        topics=lambda: set(names), partitions_for_topic=lambda topic: set(range(partitions))
    )
    members = []
    for name in workers:
        worker = StickyPartitionAssignor()
        if name in previous:
            held = [
                SimpleNamespace(topic=names[key // partitions], partition=key % partitions)
                for key in previous[name]
            ]
            worker.on_assignment(SimpleNamespace(partitions=held.copy), 1)
        members.append(SimpleNamespace(member_id=name, metadata=worker.metadata(names)))
    return StickyPartitionAssignor().assign, (cluster, members)


def sticky_plan(partitions, workers, previous):
    assign, arguments = sticky_call(1, partitions, workers, previous)
    return {
        name: [held.partition for held in assignment.partitions()]
        for name, assignment in assign(*arguments).items()
    }
