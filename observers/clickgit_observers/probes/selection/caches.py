"""The project's caches: which entries each step makes, and which it is served.

An entry is no write, since a test that runs without it makes it again. It is a *fill*, which
matters only if the two come to different values.
"""

from __future__ import annotations

from collections.abc import Callable
from gc import get_referents
from typing import Any

from .holding import Holding
from .identity import identity
from .record import Left, Root
from .walker import TooLarge, Walker

_MOST_IN_A_KEY = 500
_FEW = 32  # in a cache this small, a hit may have been on any entry
_CLEARED = b"cleared"

Entries = dict[int, tuple[Any, Any]]


class Cache:
    """Of an `lru_cache`, or of the attributes of an object that works each out once."""

    def __init__(self, walker: Walker, root: Root, take: Callable[[Holding, Left], None]) -> None:
        """`take` walks a holding, and notes how it differs from before."""
        self._walker, self.root, self._take = walker, root, take
        self.is_forgetful = False  # it is an object whose attributes tests have it drop
        self._counts = 0, 0, 0
        self._entries: dict[int, tuple[Any, Holding]] = {}  # the least recently used first
        self._last_used: set[int] = set()

    def update(self, cache: Any, left: Left) -> list[bytes]:
        """Returns the entries that have been used since the last call, if that can be told."""
        if type(cache) is dict:
            # A set among the attributes is the object's note of which it has.
            self.is_forgetful |= not self._entries.keys() <= set(map(hash, cache))
            self._replace(
                {hash(n): (n, it) for n, it in cache.items() if type(it) is not set}, left
            )
            return []
        hits, misses, most, size = cache.cache_info()
        before, self._counts = self._counts, (hits, misses, size)
        if before == self._counts or (most is None and before[1:] == self._counts[1:]):
            return []
        entries = _entries(cache, most, size)
        if (most is None or size < most) and not self._entries.keys() <= entries.keys():
            left.writes[self.root, b""] = _CLEARED
        used = self._used(list(entries), hits - before[0]) if most else []
        self._replace(entries, left)
        holdings = [self._entries[key][1] for key in used]
        shared = (
            other.entry for it in holdings for other in it.borrowed if other.root == self.root
        )
        return [b"", *(it.entry for it in holdings), *shared] if most else []

    def _used(self, keys: list[int], hits: int) -> list[int]:
        """A hit moves its entry to the end, so the entries that are out of order have been used."""
        old = iter(self._entries)
        in_order = next((at for at, key in enumerate(keys) if key not in old), len(keys))
        # Those that were last already would not have moved.
        perhaps = (
            keys[:in_order]
            if len(keys) <= _FEW
            else filter(self._last_used.__contains__, keys[:in_order])
        )
        used = [*(perhaps if hits else ()), *keys[in_order:]]
        self._last_used = set(keys[in_order:] or used)
        return used

    def _replace(self, entries: Entries, left: Left) -> None:
        before, self._entries = self._entries, {}
        for key in before.keys() - entries.keys():
            self._walker.release(before[key][1])
        for key, (arguments, result) in entries.items():
            known = self._entries[key] = before.get(key) or (
                arguments,
                self._fill(arguments, result, left),
            )
            if known[1].value is not result:
                known[1].value = result
                self._take(known[1], left)

    def _fill(self, arguments: Any, result: Any, left: Left) -> Holding:
        asked, holding = (
            Holding(self.root, arguments),
            Holding(self.root, result, is_passing=True),
        )
        try:
            self._walker.walk(asked, _MOST_IN_A_KEY, watches=False)
            holding.entry, made = asked.digest, Left({}, left.fills)
            self._take(holding, made)
            left.fills.update(made.writes)
        except TooLarge:
            left.fills[self.root, b""] = None
        return holding


def _entries(cache: Any, most: int | None, size: int) -> Entries:
    """Only the garbage collector is told what an `lru_cache` holds."""
    parts = get_referents(cache)
    last = enumerate(parts[-8:], len(parts[:-8]))
    at = max(n for n, it in last if type(it) is dict and it is not vars(cache))
    if most is None or not size:
        pairs = list(parts[at].items())
    else:
        step = (at - 1) // size
        pairs = list(zip(parts[1:at:step], parts[2:at:step], strict=True))
    return {identity(pair[0]): pair for pair in pairs}
