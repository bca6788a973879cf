"""Mutable objects, watched by the identity of what they refer to. No code of theirs is called."""

from __future__ import annotations

from collections.abc import Callable
from gc import get_referents
from itertools import chain, compress, count, repeat
from operator import is_, is_not
from typing import Any, NamedTuple

from .identity import identity

_BLOCK = 256
_END = object()
_BOUNDARY, _KEY_BOUNDARY = (_END,), {_END: None}  # they show which object each item belongs to


class Change(NamedTuple):
    watched: Any
    holder: Any
    gained: int  # items at its end, if that is all


def _changed_places(before: list[Any], now: list[Any]) -> dict[int, int]:
    """Of the objects whose items these are, each followed by a boundary.

    For each, how many items it has gained at its end; 0 if it has changed in another way.
    """
    if len(before) == len(now) and all(map(is_, before, now)):
        return {}
    ends = [list(compress(count(1), map(is_, it, repeat(_END)))) for it in (before, now)]
    found, old_start, new_start = {}, 0, 0
    for at, (old_end, new_end) in enumerate(zip(*ends, strict=True)):
        old, new = before[old_start : old_end - 1], now[new_start : new_end - 1]
        if any(map(is_not, old, new)):
            found[at] = 0
        elif len(old) != len(new):
            found[at] = max(len(new) - len(old), 0)
        old_start, new_start = old_end, new_end
    return found


class _Block:
    """Comparing many objects in one call is ten times as quick as comparing each."""

    def __init__(self) -> None:
        self.objects: list[Any] = []  # and the boundaries
        self.holders: list[Any] = []
        self._items: list[Any] = []
        # The collector passes over keys that are strings.
        self._dicts: list[Any] = []
        self._dict_places: list[int] = []
        self._keys: list[Any] = []

    def take(self, watched: Any, holder: Any, has_keys: bool) -> None:
        if has_keys:
            self._dicts += watched, _KEY_BOUNDARY
            self._dict_places.append(len(self.holders))
            self._keys += dict.keys(watched)
            self._keys.append(_END)
        self.objects += watched, _BOUNDARY
        self.holders.append(holder)
        self._items += get_referents(watched, _BOUNDARY)

    def drop(self, at: int) -> None:
        self.objects[2 * at] = self.holders[at] = None
        if at in self._dict_places:
            self._dicts[2 * self._dict_places.index(at)] = {}

    def changed(self) -> list[Change]:
        # The old lists stay if they can, as the collector has already been through them.
        items = get_referents(*self.objects)
        if places := _changed_places(self._items, items):
            self._items = items
        keys = list(chain.from_iterable(map(dict.keys, self._dicts)))
        if by_key := _changed_places(self._keys, keys):
            self._keys = keys
            places |= {self._dict_places[at]: 0 for at in by_key}
        found = (Change(self.objects[2 * at], self.holders[at], it) for at, it in places.items())
        return [it for it in found if it.holder is not None]


class Cells:
    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._places: dict[int, int] = {}
        self._peeks: dict[int, tuple[Any, Any, Callable[[Any], object], object]] = {}

    def watch(self, watched: Any, holder: Any, has_keys: bool = False) -> None:
        """`has_keys` is for a dict of data. One of attributes is told by its values."""
        if (key := identity(watched)) not in self._places:
            if not self._blocks or len(self._blocks[-1].holders) == _BLOCK:
                self._blocks.append(_Block())
            self._places[key] = (len(self._blocks) - 1) * _BLOCK + len(self._blocks[-1].holders)
            self._blocks[-1].take(watched, holder, has_keys)

    def peek(self, watched: Any, holder: Any, look: Callable[[Any], object]) -> None:
        """For an object in C whose state `look` gives as a plain value."""
        self._peeks[identity(watched)] = watched, holder, look, look(watched)

    def forget(self, key: int) -> None:
        self._peeks.pop(key, None)
        if (place := self._places.pop(key, None)) is not None:
            self._blocks[place // _BLOCK].drop(place % _BLOCK)

    def changed(self) -> list[Change]:
        """Since the last call."""
        found = [it for block in self._blocks for it in block.changed()]
        for key, (watched, holder, look, before) in list(self._peeks.items()):
            if (now := look(watched)) != before:
                self._peeks[key] = watched, holder, look, now
                found.append(Change(watched, holder, 0))
        return found
