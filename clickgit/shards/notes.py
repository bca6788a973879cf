"""The resolved map of each commit, in `refs/notes/click/shards`."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from clickgit.console import DAY
from clickgit.store import refs
from clickgit.store.manifest import canonical, parse_line, recency
from clickgit.store.objects import Unreadable, open_objects
from clickgit.store.shelf import Shelf, read_shelves, update_shelves

if TYPE_CHECKING:
    from clickgit.shards.splitter import Splitter
    from clickgit.workspace import Workspace

MAPS = refs.MAPS
LARGEST_NOTE = refs.LARGEST_BLOB[MAPS]
LIFETIME = 30 * DAY


def lines_on(shelf: Shelf, commit: str) -> set[bytes]:
    try:
        return shelf.lines(commit, LARGEST_NOTE)
    except Unreadable:
        return set()


def unexpired(lines: Iterable[bytes]) -> set[bytes]:
    """The newest for each plan, which is the rule that every peer applies."""
    now = time.time()
    entries = sorted(
        (recency(it, now), line, it) for line in set(lines) if (it := parse_line(line))
    )
    fresh = (each for each in entries if now - each[2]["time"] < LIFETIME)
    return set({str([it["v"], it.get("plan")]): line for _, line, it in fresh}.values())


class MapNotes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._repository = workspace, workspace.repository
        self._objects = open_objects(self._repository)

    def admits(self, plan: str, inventory: str | None) -> bool:
        """A map is noted only once it has been admitted."""
        (shelf,) = read_shelves(self._repository, self._objects, MAPS)
        lines = (line for commit in shelf.names() for line in lines_on(shelf, commit))
        entries = (parse_line(line) for line in lines if plan.encode() in line)
        return any(it and inventory in (None, it.get("inventory")) for it in entries)

    def add(self, splitter: Splitter) -> None:
        workspace, plan, commit = self._workspace, splitter.plan, self._workspace.commit
        listed = self._repository.git_text(
            "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit
        )
        committed, costs = set(listed.split("\0")), splitter.costs
        parts = [
            {"id": name, "files": part["files"], "seconds": round(costs.get(name, 0), 2)}
            for name, part in splitter.parts().items()
            if committed.issuperset(part["files"])
        ]
        entry = {"v": 1, "kind": "map", "time": int(time.time()), "plan": plan["digest"]}
        entry |= {
            "check": splitter.parent.name or None,
            "inventory": splitter.inventory,
            "parts": parts,
        }

        def edit(shelf: Shelf) -> None:
            shelf.put_lines(commit, unexpired(lines_on(shelf, commit) | {canonical(entry)}))

        with workspace.state.lock("maps"):
            update_shelves(self._repository, self._objects, (MAPS,), edit)

    def expire(self) -> None:
        def edit(shelf: Shelf) -> None:
            for commit in shelf.names():
                shelf.put_lines(commit, unexpired(lines_on(shelf, commit)))

        with self._workspace.state.lock("maps"):
            update_shelves(self._repository, self._objects, (MAPS,), edit)
