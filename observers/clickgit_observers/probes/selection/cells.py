"""Mutable objects, watched by the identity of what they refer to. No code of theirs is called."""

from __future__ import annotations

from collections.abc import Callable
from gc import get_referents
from itertools import chain
from operator import is_
from typing import Any

_BLOCK = 128
_BOUNDARY = (object(),)  # so that an item which moves to the next object is seen to


def _contents(objects: list[Any], dicts: list[Any]) -> list[Any]:
    found = get_referents(*objects)
    found += chain.from_iterable(map(dict.keys, dicts))  # the collector passes over strings as keys
    return found


def _of_one(watched: Any) -> list[Any]:
    return _contents([watched], [watched] if issubclass(type(watched), dict) else [])


def is_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))


class _Block:
    """Comparing many objects in one call is ten times as quick as comparing each."""

    def __init__(self) -> None:
        self.members: dict[int, tuple[Any, Any]] = {}
        self._each: dict[int, list[Any]] = {}

    def take(self, key: int, watched: Any, holder: Any) -> None:
        self.members[key], self._each[key] = (watched, holder), _of_one(watched)

    def drop(self, key: int) -> None:
        del self.members[key], self._each[key]

    def seal(self) -> list[Any]:
        """Returns the holders of the objects that have changed."""
        changed = []
        for key, (watched, holder) in self.members.items():
            if not is_same(now := _of_one(watched), self._each[key]):
                self._each[key] = now
                changed.append(holder)
        objects = [watched for watched, _ in self.members.values()]
        self._objects = [it for watched in objects for it in (watched, _BOUNDARY)]
        self._dicts = [it for it in objects if issubclass(type(it), dict)]
        self._all = _contents(self._objects, self._dicts)
        return changed

    def unseal(self) -> None:
        self._objects, self._dicts, self._all = [], [], [None]

    def changed(self) -> list[Any]:
        return [] if is_same(_contents(self._objects, self._dicts), self._all) else self.seal()


class Cells:
    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._block_of: dict[int, _Block] = {}
        self._peeks: dict[int, tuple[Any, Any, Callable[[Any], object], object]] = {}

    def watch(self, watched: Any, holder: Any) -> None:
        if (key := id(watched)) not in self._block_of:
            if not self._blocks or len(self._blocks[-1].members) >= _BLOCK:
                self._blocks.append(_Block())
            block = self._block_of[key] = self._blocks[-1]
            block.take(key, watched, holder)
            block.unseal()

    def peek(self, watched: Any, holder: Any, look: Callable[[Any], object]) -> None:
        """For an object in C whose state `look` gives as a plain value."""
        self._peeks[id(watched)] = watched, holder, look, look(watched)

    def forget(self, key: int) -> None:
        self._peeks.pop(key, None)
        if block := self._block_of.pop(key, None):
            block.drop(key)
            block.unseal()

    def changed(self) -> list[Any]:
        """The holders of what has changed since the last call."""
        found = [holder for block in self._blocks for holder in block.changed()]
        for key, (watched, holder, look, before) in list(self._peeks.items()):
            if (now := look(watched)) != before:
                self._peeks[key] = watched, holder, look, now
                found.append(holder)
        return list(dict.fromkeys(found))
