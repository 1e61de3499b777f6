"""Drives the real thing beside the model, and checks the contract after every change."""

import pickle
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from support import FOLLOW_LIST, FOREIGN_RING_LAYOUTS, KEYS, names

from mobius import Balancer, EmptyRingError, Jump, Member, Rendezvous, Ring, SlotRing

pytest.importorskip("xxhash")
pytest.importorskip("mmh3")
import model

SEEDS = st.sampled_from([0, 1, 2**64 - 1])
TAGS = st.sampled_from([None, None, "{}", "::"])
MULTIPLIERS = st.sampled_from([1, 2, 7, 20])
UNEVEN = [1, 1, 2, 0, 1e-9, 0.5, 1.25, 3, 150]
WHOLE = [1, 1, 1, 2, 0, 5]
# For each machine: the class, its options, and the weights that it takes.
MACHINES = {
    "xxh3": (Ring, {"weight_multiplier": MULTIPLIERS, "seed": SEEDS, "hash_tag": TAGS}, UNEVEN),
    "probes": (
        Ring,
        {"weight_multiplier": MULTIPLIERS, "seed": SEEDS, "probes": st.sampled_from([2, 8, 9, 64])},
        UNEVEN,
    ),
    **{layout: (Ring, {"layout": st.just(layout)}, WHOLE) for layout in FOREIGN_RING_LAYOUTS},
    "rendezvous": (Rendezvous, {"seed": SEEDS}, [*UNEVEN, 1.00002, 2**20]),
    "slot-ring": (
        SlotRing,
        {"slots": st.sampled_from([256, 512, 2**13]), "seed": SEEDS, "hash_tag": TAGS},
        [*UNEVEN, 1, 1, 2**-10, 1.00002, 2**20],
    ),
    "django-redis": (Ring, {"layout": st.just("django-redis")}, [1]),
    "pymemcache": (Rendezvous, {"layout": st.just("pymemcache")}, [1]),
}
MACHINES["twemproxy"][1]["hash_tag"] = TAGS
MACHINES["go-mobius"][1]["weight_multiplier"] = st.sampled_from([1, 60])
MACHINES["uhashring"][1]["weight_multiplier"] = MULTIPLIERS
MACHINES["uhashring-ketama"][1]["weight_multiplier"] = MULTIPLIERS
MACHINES["hashring"][1]["weight_multiplier"] = MULTIPLIERS
MACHINES["tooz"][1]["weight_multiplier"] = MULTIPLIERS
MOVE_BYSTANDERS = {*model.KETAMA, "uhashring-ketama", "hashring"}
NATIVE = {"xxh3", "probes", "rendezvous", "slot-ring"}
# A new fleet of lighter members is refused. The rings here choose a multiplier, and so never are.
LEAST_WEIGHT = {"rendezvous": 2**-10, "slot-ring": 2**-10}

NAMES = st.sampled_from([*names(9), "", "é", "a", "a:11211", "a:80", "unix:/a:1", "cache-69"])
PLACEMENT_KEYS = st.sampled_from([None, None, None, "shared", b"shared", b"", "cache-1"])
ZONES = st.sampled_from([None, "east", "west", "", "cache-1"])
ANY_KEY = st.text("ab{}:é", max_size=5) | st.binary(max_size=3) | st.integers()
SAMPLE = KEYS[:200]


class Machine(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.kind = kind
        self.cls, self.option_choices, self.weights = MACHINES[kind]
        self.copies = []
        self.absent = {}
        self.least_weight = LEAST_WEIGHT.get(kind, 0)
        self.leases = Counter()

    def draw_member(self, data, name):
        weight = data.draw(st.sampled_from(self.weights))
        return Member(name, data.draw(PLACEMENT_KEYS), weight, data.draw(ZONES))

    def are_too_light(self, members):
        weights = [member.weight for member in members if member.weight]
        return len(weights) > 1 and max(weights) < self.least_weight

    def is_borrowed(self, name, members):
        return self.kind in NATIVE and any(
            member.name != name and self.model.label(member) == name.encode() for member in members
        )

    def keyed(self, member, others):
        """Give the member the placement key that it gets beside these, which are by name."""
        name = member.name
        if member.key is not None or not self.is_borrowed(name, others.values()):
            return member
        known = self.members.get(name) or self.absent.get(name)
        labels = set(map(self.model.label, others.values()))
        free = next(key for n in count(2) if (key := f"{name}#{n}").encode() not in labels)
        return Member(name, known.key if known else free, member.weight, member.zone)

    def described(self):
        """Return the members as the ring lists them: one that shares its name as a key says so."""
        members = self.members.values()
        given = [member for member in members if member.key is not None]
        return {
            m.name: Member(m.name, m.name, m.weight, m.zone)
            if m.key is None and self.is_borrowed(m.name, given)
            else m
            for m in members
        }

    def expect(self, members, changed=None):
        """Record a change. With `changed`, keys may move only to or from those members."""
        self.members = {member.name: member for member in members}
        self.absent = {name: m for name, m in self.absent.items() if name not in self.members}
        self.model = model.of(self.ring, self.members.values())
        before, self.owners = self.owners, self.ring.get_many(SAMPLE)
        if changed is not None and self.kind not in MOVE_BYSTANDERS:
            for old, new in zip(before, self.owners, strict=True):
                assert old == new or old in changed or new in changed

    @initialize(
        data=st.data(), size=st.sampled_from([0, 2, 9, 70]), zones=st.sampled_from([0, 3, 66])
    )
    def build(self, data, size, zones):
        self.options = data.draw(st.fixed_dictionaries(self.option_choices))
        if self.kind in (*model.KETAMA, "nginx", "django-redis"):
            size = min(size, 25)  # these have many vnodes, and the model is slow
        members = [
            Member(name, zone=str(number % zones) if zones else None)
            for number, name in enumerate(names(size))
        ]
        self.ring, self.owners = self.cls(members, **self.options), None
        self.balancer = Balancer(self.ring, 1.1)
        self.expect(members)

    @rule(data=st.data(), name=NAMES)
    def add(self, data, name):
        member = self.draw_member(data, name)
        is_new = name not in self.members
        add = partial(self.ring.add, name, member.key, member.weight, zone=member.zone)
        if is_new and member.weight and self.are_too_light([*self.members.values(), member]):
            with pytest.raises(ValueError, match="every weight is under"):
                add()
            return
        assert add() is is_new
        if is_new and member.key is None and name in self.absent:
            known = self.absent[name]
            zone = known.zone if member.zone is None else member.zone
            member = Member(name, known.key, member.weight, zone)
        others = self.members | self.absent
        self.expect(
            [*self.members.values(), *[self.keyed(member, others)] * is_new], [name] * is_new
        )

    @rule(name=NAMES)
    def remove(self, name):
        assert self.ring.remove(name) is (name in self.members)
        self.absent.pop(name, None)
        self.expect([member for member in self.members.values() if member.name != name], [name])

    @precondition(lambda self: self.members)
    @rule(data=st.data())
    def set_weight(self, data):
        old = data.draw(st.sampled_from(list(self.members.values())))
        new = Member(old.name, old.key, data.draw(st.sampled_from(self.weights)), old.zone)
        self.ring.set_weight(new.name, new.weight)
        self.expect({**self.members, new.name: new}.values(), [new.name])

    @precondition(lambda self: self.members)
    @rule(data=st.data(), name=NAMES)
    def replace(self, data, name):
        old = data.draw(st.sampled_from(list(self.members.values())))
        if name == old.name:
            return
        if name in self.members:
            with pytest.raises(ValueError, match="already"):
                self.ring.replace(old.name, name)
            return
        self.ring.replace(old.name, name)
        new = Member(name, self.ring.members[name].key, old.weight, old.zone)
        assert self.model.label(new) == self.model.label(old)
        self.expect({**self.members, old.name: new}.values(), [old.name, name])

    @rule(
        data=st.data(),
        kept=st.sampled_from(
            [slice(None), slice(None, None, -1), slice(1, None), slice(0, None, 3)]
        ),
        given=st.lists(NAMES, max_size=3, unique=True),
    )
    def set_members(self, data, kept, given):
        listed = {name: name for name in list(self.members)[kept]}
        listed |= {name: self.draw_member(data, name) for name in given}
        listed |= {name: name for name in list(self.absent)[kept] if name not in listed}
        as_given = [Member(entry) if entry == name else entry for name, entry in listed.items()]
        if not listed.keys() & self.members.keys() and (
            self.are_too_light(as_given)
            or any(m.key is None and self.is_borrowed(m.name, as_given) for m in as_given)
        ):
            with pytest.raises(ValueError, match=r"every weight is under|placed by its name"):
                self.ring.set_members(listed.values())
            return
        before = self.model.identity()
        changed = self.ring.set_members(listed.values())

        is_whole = listed and len(given) == len(listed)
        self.absent = {} if is_whole else self.absent
        known = {} if is_whole else self.absent | self.members
        after = known | {name: listed[name] for name in given}
        self.absent |= {
            name: member
            for name, member in known.items()
            if member != Member(name) or self.is_borrowed(name, after.values())
        }
        wanted = [self.keyed(after[name], after) for name in listed]
        # Another spelling of the same member keeps what is there.
        self.expect(self.members[m.name] if self.model.fields(m) in before else m for m in wanted)
        assert changed is (self.model.identity() != before)

    @rule(name=NAMES)
    def fail(self, name):
        with pytest.raises(ValueError, match="weight"):
            self.ring.set_members([*self.members.keys() - {name}, Member(name, weight=1e300)])

    @rule(how=st.sampled_from(["copy", "json", "pickle"]), go_on_with_it=st.booleans())
    def duplicate(self, how, go_on_with_it):
        if how == "copy":
            twin = self.ring.copy()
        elif how == "json":
            twin = self.cls.from_json(self.ring.to_json())
        else:
            twin = pickle.loads(pickle.dumps(self.ring))
        if go_on_with_it:
            self.ring, twin = twin, self.ring
            if how != "copy":
                self.absent = {}
                self.least_weight = LEAST_WEIGHT.get(self.kind, 0)
                if self.are_too_light(self.members.values()):
                    self.least_weight = 0
            self.balancer, self.leases = Balancer(self.ring, 1.1), Counter()
        self.copies = [*self.copies[-2:], (twin, self.described(), self.owners)]

    @rule(key=ANY_KEY, exclude=st.lists(NAMES, max_size=12), n=st.integers(0, 10))
    def look_up(self, key, exclude, n):
        order = self.model.ordered(key, exclude)
        owner = order[0] if order else None
        assert self.ring.get(key, exclude=exclude) == owner
        assert self.ring.get_many([key], exclude=exclude) == [owner]
        assert self.ring.ordered(key, exclude=exclude) == order
        assert self.ring.ordered(key, n, exclude=exclude) == order[:n]
        assert self.ring.replicas(key, n, exclude=exclude) == self.model.replicas(key, n, exclude)

    @rule(key=ANY_KEY, times=st.integers(1, 4), released=st.integers(0, 2))
    def lease(self, key, times, released):
        for name in list(self.leases)[:released]:
            self.balancer.release(name)
            self.leases -= {name: 1}
        if not self.model.vnodes:
            with pytest.raises(EmptyRingError):
                self.balancer.acquire(key)
            return
        for _ in range(times):
            total = 1 + sum(self.leases[name] for name in self.model.vnodes)
            name = self.model.with_room(key, self.leases, total, Fraction("1.1"))
            assert self.balancer.acquire(key) == name
            self.leases[name] += 1

    @invariant()
    def has_the_members(self):
        assert list(self.ring.members.items()) == list(self.described().items())
        assert list(self.ring) == (list if self.kind in FOLLOW_LIST else sorted)(self.members)
        assert len(self.ring) == len(self.members)
        assert self.balancer.loads == dict.fromkeys(self.members, 0) | self.leases

    @invariant()
    def agrees_with_the_model(self):
        if self.cls is Ring:
            assert self.ring.points() == self.model.points()
        for key in SAMPLE[len(self.members) :: 100]:
            order, replicas = self.model.ordered(key), self.model.replicas(key, None)
            for n in (*range(1, 10), 10**6):
                assert self.ring.ordered(key, n) == order[:n]
                assert self.ring.replicas(key, n) == replicas[:n]

    @invariant()
    def has_no_history(self):
        fresh = self.cls.from_json(self.ring.to_json())
        assert fresh == self.ring
        assert fresh.get_many(SAMPLE) == self.owners
        assert fresh.shares() == pytest.approx(self.ring.shares())
        if self.cls is SlotRing and self.model.vnodes:
            assert fresh.slot_owners() == self.ring.slot_owners()

    @invariant()
    def every_way_of_asking_agrees(self):
        assert list(map(self.ring.get, SAMPLE)) == self.owners
        if self.model.vnodes:
            assert [self.ring.ordered(key, 2)[0] for key in SAMPLE] == self.owners
            assert list(self.ring.assign(SAMPLE)) == self.owners

    @invariant()
    def copies_stay_as_they_were(self):
        for twin, members, owners in self.copies:
            assert twin.members == members
            assert twin.get_many(SAMPLE) == owners


@pytest.mark.parametrize("kind", MACHINES)
def test_contract(kind):
    examples = (
        settings().max_examples
        * (6 if kind in ("xxh3", "slot-ring") else 2 if kind in NATIVE else 1)
        // 4
    )
    run_state_machine_as_test(
        lambda: Machine(kind), settings=settings(max_examples=examples, stateful_step_count=25)
    )


class JumpMachine(RuleBasedStateMachine):
    @initialize(seed=SEEDS, size=st.sampled_from([0, 2, 70]))
    def build(self, seed, size):
        self.names = names(size)
        self.jump = Jump(self.names, seed=seed)

    @rule(name=NAMES)
    def add(self, name):
        is_new = name not in self.names
        assert self.jump.add(name) is is_new
        self.names += [name] * is_new

    @precondition(lambda self: self.names)
    @rule()
    def remove_last(self):
        assert self.jump.remove(self.names.pop())

    @precondition(lambda self: self.names)
    @rule(place=st.integers(0), name=NAMES)
    def replace(self, place, name):
        if name not in self.names:
            self.jump.replace(self.names[place % len(self.names)], name)
            self.names[place % len(self.names)] = name

    @rule(kept=st.sampled_from([0, 1, 20, 1000]), added=st.lists(NAMES, max_size=3))
    def set_members(self, kept, added):
        wanted = self.names[:kept] + [n for n in dict.fromkeys(added) if n not in self.names]
        if kept < min(len(wanted), len(self.names)):
            with pytest.raises(ValueError, match="use replace"):
                self.jump.set_members(wanted)
        else:
            assert self.jump.set_members(wanted) is (wanted != self.names)
            self.names = wanted

    @rule()
    def go_on_with_a_copy(self):
        self.original, self.jump = self.jump, self.jump.copy()

    @invariant()
    def agrees_with_the_model(self):
        expected = list(map(model.of(self.jump, map(Member, self.names)).get, SAMPLE[:70]))
        assert list(self.jump.members) == self.names
        assert list(map(self.jump.get, SAMPLE[:70])) == self.jump.get_many(SAMPLE[:70]) == expected


def test_jump():
    run_state_machine_as_test(JumpMachine, settings=settings(stateful_step_count=15))
