"""`sharding init`, `status` and `refresh`."""

from __future__ import annotations

import os
from typing import Annotated, TypedDict

import typer

from clickgit.base.console import command_line, count, duration, emit_json, printable, say, some
from clickgit.base.errors import Refusal
from clickgit.cli.options import AsJson, Selection
from clickgit.model.check import PYTHON_RUNNERS, Check
from clickgit.receipts.aftermath import verify_and_settle
from clickgit.runners.vocabulary import unwrapped
from clickgit.verify.assessment import Assessment
from clickgit.verify.context import Context, current_folder, open_context
from clickgit.verify.known import KnownChecks
from clickgit.verify.options import Options
from clickgit.verify.shards.admission import ADMITTED, UNTRIED, Admission
from clickgit.verify.shards.proposal import Proposal
from clickgit.verify.shards.report import shard_reports, tally
from clickgit.verify.shards.splitter import Splitter
from clickgit.verify.shards.survey import NotWorthIt, Survey, runner_of
from clickgit_policy.compiled import SHARDS

_REFRESH = "git click sharding refresh"
_NO_SETUP = {
    "pytest": "On Python 3.12 and later, only the tests that a change can reach are run. "
    "To use more cores, pass -n (pytest-xdist). `verify --part` works without a map.",
    "unittest": "It runs whole, and `verify --part` works without a map.",
}
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show a proposal, and do not write it.")]


class SuiteReport(TypedDict, total=False):
    check: str
    message: str
    written: str | None
    entry: object
    diff: list[str]
    next: str
    shards: object


def _context() -> Context:
    context = open_context(hands_on_stdin=False)
    context.require_commit()
    return context


def _splittable(check: Check) -> bool:
    try:
        return bool(runner_of(check))
    except Refusal:
        return False


def _chosen(context: Context, words: list[str]) -> list[Check]:
    if words and not (len(words) == 1 and words[0] in context.policy["checks"]):
        check = context.check(words, current_folder())
        for named in context.named_checks([]) if context.policy["checks"] else []:
            if not check.name and unwrapped(named.argv) == unwrapped(words):
                say(f"the check {named.name} is spelled otherwise; to split that, give its name")
        return [check]
    checks = context.named_checks(words) if context.policy["checks"] else []
    if not (found := checks if words else list(filter(_splittable, checks))):
        names = some([check.name for check in checks], 8)
        none = f"No named check ({names}) is plainly pytest, unittest or vitest. "
        raise Refusal(
            f"{none if checks else ''}Name the suite to split.",
            "For example: git click sharding init -- npx vitest run",
        )
    return found


def _propose(context: Context, check: Check, force: bool, dry_run: bool) -> SuiteReport:
    report: SuiteReport = {"check": check.label, "written": None, "entry": None, "diff": []}
    if (runner := runner_of(check)) in PYTHON_RUNNERS:
        return report | {"message": f"{check.label} has nothing to set up. {_NO_SETUP[runner]}"}
    survey = Survey(context, check, force)
    try:
        entry = survey.entry()
    except NotWorthIt as why:
        return report | {"message": f"{check.label} is best kept whole: {why}."}
    proposal = Proposal(context, entry)
    shards, took = count(len(entry["seconds"]), "shard"), duration(survey.whole_seconds)
    found = f"{check.label}: {shards}; whole, it takes {took}."
    report |= {"entry": entry, "diff": proposal.diff()}
    if dry_run:
        return report | {"message": f"{found} Nothing was written."}
    if not proposal.is_ours:
        context.private.write("proposal.json", proposal.text.encode())
        aside = os.path.join(context.private.writable, "proposal.json")
        message = f"{found} {SHARDS} was edited by hand, so the proposal is in {aside}."
        return report | {"written": aside, "message": message}
    proposal.path.parent.mkdir(exist_ok=True)
    proposal.path.write_text(proposal.text, "utf-8")
    message = f"{found} Review and commit {SHARDS}, then run: {_REFRESH}"
    return report | {"written": SHARDS, "message": message}


def _show(reports: list[SuiteReport], as_json: bool) -> None:
    if as_json:
        emit_json({"suites": reports})
        return
    for report in reports:
        for line in (*report.get("diff", ()), report["message"]):
            print(printable(line))


def init(
    selection: Selection = None,
    force: Annotated[bool, typer.Option("--force", help="Split even a short suite.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Measure a vitest suite, and propose a map for you to commit. pytest needs none."""
    context = _context()
    checks = _chosen(context, selection or [])
    _show([_propose(context, it, force, dry_run) for it in checks], as_json)


def _planned(context: Context) -> list[Check]:
    """An unnamed suite is taken to run where it last did, or else at the root."""
    checks, known = [], KnownChecks(context).all()
    for plan in context.policy["plans"]:
        own = [
            it for it in known if it.rules["plan"] and it.rules["plan"]["digest"] == plan["digest"]
        ]
        commands = plan["commands"] or []
        if own:
            checks.append(own[0])
        elif len(commands) == 1:
            checks.append(context.check(commands[0], context.repository.root))
    return checks


def _hindrance(context: Context) -> str:
    policy = context.policy
    if SHARDS in policy["uncommitted"]:
        return f"{SHARDS} counts once it is committed. Review and commit it, then run: {_REFRESH}"
    if policy["plans_problem"]:
        return f"{policy['plans_problem']}. Until that is mended, every suite runs whole."
    none = "No suite is split, and pytest needs no map. For vitest, run: git click sharding init"
    return "" if policy["plans"] else none


def _drift(check: Check, shards: list[str]) -> list[str]:
    """How the shards differ from those that were measured."""
    plan = check.rules["plan"]
    measured = set(plan["seconds"]) if plan and plan["runner"] and shards else set(shards)
    return [
        f"{'+' if it in shards else '-'}{it}"
        for it in sorted(measured.symmetric_difference(shards))
    ]


def _only_deals(check: Check) -> SuiteReport:
    message = f"{check.label} is not split: its map only deals out the tests for `verify --part`."
    return {"check": check.label, "message": message}


def status(as_json: AsJson = False) -> None:
    """Say where each split suite stands, and what to do next. Runs none."""
    context = _context()
    reports: list[SuiteReport] = []
    for check in _planned(context):
        if not check.is_split:
            reports.append(_only_deals(check) | {"next": "nothing", "shards": []})
            continue
        now = Assessment(context, check).now
        splitter = Splitter(context, now)
        shards, admission = shard_reports(context, now), Admission(splitter)
        found, step = tally(shards), "nothing"
        if why := splitter.obstacle():
            found = f"it runs whole, as {why}"
        elif drift := _drift(check, [shard["shard"] for shard in shards]):
            found, step = f"{found}; since it was measured: {some(drift)}", _REFRESH
        elif admission.is_unfit:
            found, step = f"it runs whole, as {admission.status}", _REFRESH
        elif admission.status != ADMITTED or not shards:
            found, step = "its shards have no baselines yet", _REFRESH
        elif any(shard["state"] != "current" for shard in shards):
            step = "git click verify " + (check.name or f"-- {command_line(check.argv)}")
        message = f"{check.label}: {found}. Next: {step}"
        reports.append({"check": check.label, "message": message, "next": step, "shards": shards})
    if why := _hindrance(context):
        reports.append({"message": why})
    _show(reports, as_json)


def refresh(dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Take the shards' baselines, and propose a new map if the tests have changed."""
    context, status = _context(), 0
    reports: list[SuiteReport] = []
    if why := _hindrance(context):
        policy = context.policy
        _show([{"message": why}], as_json)
        raise typer.Exit(int(SHARDS in policy["uncommitted"] or bool(policy["plans_problem"])))
    for check in _planned(context):
        if not check.is_split:
            reports.append(_only_deals(check))
            continue
        admission = Admission(Splitter(context, Assessment(context, check).now))
        was_unfit = admission.is_unfit
        admission.set(UNTRIED if was_unfit else admission.status)
        options = Options(brief=True, as_json=as_json, judges_shards=True)
        outcome = verify_and_settle(context, check, options)
        status = status or outcome.status
        splitter = Splitter(context, Assessment(context, check).now)
        if why := splitter.obstacle():
            reports.append({"check": check.label, "message": f"{check.label} runs whole: {why}."})
            continue
        shards = list(splitter.parts()) if splitter.files else []
        needs_proposal = (
            _drift(check, shards) or splitter.memory.get("clashed") or Admission(splitter).is_unfit
        )
        if needs_proposal and splitter.plan["runner"] and not outcome.status:
            say(f"the tests of {check.label} have changed since they were measured")
            reports.append(_propose(context, check, True, dry_run))
        else:
            said = "failed" if outcome.status else f"has {count(len(shards), 'shard')}"
            reports.append({"check": check.label, "message": f"{check.label} {said}."})
    _show(reports, as_json)
    raise typer.Exit(status)
