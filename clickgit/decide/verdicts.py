"""What a decision comes to."""

from __future__ import annotations

from clickgit.base.records import NamedTuple
from clickgit.model.passes import WHOLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from clickgit.decide.changes import Change
    from clickgit.model.passes import Pass


class Reuse(NamedTuple):
    baseline: Pass
    authority: str  # who says that nothing else matters
    safe_changes: Sequence[str] = ()
    unchecked: Sequence[str] = ()


class Run(NamedTuple):
    reason: str  # a key of `explain.REASONS`
    baseline: Pass | None = None  # the nearest
    changes: Sequence[Change] = ()
    detail: str = ""
    units: Sequence[str] = (WHOLE,)  # those that have to run


Verdict = Reuse | Run
