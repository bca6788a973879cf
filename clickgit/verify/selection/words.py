"""Why tests are stale, in words."""

from __future__ import annotations

from clickgit.base.console import count
from clickgit_observers.probes.selection.orders import Cause

# What to say of one test, and of several.
_CAUSES = {
    "body": ("ran `{}`, which changed",) * 2,
    "root": ("reaches `{}`, which changed", "reach `{}`, which changed"),
    "source": ("used the text or line numbers of {}, which changed",) * 2,
    "input": ("used {}",) * 2,
    "import": ("may import `{}`, which came or went",) * 2,
    "effect": ("may be affected by {}, which acts outside the project and changed",) * 2,
    "start": ("may be affected by the start-up, which used {}",) * 2,
    "collection": ("asks which tests there are", "ask which tests there are"),
    "service": ("talks to {}", "talk to {}"),
    "state": ("may find `{}` in another state, after an earlier test",) * 2,
    "writer": ("must run too, to leave the state that a stale test meets",) * 2,
    "failed": ("failed last time, or ran beside a test that did",) * 2,
    "not run": ("had yet to run when the last run stopped",) * 2,
    "doubt": ("may have had a part in how the last run ended",) * 2,
    "unreported": ("must always run, as a report cannot be kept",) * 2,
    "plugin": ("must always run, for a plugin that judges the run at its end",) * 2,
    "missed": ("must always run, having once failed where no change showed",) * 2,
}


def worded(cause: Cause, tests: int) -> str:
    kind, subject = cause
    return f"{count(tests, 'test')} {_CAUSES[kind][tests > 1].format(subject)}"
