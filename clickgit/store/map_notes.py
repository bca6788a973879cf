"""The resolved map of each commit, in `refs/notes/click/shards`."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from clickgit.base.console import DAY
from clickgit.base.lines import canonical, parse_line, recency
from clickgit.git import refs
from clickgit.git.notes_tree import NotesTree, read_trees, update_trees
from clickgit.git.objects import Unreadable, open_objects

if TYPE_CHECKING:
    from clickgit.verify.context import Context
    from clickgit.verify.shards.splitter import Splitter

MAPS = refs.MAPS
LARGEST_NOTE = refs.LARGEST_BLOB[MAPS]
LIFETIME = 30 * DAY


def lines_on(shelf: NotesTree, commit: str) -> set[bytes]:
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
    def __init__(self, context: Context) -> None:
        self._context, self._repository = context, context.repository
        self._objects = open_objects(self._repository)

    def admits(self, plan: str, inventory: str | None) -> bool:
        """A map is noted only once it has been admitted."""
        (shelf,) = read_trees(self._repository, self._objects, MAPS)
        lines = (line for commit in shelf.names() for line in lines_on(shelf, commit))
        entries = (parse_line(line) for line in lines if plan.encode() in line)
        return any(it and inventory in (None, it.get("inventory")) for it in entries)

    def add(self, splitter: Splitter) -> None:
        context, plan, commit = self._context, splitter.plan, self._context.commit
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

        def edit(shelf: NotesTree) -> None:
            shelf.put_lines(commit, unexpired(lines_on(shelf, commit) | {canonical(entry)}))

        with context.private.lock("maps"):
            update_trees(self._repository, self._objects, (MAPS,), edit)

    def expire(self) -> None:
        def edit(shelf: NotesTree) -> None:
            for commit in shelf.names():
                shelf.put_lines(commit, unexpired(lines_on(shelf, commit)))

        with self._context.private.lock("maps"):
            update_trees(self._repository, self._objects, (MAPS,), edit)
