"""Why a pass does not speak for a commit."""

from __future__ import annotations

from collections.abc import Sequence


class Unqualified(Exception):
    def __init__(
        self,
        why: str,
        distance: int = 0,
        *,
        first_step: str = "",
        variables: Sequence[str] = (),
        is_local: bool = False,
        used_other_tree: bool = False,
    ) -> None:
        super().__init__(why)
        self.distance = distance  # how many paths are in the way, if that is the reason
        self.first_step = first_step  # what has to be done before another run here can count
        self.variables = variables  # a run without these may count
        self.is_local = is_local or used_other_tree  # a run in a clean checkout may count
        self.used_other_tree = used_other_tree
