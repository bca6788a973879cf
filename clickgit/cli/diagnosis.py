"""What works here, found by trying it; and why a check is never reused."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from clickgit import __version__
from clickgit.base.console import count
from clickgit.base.errors import Refusal
from clickgit.cli.hook_trials import Trial, try_agent_hooks, try_push_hooks
from clickgit.decide import explain
from clickgit.decide.advice import advice_for
from clickgit.decide.verdicts import Reuse
from clickgit.git.notes_tree import repair
from clickgit.inputs.policy_faults import idle_settings
from clickgit.model.check import PLATFORM, Check
from clickgit.runners.capture import Capture
from clickgit.runners.whole import execute, find_executable
from clickgit.store.journal import Ran, Reused
from clickgit.verify.assessment import Assessment
from clickgit.verify.context import Context, open_context
from clickgit.verify.known import KnownChecks
from clickgit_observers.launch import Launch

_RECENT = 10
_A_PATTERN = 3


class Finding(NamedTuple):
    level: str  # ok, note or problem
    subject: str
    detail: str


def try_observer() -> tuple[str, str]:
    """The mechanism that works here, if any; and why better ones do not."""
    argv = [sys.executable, "-I", "-S", "-c", ""]
    launch = Launch(sys.executable, argv, os.path.dirname(sys.executable), dict(os.environ))
    report = execute(launch, Capture(None, (2, 2), False), os.fspath).report
    if report.trace and report.trace.gaps:
        return "", min(report.trace.gaps)
    return report.observer, report.refusal


def diagnose() -> Iterator[Finding]:
    yield Finding("ok", "version", f"{__version__} on {PLATFORM}, Python {sys.version.split()[0]}")
    mechanism, refusal = try_observer()
    if mechanism:
        yield Finding("ok", "observer", mechanism + (f" ({refusal})" if refusal else ""))
    else:
        yield Finding("note", "observer", f"none ({refusal}); only committed policy allows reuse")
    yield from map(_of_trial, try_agent_hooks(None))
    try:
        context = open_context(hands_on_stdin=False)
        context.require_commit()
    except Refusal as refusal_:
        yield Finding("problem", "repository", str(refusal_))
        return
    yield from (Finding("note", "store", line) for line in repair(context.repository))
    repository, private, policy = context.repository, context.private, context.policy
    yield Finding("ok", "repository", f"{repository.root}, {repository.git_text('--version')}")
    yield Finding("ok" if context.mode == "auto" else "note", "mode", context.mode)
    waiting = len(private.paths_in("outbox"))
    if private.writable != private.home or waiting:
        detail = (
            f"{count(waiting, 'record')} in {private.writable} will reach Git once it is writable"
        )
        yield Finding("note", "store", detail)
    else:
        yield Finding("ok", "store", f"{count(len(context.store.all_entries()), 'record')} in Git")
    problems = (*policy["problems"].values(), policy["draft_problem"], policy["plans_problem"])
    for problem in filter(None, problems):
        yield Finding("problem", "policy", problem)
    for line in idle_settings(repository, {**policy, "plans_problem": ""}, list(policy["checks"])):
        yield Finding("note", "policy", line)
    for path in policy["uncommitted"]:
        yield Finding(
            "note", "policy", f"{path} has changes that count only once they are committed"
        )
    yield from map(_of_trial, (*try_agent_hooks(repository.root), *try_push_hooks(repository)))
    known = KnownChecks(context)
    for check in known.all():
        yield _diagnose_check(context, known, check)


def _of_trial(trial: Trial) -> Finding:
    level = "problem" if trial.is_broken else "note" if trial.advice else "ok"
    return Finding(level, trial.hook, "; ".join(filter(None, (trial.outcome, trial.advice))))


def _diagnose_check(context: Context, known: KnownChecks, check: Check) -> Finding:
    try:
        find_executable(check.argv, context.setting(check).env, check.folder)
    except Refusal as refusal:
        return Finding("problem" if check.name else "note", check.label, str(refusal))
    assessment = Assessment(context, check)
    recent = [event for event in known.events if event.check == check.id][-_RECENT:]
    hits = sum(isinstance(event, Reused) for event in recent)
    record = f"reused {hits} of the last {count(len(recent), 'time')}" if recent else "never run"
    causes = Counter(e.remark or e.reason for e in recent if isinstance(e, Ran))
    last = known.last_runs.get(check.id)
    if isinstance(assessment.verdict, Reuse) or not last:
        cause = ""
    elif last.remark:
        cause = last.remark
    elif not hits and causes.most_common(1)[0][1] >= _A_PATTERN:
        cause = f"it keeps running because {causes.most_common(1)[0][0]}"
    elif assessment.verdict.reason not in ("changed", "not-safe", "never-passed"):
        cause = explain.reason(assessment.verdict, context.site)
    else:
        cause = ""
    if not cause:
        flaky = "; it has been flaky" if assessment.flaky else ""
        return Finding("note" if flaky else "ok", check.label, record + flaky)
    return Finding(
        "note",
        check.label,
        " ".join([f"{record}; {cause}.", *advice_for(assessment.verdict, context.site)]),
    )
