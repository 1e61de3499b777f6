"""Hashers for pymemcache's HashClient, and so for Django's PyMemcacheCache.

Pass `hasher=Hasher` to keep every key where pymemcache puts it, or `hasher=hasher(layout=...)` to
share a fleet with libmemcached, twemproxy or another system.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, partial, wraps
from threading import RLock
from typing import Any, Literal, NamedTuple, NoReturn, ParamSpec, SupportsFloat, TypeAlias, TypeVar

from mobius import Member, Rendezvous, Ring, SlotRing
from mobius.typing import Key, OrderedScheme, RingLayout

__all__ = ["Hasher", "hasher"]

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")
_Layout: TypeAlias = RingLayout | Literal["pymemcache"]
# To a type checker, dict[str, ...] is not a Mapping[str | tuple, ...], so all three are listed.
_ByServer: TypeAlias = (
    Mapping[str, _Value] | Mapping[tuple[str, int], _Value] | Mapping[str | tuple[str, int], _Value]
)

# What each original appends to the path of a Unix socket before it hashes it.
_SOCKET_SUFFIXES = {
    "libmemcached-ketama": ":0",
    "libmemcached-ketama-md5": ":0",
    "libmemcached-weighted": ":0",
    "twemproxy": ":",
    "twemproxy-md5": ":",
}
# These place their vnodes in one way while every weight is 1, and in another otherwise.
_SWITCH_ON_WEIGHTS = {"libmemcached-ketama", "libmemcached-ketama-md5"}

# Held while any hasher changes, and never by a lookup in a ring that is built. It is re-entrant
# because a signal handler may use the hasher that it interrupted. A fork waits for it, so that the
# child inherits no half-made change.
_changing = RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_changing.acquire,
        after_in_parent=_changing.release,
        after_in_child=_changing.release,
    )


def _locked(method: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Hold `_changing` during a call, and release it even if a signal handler raises.

    A `with` block would not do: CPython 3.14 can run a handler between taking the lock and
    entering the block, and then never releases it.
    """

    @wraps(method)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Value:
        try:
            _changing.acquire()
            return method(*args, **kwargs)
        finally:
            try:  # noqa: SIM105 (a handler could run inside `suppress`, before the release)
                _changing.release()
            except RuntimeError:
                pass  # A handler raised while we were still waiting for the lock.

    return call


class _Recipe(NamedTuple):
    """The arguments of `hasher`. They are a cache key, so they are frozensets, which hash once."""

    layout: _Layout = "pymemcache"
    options: frozenset[tuple[str, Any]] = frozenset()
    weights: frozenset[tuple[str, float]] = frozenset()
    placement_keys: frozenset[tuple[str, str | bytes | None]] = frozenset()
    has_slots: bool = False


_PYMEMCACHE = _Recipe()


class Hasher:
    """A drop-in for pymemcache's default hasher: each key stays on the same server.

    Threads, signal handlers and forked processes may all use it. For weights or another layout,
    use `hasher`.
    """

    def __init__(self, *, _recipe: _Recipe = _PYMEMCACHE) -> None:
        self._recipe = _recipe
        # A dead server stays listed, since some layouts break ties by the order of listing.
        self._is_up: dict[str, bool] = {}
        # The client adds its servers one by one, so there is no ring until the first lookup.
        self._ring: OrderedScheme | None = None

    @property
    def nodes(self) -> list[str]:
        """The servers that are up, in the order in which they were first added."""
        return [server for server, is_up in self._is_up.copy().items() if is_up]

    def get_node(self, key: Key) -> str | None:
        """Return the key's server, or None if all are down."""
        ring = self._first_ring() if self._ring is None else self._ring
        # Later lookups go straight to the ring's C code, unless that would hide an override.
        if type(self).get_node is _PLAIN_GET_NODE:
            vars(self).setdefault("get_node", ring.get)
        return ring.get(key)

    @_locked
    def add_node(self, node: str) -> None:
        """Add a server, or bring a dead one back with its weight. A repeat is harmless."""
        if not self._is_up.get(node):
            self._mark(node, True)

    @_locked
    def remove_node(self, node: str) -> None:
        """Take a server out. Like pymemcache's own hasher, raise ValueError if it is not in."""
        if not self._is_up.get(node):
            raise ValueError(f"cannot remove {node!r}: it was never added, or is out already")
        self._mark(node, False)

    @_locked
    def __getstate__(self) -> dict[str, Any]:
        """Give a copy its own ring, without the shortcut in `get_node` that leads to this one."""
        state = {**vars(self), "_is_up": self._is_up.copy()}
        if self._ring is not None:
            state["_ring"] = self._ring.copy()
            if state.get("get_node") == self._ring.get:
                del state["get_node"]
        return state

    @_locked
    def _first_ring(self) -> OrderedScheme:
        while self._ring is None:
            is_up = self._is_up.copy()
            ring = _shared_ring(self._recipe, tuple(is_up), tuple(is_up.values())).copy()
            # A signal handler may have built the ring, or changed the servers, meanwhile.
            if self._ring is None and is_up == self._is_up:
                self._ring = ring
        return self._ring

    def _mark(self, server: str, is_up: bool) -> None:
        """Record that a server is up or down. If anything raises, undo that."""
        was_up = self._is_up.get(server)
        try:
            self._is_up[server] = is_up
            self._update_ring()
        except BaseException:
            if was_up is None:
                self._is_up.pop(server, None)
            else:
                self._is_up[server] = was_up
            self._update_ring()
            raise

    def _update_ring(self) -> None:
        # This goes round again only if a signal handler changed the servers meanwhile.
        applied = None
        while self._ring is not None and applied != self._is_up:
            applied = self._is_up.copy()
            self._ring.set_members(_members(self._recipe, applied))


_PLAIN_GET_NODE = Hasher.get_node


class _Factory(partial[Hasher]):
    def add_node(self, node: str) -> NoReturn:
        """HashClient calls this only if it was given the function `hasher` itself."""
        raise TypeError(
            "hasher must be called: pass hasher=hasher(layout=...), "
            "or hasher=Hasher to keep pymemcache's own placement"
        )


def hasher(
    layout: _Layout = "xxh3",
    weights: _ByServer[SupportsFloat] | None = None,
    *,
    scheme: type[Ring] | type[SlotRing] = Ring,
    placement_keys: _ByServer[str | bytes] | None = None,
    weight_multiplier: int = 0,
    seed: int = 0,
    probes: int = 1,
    slots: int = 2**18,
    hash_tag: str | None = None,
) -> Callable[[], Hasher]:
    """Return a hasher, for `HashClient(hasher=...)`, that places keys as a ring does.

    layout: any layout of `Ring`, or "pymemcache".
    weights: by server, spelt in any way that HashClient takes. The others have weight 1.
    scheme: `Ring`, or `SlotRing` for a more even load.
    placement_keys: by server, what to hash in place of its address, such as its name in twemproxy.
    weight_multiplier, seed, probes, slots, hash_tag: where the class and layout take them.

    A bad layout, option or weight raises here. A misspelt server, or a fleet whose weights are all
    too small for `Ring`, raises ValueError at the first lookup, once the servers are known.
    """
    weighted = [Member(name, weight=weight) for name, weight in _entries(weights, "weights")]
    keyed = [Member(name, key) for name, key in _entries(placement_keys, "placement_keys")]
    given = {
        "weight_multiplier": weight_multiplier,
        "seed": seed,
        "probes": probes,
        "slots": slots,
        "hash_tag": hash_tag,
    }
    defaults = hasher.__kwdefaults__ or {}
    options = {name: value for name, value in given.items() if value != defaults[name]}
    _check_options(scheme, layout, options)
    recipe = _Recipe(
        layout,
        frozenset(options.items()),
        frozenset((member.name, member.weight) for member in weighted),
        frozenset((member.name, member.key) for member in keyed),
        scheme is SlotRing,
    )
    # Let the layout check each option and weight. The weights join a ring that is already in use,
    # because a new one would judge them as a whole fleet, and there may be more servers.
    stays = Member("\0")
    _build(recipe, [stays]).set_members([stays, *weighted])
    return _Factory(Hasher, _recipe=recipe)


def _check_options(scheme: object, layout: object, options: dict[str, Any]) -> None:
    if layout in (Ring, SlotRing):
        raise TypeError("the first argument is a layout: pass a class as in scheme=SlotRing")
    if scheme not in (Ring, SlotRing):
        raise TypeError(f"scheme must be the class Ring or SlotRing, not {scheme!r}")
    if scheme is SlotRing and layout != "xxh3":
        raise ValueError(f"a SlotRing has only the layout 'xxh3': for {layout!r}, leave out scheme")
    if layout == "pymemcache" and options:
        raise ValueError(
            f"the layout 'pymemcache' has no {min(options)}: leave it out to keep keys where "
            "pymemcache puts them, or choose another layout, such as 'xxh3'"
        )
    if scheme is Ring and "slots" in options:
        raise ValueError("a Ring has no slots: leave that out, or pass scheme=SlotRing")
    if scheme is SlotRing and (foreign := options.keys() & {"weight_multiplier", "probes"}):
        raise ValueError(f"a SlotRing has no {min(foreign)}, and needs none: leave it out")


def _entries(table: _ByServer[_Value] | None, argument: str) -> list[tuple[str, _Value]]:
    if table is not None and not isinstance(table, Mapping):
        raise TypeError(f"{argument} must be a mapping by server, not {type(table).__name__}")
    return [(_node_name(server), value) for server, value in (table or {}).items()]


def _node_name(server: str | tuple[str, int]) -> str:
    """Return what HashClient passes to `add_node` for a socket's path or a (host, port)."""
    return ":".join(map(str, server)) if isinstance(server, tuple) else server


def _build(recipe: _Recipe, members: list[Member]) -> OrderedScheme:
    options = dict(recipe.options)
    if recipe.has_slots:
        return SlotRing(members, **options)
    if recipe.layout == "pymemcache":
        return Rendezvous(members, layout="pymemcache")
    return Ring(members, layout=recipe.layout, **options)


# Under ASGI, Django makes a client for each request. Their hashers all share one table.
@lru_cache(maxsize=32)
def _shared_ring(
    recipe: _Recipe, servers: tuple[str, ...], are_up: tuple[bool, ...]
) -> OrderedScheme:
    # A new ring judges its weights together, so it is shown the servers that are down too.
    whole_fleet = _members(recipe, dict.fromkeys(servers, True))
    ring = _build(recipe, whole_fleet)
    if not all(are_up):
        ring.set_members(_members(recipe, dict(zip(servers, are_up, strict=True))))
    return ring


def _members(recipe: _Recipe, is_up: dict[str, bool]) -> list[Member]:
    """Return a member for each server that is up."""
    weights = dict.fromkeys(is_up, 1.0) | _match(recipe.weights, is_up, "weights")
    keys = _match(recipe.placement_keys, is_up, "placement_keys")
    if suffix := _SOCKET_SUFFIXES.get(recipe.layout):
        keys = {path: f"{path}{suffix}" for path in is_up if str(path).startswith("/")} | keys
    up = [server for server in is_up if is_up[server]]
    # Once a weight exceeds 1, libmemcached keeps its weighted vnodes, even while every such server
    # is down. Doubling all weights selects those vnodes, which depend only on the weights' ratios.
    stays_weighted = recipe.layout in _SWITCH_ON_WEIGHTS and (
        max(weights.values(), default=0) > 1 >= max(map(weights.__getitem__, up), default=0)
    )
    scale = 2 if stays_weighted else 1
    return [Member(server, keys.get(server), weights[server] * scale) for server in up]


def _match(
    entries: frozenset[tuple[str, _Value]], servers: Mapping[str, bool], argument: str
) -> dict[str, _Value]:
    """Key the entries by the client's own names for its servers, and refuse a misspelt one."""
    matched: dict[str, _Value] = {}
    strangers = []
    for spelling, value in entries:
        server = spelling if spelling in servers else _normalized(spelling)
        if server not in servers:
            strangers.append(spelling)
        elif server in matched:
            raise ValueError(f"{argument} has {server!r} twice: keep one spelling of it")
        else:
            matched[server] = value
    # If every server has its entry, a spare one cannot be a misspelling.
    if strangers and len(matched) < len(servers):
        unmatched = [server for server in servers if server not in matched]
        raise ValueError(
            f"{argument} has {min(strangers)!r}, which is not one of the client's servers. "
            f"Correct it, or give an entry to each server that lacks one: {unmatched}"
        )
    return matched


def _normalized(spelling: str) -> str:
    """Read "host", "[::1]:11211" or "unix:/path" as HashClient does."""
    from pymemcache.client.base import normalize_server_spec  # type: ignore[import-untyped]

    with suppress(ValueError):  # A port that is no number matches no server, and is reported so.
        return _node_name(normalize_server_spec(spelling))
    return spelling
