"""The fewest moves that any level plan needs, by networkx's min-cost flow."""

import math
from collections import Counter
from fractions import Fraction

import networkx

from .cases import shares_of


class Network:
    """Each key is a unit of flow, which ends at "sink"."""

    def __init__(self, keys):
        self.graph, self.demand = networkx.DiGraph(), Counter(sink=keys)

    def add_share(self, start, end, share):
        """An edge that carries this share, rounded down or up."""
        least = math.floor(share)
        self.graph.add_edge(start, end, capacity=math.ceil(share) - least, weight=0)
        self.demand.update({start: least, end: -least})

    def least_cost(self):
        networkx.set_node_attributes(self.graph, self.demand, "demand")
        return networkx.min_cost_flow_cost(self.graph)


def fewest_moves_by_label(ring, members, labels, previous):
    """`labels` is a dict by key. A new key counts as a move."""
    network = Network(len(labels))
    for name, share in shares_of(ring, members, len(labels)).items():
        network.add_share(name, "sink", share)
    for label, count in Counter(labels.values()).items():
        network.demand["label", label] -= count
        for name, share in shares_of(ring, members, count).items():
            held = sum(labels.get(key) == label for key in previous.get(name, ()))
            cell, moved = ("cell", label, name), ("moved", label, name)
            network.graph.add_edge(("label", label), cell, capacity=held, weight=0)
            network.graph.add_edge(("label", label), moved, weight=1)
            network.graph.add_edge(moved, cell, weight=0)
            network.add_share(cell, name, share)
    return network.least_cost()


def fewest_new_leaders(plan, replicas, previous):
    network = Network(sum(map(len, plan.values())) // replicas)
    for name, keys in plan.items():
        network.add_share(name, "sink", Fraction(len(keys), replicas))
        led = set(previous.get(name, ()))
        for key in keys:
            network.demand["key", key] = -1
            network.graph.add_edge(("key", key), name, weight=int(key not in led))
    return network.least_cost()
