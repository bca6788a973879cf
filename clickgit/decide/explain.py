"""Verdicts in words and as JSON."""

from __future__ import annotations

from clickgit.base.console import command_line, count, duration, some
from clickgit.decide.verdicts import Reuse
from clickgit.model import inputs
from clickgit.model.inputs import ABSENT, FILE, FOLDER, LINK, UNKNOWN
from clickgit.model.passes import POLICY, SAME_REVISION
from clickgit_observers import aspects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NotRequired, TypedDict

    from clickgit.decide.changes import Change
    from clickgit.decide.verdicts import Verdict
    from clickgit.model.check import Check
    from clickgit.model.places import Site

    class ChangeReport(TypedDict):
        input: str
        kind: NotRequired[str]  # not for a shard
        change: str

    class PassReport(TypedDict):
        id: str
        commit: str
        time: float
        seconds: float
        made_in: str | None  # the work tree, if it was another

    class VerdictReport(TypedDict):
        name: str | None
        argv: list[str]
        folder: str
        reusable: bool
        reason: str
        explanation: str
        changes: list[ChangeReport]
        safe_changes: list[str]
        not_checked: list[str]
        baseline: PassReport | None


REASONS = {
    "never-passed": "no pass is recorded yet",
    "revoked": "it failed on the inputs of its last pass, so it is flaky",
    "changed": "{changes}",
    "not-safe": "{changes}, which policy does not call safe",
    "other-place": "its pass was made in {place}, and {detail}",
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
    "sharded": "its pass was not made in one run of every test, and such a run was asked for",
    "forked": "its pass was made in forked shards, which can pass where the whole suite fails",
    "shadow": "shadow mode always runs, though this would have been reused",
    "unknown": "its evidence could not be judged: {detail}",
}
_KINDS = {
    inputs.Listing: "names",
    inputs.Program: "program",
    inputs.Variable: "variable",
    inputs.GitState: "git",
    inputs.Declared: "declared",
    inputs.CommandOutput: "command",
    inputs.Port: "port",
    inputs.Stdin: "stdin",
    inputs.Date: "date",
    type(None): "tracked",
}
_SHOWN_ASPECTS = {aspects.REMEMBERED: aspects.STAT, aspects.CACHED: aspects.OUTPUT}
_OFFERS = {"waiting": "now has bytes waiting", "idle": "is now an open pipe"}


def kind_of(change: Change) -> str:
    if change.aspect:
        return _SHOWN_ASPECTS.get(change.aspect, change.aspect)
    return "entry" if change.is_entry else _KINDS[type(change.input)]


def subject(change: Change, site: Site) -> str:
    match change.input:
        case _ if change.place:
            return site.shown(change.place)
        case inputs.Variable(name=name):
            return f"the {name[1:-1]}" if name.startswith("(") else f"${name}"
        case inputs.CommandOutput(argv=argv):
            return f"the output of `{command_line(list(argv))}`"
        case inputs.Program(name=name):
            return f"the program {name}"
        case inputs.Port(host=host, number=number):
            return f"port {host}{':' if host else ''}{number}"
        case inputs.GitState(part=part):
            return f"Git's {part}"
        case inputs.Declared(pattern=pattern):
            return f"the input {pattern}"
    return "the date" if isinstance(change.input, inputs.Date) else "standard input"


def manner(change: Change) -> str:
    """How an input changed. It never shows a variable's value."""
    item, before, now, _ = change
    if now.kind == UNKNOWN:
        return f"cannot be checked: {now.content}"
    if isinstance(item, inputs.Program):
        return f"is now {now.content}" if now.content else "is no longer on PATH"
    if isinstance(item, inputs.Stdin) and FILE in (before.kind, now.kind):
        return {before: "is now a file", now: "is no longer that file"}.get(ABSENT, "changed")
    if isinstance(item, inputs.Port | inputs.Stdin | inputs.Date):
        return _OFFERS.get(now.content, f"is now {now.content}")
    if change.aspect == aspects.WRITABLE:
        return "can no longer be written"
    if change.aspect == aspects.MTIME:
        return "was removed" if now.content == "0" else "has a new modification time"
    is_variable = isinstance(item, inputs.Variable)
    if before == ABSENT or len(before.members) < len(now.members):
        return "is now set" if is_variable else "was added"
    if now == ABSENT or len(before.members) > len(now.members):
        return "is no longer set" if is_variable else "was removed"
    if kind_of(change) == aspects.OUTPUT:
        return "is not as the run left it"
    if before.kind == now.kind == LINK:
        return "points elsewhere"
    if (
        before.kind in (FILE, FOLDER)
        and before.mode != now.mode
        and before._replace(mode=now.mode) == now
    ):
        return f"changed mode from {before.mode:o} to {now.mode:o}"
    return "changed"


def distinct(changes: Sequence[Change], site: Site) -> list[tuple[str, Change]]:
    """One change for each subject: edits in the work tree first, then the rest."""
    found: dict[str, Change] = {}
    for change in sorted(changes, key=lambda it: kind_of(it) in (aspects.OUTPUT, "entry")):
        found.setdefault(subject(change, site), change)
    return list(found.items())


def made_elsewhere(verdict: Verdict, site: Site) -> str:
    """The work tree in which the verdict's pass was made, if that is another."""
    is_readable = isinstance(verdict, Reuse) or verdict.reason != "damaged"
    root = verdict.baseline.details.site.root if verdict.baseline and is_readable else ""
    return "" if root == site.root else root


def reason(verdict: Verdict, site: Site) -> str:
    if isinstance(verdict, Reuse):
        text = "nothing that it depends on has changed"
        if verdict.authority == SAME_REVISION:
            text = "this task has changed nothing since"
        elif verdict.authority == POLICY:
            paths = some(list(verdict.safe_changes), 10)
            text = f"policy calls {paths} safe" if paths else "Git shows no change since"
        return text + (
            f"; not checked: {some(list(verdict.unchecked))}" if verdict.unchecked else ""
        )
    changes = some([f"{name} {manner(it)}" for name, it in distinct(verdict.changes, site)], 2)
    place = made_elsewhere(verdict, site)
    changes += f" (since its pass in {place})" if place else ""
    return REASONS[verdict.reason].format(
        changes=changes, detail=verdict.detail, place=place or "another home folder"
    )


def reuse_line(check: Check, verdict: Reuse, site: Site, moment: float) -> str:
    baseline, shards = verdict.baseline, verdict.baseline.details.shards
    when = f"{duration(moment - baseline.time)} ago in {duration(baseline.seconds)}"
    if shards and check.is_split and shards["count"]:
        when += f", as {count(shards['count'], 'shard')}"
    if place := made_elsewhere(verdict, site):
        when += f", in {place}"
    return f"reused: {check.label} passed {when}; {reason(verdict, site)}"


def as_json(check: Check, verdict: Verdict, site: Site) -> VerdictReport:
    baseline, reused = verdict.baseline, verdict if isinstance(verdict, Reuse) else None
    changes = [] if isinstance(verdict, Reuse) else distinct(verdict.changes, site)
    return {
        "name": check.name or None,
        "argv": check.argv,
        "folder": site.shown(site.place(check.folder)),
        "reusable": reused is not None,
        "reason": verdict.authority if isinstance(verdict, Reuse) else verdict.reason,
        "explanation": reason(verdict, site),
        "changes": [{"input": n, "kind": kind_of(it), "change": manner(it)} for n, it in changes],
        "safe_changes": list(reused.safe_changes) if reused else [],
        "not_checked": list(reused.unchecked) if reused else [],
        "baseline": None
        if baseline is None
        else {
            "id": baseline.id,
            "commit": baseline.commit,
            "time": baseline.time,
            "seconds": baseline.seconds,
            "made_in": made_elsewhere(verdict, site) or None,
        },
    }
