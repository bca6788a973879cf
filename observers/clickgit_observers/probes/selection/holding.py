"""A watched value, and what its last walk found."""

from __future__ import annotations

from typing import Any

from .record import Holds, Root


class Holding:
    """A value that is watched: a root's, a fixture's, a test's parameters, or a cache's entry."""

    __slots__ = (
        "borrowed",
        "borrowers",
        "digest",
        "entry",
        "holds",
        "is_passing",
        "kept",
        "noted",
        "notes",
        "owned",
        "paths",
        "root",
        "value",
    )

    def __init__(
        self, root: Root, value: Any, entry: bytes = b"", is_passing: bool = False
    ) -> None:
        self.root, self.value, self.entry = root, value, entry
        # Tests made it, so no other digest may rest on its being there.
        self.is_passing = is_passing
        self.digest = self.notes = b""
        self.holds: Holds = ()
        self.noted: Holds = ()  # what its annotations refer to
        self.owned: dict[int, Any] = {}
        self.kept: dict[bytes, bytes] = {}  # digests of the fields that have been worked out so far
        self.borrowed: list[Holding] = []  # other passing ones, whose objects it has too
        self.borrowers: dict[Holding, None] = {}
        self.paths: list[str] = []  # the absolute ones in it
