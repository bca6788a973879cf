"""The resolved map of each commit, in `refs/notes/click/shards`."""

from __future__ import annotations

import time
from typing import NamedTuple

from clickgit.base.console import DAY
from clickgit.base.lines import canonical, parse_lines
from clickgit.git.refs import MAPS
from clickgit.git.repository import Repository
from clickgit.store.line_set import LineSet, Rule

LIFETIME = 30 * DAY


class MappedShard(NamedTuple):
    id: str
    files: list[str]
    seconds: float


class ShardMap(NamedTuple):
    plan: str  # its digest
    check: str | None  # its name
    inventory: str
    shards: list[MappedShard]


class MapRule(Rule):
    ref, drops_unreadable = MAPS, True

    def kept(self, old: set[bytes], offered: set[bytes]) -> set[bytes]:
        """The newest for each plan."""
        now = time.time()
        fresh = (it for it in parse_lines(old | offered) if now - it.time < LIFETIME)
        oldest_first = sorted(fresh, key=lambda it: it.recency(now))
        return set({(it.version, it.text("plan")): it.raw for it in oldest_first}.values())


class MapNotes:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._line_set = repository, LineSet(repository, MapRule())

    def admits(self, plan: str, inventory: str) -> bool:
        """A map is noted only once it has been admitted."""
        lines = parse_lines(it for it in self._line_set.all_lines() if plan.encode() in it)
        return any(it.text("inventory") == inventory for it in lines)

    def add(self, commit: str, found: ShardMap) -> None:
        """A shard with a file that the commit lacks is left out, as its name is not public."""
        asked = ("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
        committed = set(self._repository.git_text(*asked).split("\0"))
        shards = (it for it in found.shards if committed.issuperset(it.files))
        fields = {
            "v": 1,
            "kind": "map",
            "time": int(time.time()),
            "plan": found.plan,
            "check": found.check,
            "inventory": found.inventory,
            "parts": [it._replace(seconds=round(it.seconds, 2))._asdict() for it in shards],
        }
        self._line_set.add({commit: {canonical(fields)}})
