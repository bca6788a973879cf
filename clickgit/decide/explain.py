"""Verdicts in words and as JSON."""

from __future__ import annotations

import time

from clickgit.base.console import command_line, count, duration, some
from clickgit.decide.ladder import POLICY, SAME_REVISION, Reuse
from clickgit.inputs.work_tree import COMMAND, ENTRY, GIT, VARIABLE
from clickgit_observers import inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.decide.ladder import Verdict
    from clickgit.git.repository import Repository
    from clickgit.inputs.work_tree import Change
    from clickgit.model.check import Check

REASONS = {
    "never-passed": "no pass is recorded yet",
    "revoked": "it failed on the inputs of its last pass, so it is flaky",
    "changed": "{changes}",
    "not-safe": "{changes}, which policy does not call safe",
    "definition-changed": "its settings in .click/ changed",
    "policy-changed": "its safe-change policy is not the one that it passed under",
    "invalid-policy": "{detail}",
    "never-reuse": "its settings say never to reuse it",
    "connected": "it connected to {detail}, whose answers may have changed",
    "incomplete": "its pass was not observed in full: {detail}",
    "unobserved": "its pass was not observed ({detail}), and no policy covers it",
    "expired": "its pass was not observed and is more than a day old",
    "commit-gone": "the commit that it passed on is gone, and more than safe paths differ",
    "damaged": "the record of its pass is damaged",
    "output-unusable": "{detail} (--brief needs none)",
    "fresh": "a fresh run was asked for",
    "sharded": "its pass was made of shards, and a whole one was asked for",
    "shadow": "shadow mode always runs, though this would have been reused",
    "unknown": "its evidence could not be judged: {detail}",
}


def subject(change: Change, repository: Repository) -> str:
    if change.kind == VARIABLE:
        name = change.subject
        return f"the {name[1:-1]}" if name.startswith("(") else f"${name}"
    if change.kind == COMMAND:
        return f"the output of `{command_line(change.subject.split(chr(0)))}`"
    return {
        inputs.PROGRAM: f"the program {change.subject}",
        inputs.PORT: f"port {change.subject}",
        inputs.STDIN: "standard input",
        inputs.DATE: "the date",
        GIT: f"Git's {change.subject}",
    }.get(change.kind) or repository.relative(change.subject)


def manner(change: Change) -> str:
    """How an input changed. It never shows a variable's value."""
    before, now = change.before.split(" "), change.now.split(" ")
    if now[0] == "unknown":
        return f"cannot be checked: {' '.join(now[2:])}"
    if change.kind == inputs.PROGRAM:
        return f"is now {change.now}" if change.now else "is no longer on PATH"
    if change.kind == inputs.STDIN and change.detail == inputs.AS_FILE:
        if change.before == "absent":
            return "is now a file"
        return "is no longer that file" if change.now == "absent" else "changed"
    if change.kind in (inputs.PORT, inputs.STDIN, inputs.DATE):
        return {"waiting": "now has bytes waiting", "idle": "is now an open pipe"}.get(
            now[0], f"is now {now[0]}"
        )
    if change.kind == inputs.WRITABLE:
        return "can no longer be written"
    if change.kind == inputs.MTIME:
        return "has a new modification time"
    if change.before == "absent":
        return "is now set" if change.kind == VARIABLE else "was added"
    if change.now == "absent":
        return "is no longer set" if change.kind == VARIABLE else "was removed"
    if change.kind == inputs.OUTPUT:
        return "is not as the run left it"
    if change.kind == inputs.CODE and change.detail:
        return f"changed in {change.detail}"
    if before[0] == now[0] == "link":
        return "points elsewhere"
    if (
        before[0] == now[0]
        and len(now) > 1
        and before[2:] == now[2:]
        and now[0] in ("file", "folder")
    ):
        return f"changed mode from {before[1]} to {now[1]}"
    return "changed"


def distinct(changes: list[Change], repository: Repository) -> list[tuple[str, Change]]:
    """One change for each subject: edits in the work tree first, then the rest."""
    found: dict[str, Change] = {}
    for change in sorted(changes, key=lambda change: change.kind in (inputs.OUTPUT, ENTRY)):
        found.setdefault(subject(change, repository), change)
    return list(found.items())


def reason(verdict: Verdict, repository: Repository) -> str:
    if isinstance(verdict, Reuse):
        text = "nothing that it depends on has changed"
        if verdict.authority == SAME_REVISION:
            text = "this task has changed nothing since"
        elif verdict.authority == POLICY:
            paths = some(verdict.safe_changes, 10)
            text = f"policy calls {paths} safe" if paths else "Git shows no change since"
        return text + (f"; not checked: {some(verdict.unchecked)}" if verdict.unchecked else "")
    changes = [f"{name} {manner(change)}" for name, change in distinct(verdict.changes, repository)]
    return REASONS[verdict.reason].format(changes=some(changes, 2), detail=verdict.detail)


def reuse_line(check: Check, verdict: Reuse, repository: Repository) -> str:
    baseline = verdict.baseline
    when = f"{duration(time.time() - baseline.time)} ago in {duration(baseline.seconds)}"
    if shards := baseline.facts.get("shards"):
        when += f", as {count(shards['count'], 'shard')}" if shards["count"] else ""
    return f"reused: {check.label} passed {when}; {reason(verdict, repository)}"


def as_json(check: Check, verdict: Verdict, repository: Repository) -> dict[str, Any]:
    baseline = verdict.baseline
    reused = verdict if isinstance(verdict, Reuse) else None
    changes = [] if isinstance(verdict, Reuse) else distinct(verdict.changes, repository)
    return {
        "name": check.name or None,
        "argv": check.argv,
        "folder": repository.relative(check.folder),
        "reusable": reused is not None,
        "reason": verdict.authority if isinstance(verdict, Reuse) else verdict.reason,
        "explanation": reason(verdict, repository),
        "changes": [{"input": name, "kind": c.kind, "change": manner(c)} for name, c in changes],
        "safe_changes": reused.safe_changes if reused else [],
        "not_checked": reused.unchecked if reused else [],
        "baseline": baseline
        and {
            "id": baseline.id,
            "commit": baseline.commit,
            "time": baseline.time,
            "seconds": baseline.seconds,
        },
    }
