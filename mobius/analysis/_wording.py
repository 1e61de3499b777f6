"""Words the parts of a summary that several results share."""

from __future__ import annotations

from mobius._rings.layouts import Layout


def basis(samples: int | None, counted: int | None = None, nulls: int | None = None) -> str:
    """Say where the figures come from: the caller's keys, a sample or neither."""
    if counted is not None:
        return f"over {counted:,} of your keys" + (f", leaving out {nulls:,} null" if nulls else "")
    return "exact" if samples is None else f"sampled over {samples:,} keys"


def with_noise(peak: float, noise: float | None) -> str:
    return f"{peak:.3f}" if noise is None else f"{peak:.3f} +/- {noise:.3f}"


def with_replicas(replicas: int) -> str:
    return f" with {replicas} replicas" if replicas > 1 else ""


def unhashed_keys(*layouts: Layout) -> list[str]:
    """Return a line for a result without keys, if a key picks its slot with no hash."""
    if any(rules.takes_only_integers and rules.has_slot_table for rules in layouts):
        return ["This is for integers that fill the slots evenly. Pass yours as keys."]
    return []
