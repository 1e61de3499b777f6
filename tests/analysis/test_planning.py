"""`sweep` and `recommend`."""

import random
import statistics
import sys

import pytest
from support import names

import mobius
from mobius import Ring, SlotRing
from mobius.analysis import balance, diff, recommend, sweep


def test_sweep_sums_up_real_rings():
    members = {"b": 1, "a": 2.5, "c": 1}
    rings = [Ring(members, weight_multiplier=10, probes=3, seed=seed) for seed in range(20)]
    peaks = sorted(balance(ring).peak for ring in rings)
    (row,) = sweep(members, [10], [3], 20)
    assert (row.multiplier, row.probes, row.vnodes) == (10, 3, len(rings[0].points()))
    assert row.bytes == sys.getsizeof(rings[0])
    assert row.peak == pytest.approx(statistics.mean(peaks))
    assert (row.peak_5, row.peak_95) == pytest.approx((peaks[0], peaks[18]))
    cvs = sorted(balance(ring).cv for ring in rings)
    assert (row.cv_5, row.cv_95) == pytest.approx((cvs[0], cvs[18]))
    assert row.trough == pytest.approx(statistics.mean(balance(ring).trough for ring in rings))


def test_sweep_agrees_with_lamping_and_veach():
    """Figure 2 of arXiv 1406.2294."""
    published = [0.998, 0.315, 0.0997, 0.0316]
    result = sweep(300, trials=10)
    assert result["cv"] == pytest.approx(published, rel=0.05)
    assert result["expected_cv"] == pytest.approx(published, rel=0.01)


def test_theory_predicts_weights_and_probes():
    members = dict(zip(names(60), [1, 4, 0.25] * 20, strict=True))
    result = sweep(members, (2, 20), (1, 2, 16), 40)
    assert result["cv"] == pytest.approx(result["expected_cv"], rel=0.08)


def kept_fraction(weights, options, peak, fleets=500, scheme=Ring):
    draw = random.Random(len(weights))
    rings = (
        scheme({f"10.{draw.getrandbits(48)}:6379": weight for weight in weights}, **options)
        for _ in range(fleets)
    )
    return sum(balance(ring).peak <= peak for ring in rings) / fleets


@pytest.mark.parametrize(
    ("weights", "peak", "probes"),
    [
        ([1, 1], 1.05, None),
        ([1] * 10, 1.2, None),
        ([1, 2, 0.35], 1.2, None),
        ([1] * 10, 1.2, 2),
        ([1] * 20, 1.1, 21),
        ([1, 3], 1.05, 64),
    ],
)
def test_the_promise_holds_for_other_names_at_both_sizes(weights, peak, probes):
    members = dict(zip(names(len(weights)), weights, strict=True))
    options = recommend(members, peak, grow_to=3 * len(weights), probes=probes).options
    assert kept_fraction(weights, options, peak) >= 0.95
    assert kept_fraction(weights * 3, options, peak) >= 0.95


def test_much_cheaper_settings_would_break_the_promise():
    chosen = recommend(20, 1.2)
    assert chosen.probes == 1
    cheaper = {"weight_multiplier": chosen.weight_multiplier * 7 // 10}
    assert kept_fraction([1] * 20, cheaper, 1.2) < 0.92


def test_a_large_fleet_gets_probes_in_place_of_a_huge_table():
    chosen = recommend(100, grow_to=2000)
    ring = Ring(names(2000), **chosen.options)
    assert chosen.probes > 1
    assert chosen.vnodes == len(ring.points()) <= 2**20
    assert balance(ring).peak <= 1.05


def test_the_advised_bytes_are_those_of_a_real_ring():
    advice = recommend(10, probes=1)
    real = sys.getsizeof(Ring(names(10), **advice.options))
    assert advice.bytes == pytest.approx(real, rel=0.01)


def test_the_class_that_is_advised_keeps_a_peak_that_a_ring_cannot():
    peak = 1.001
    with pytest.raises(ValueError, match="out of reach") as caught:
        recommend(40, peak, probes=1)
    advised = str(caught.value).rpartition("or use ")[2]
    ring = eval(advised, vars(mobius) | {"members": names(40)})
    assert balance(ring).peak < peak


def test_the_warning_is_true():
    chosen = recommend(20)
    assert "changing them later moves most keys" in str(chosen)
    assert diff(Ring(names(20)), Ring(names(20), **chosen.options)).moved > 0.8
    for doubled in ({"weight_multiplier": 200}, {"probes": 2}):
        moved = diff(Ring(names(20)), Ring(names(20), **doubled), samples=10_000).moved
        assert moved == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: recommend(100, 1.0001), "out of reach"),
        (lambda: recommend(10**6, 1.05, probes=1), "out of reach"),
        (lambda: recommend({"a": 1e-300, "b": 1}), "out of reach"),
        (lambda: recommend(dict.fromkeys(names(70), 2**20)), r"SlotRing\(members, slots=\d+"),
        (lambda: recommend(["a", "a"]), "given twice"),
        (lambda: recommend(3, 1), "above 1"),
        (lambda: recommend(3, float("nan")), "above 1"),
        (lambda: recommend(3, grow_to=2), "at least the 3"),
        (lambda: recommend(10**12), r"2\^26"),
        (lambda: recommend({"a": 0}), "weight above 0"),
        (lambda: recommend(3, probes=65), "probes"),
        (lambda: sweep(100, [1, 10**6]), r"2\^26"),
        (lambda: sweep(10**12), r"2\^26"),
        (lambda: sweep(3, [0]), "multipliers"),
        (lambda: sweep(3, probes=[]), "at least one"),
        (lambda: sweep(3, trials=0), "trials"),
    ],
)
def test_what_cannot_be_done_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "plan", [lambda ring: sweep(ring, 1, 1, 1), lambda ring: recommend(ring, probes=1)]
)
def test_plans_say_that_they_are_for_the_native_layout(plan):
    foreign = plan(Ring(names(3), layout="nginx"))
    assert "native layout, xxh3, not for the nginx layout" in str(foreign)
    assert foreign.figures()["layout"] == "xxh3"
    assert "layout" not in str(plan(Ring(names(3))))


@pytest.mark.parametrize(
    ("weights", "peak"), [([1] * 3, 1.05), ([1] * 10, 1.1), ([1] * 40, 1.4), ([1, 2, 0.35], 1.1)]
)
def test_the_fewest_slots_keep_the_promise(weights, peak):
    members = SlotRing(dict(zip(names(len(weights)), weights, strict=True)), slots=256)
    slots = recommend(members, peak, grow_to=2 * len(weights), probes=1).slots
    for fleet in (weights, weights * 2):
        assert kept_fraction(fleet, {"slots": slots}, peak, 300, SlotRing) >= 0.95
    assert kept_fraction(weights * 2, {"slots": slots // 4}, peak, 100, SlotRing) < 0.9


def test_no_slots_are_advised_where_a_slot_ring_falls_short():
    advice = recommend(3, 1.0003, probes=64)
    assert advice.slots is None
    assert "SlotRing" not in str(advice)
