"""All that a decision may ask about the present."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Protocol

from clickgit.model.inputs import Input, State
from clickgit.model.passes import Pass
from clickgit.model.places import Site


class World(Protocol):
    """A work tree, a commit, or a test's fake."""

    site: Site
    time: float
    variables: Mapping[str, State] | None  # None if they cannot be compared from here

    def state(self, item: Input) -> State | None:
        """None for an input that is not compared in this world."""

    def suspects(self, baseline: Pass, part: str) -> Iterable[tuple[Input, State]]:
        """The part's inputs with their recorded states, less any that are known to be the same."""

    def changed_paths(self, baseline: Pass) -> Mapping[str, tuple[State, State]] | None:
        """What Git shows to differ from the pass's work tree; None if that cannot be told."""

    def same_work(self, baseline: Pass) -> str:
        """The authority, if any, by which nothing at all has happened since the pass."""

    def spelled_place(self, baseline: Pass) -> str:
        """How the project's files name something in which the pass's site and this one differ."""
