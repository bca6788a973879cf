"""Where a task's checks stand: for its start, its stop and `status`."""

from __future__ import annotations

import os

from clickgit.base.console import command_line, printable, some
from clickgit.runners.vocabulary import covers, is_check
from clickgit.store import requests
from clickgit.store.tasks import MOST_HOLDS
from clickgit.verify.context import files_only

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit.model.check import Check
    from clickgit.store.requests import Request
    from clickgit.store.tasks import CheckStatus, Execution, Task
    from clickgit.verify.context import Context

UNSEEN = "unseen"  # a rule of the user's kept it from being routed, so only the agent knows
_ROUTED_WITHIN = 5  # seconds between a routed run's end and the host's word of it
_MOST_NAMED, _LONGEST_SHOWN = 6, 60
# The pass is in the past and cannot be reused, but nothing is known to have changed since.
_NO_AUTHORITY = (
    "connected",
    "incomplete",
    "unobserved",
    "never-reuse",
    "never-passed",
    "invalid-policy",
)


def required_checks(context: Context, task: Task) -> list[Check]:
    """The required named ones; without any, those of this session that no later one covers."""
    policy = context.policy
    named = [
        context.defined_check(policy, n) for n, it in policy["checks"].items() if it["required"]
    ]
    if named:
        return named
    wanted: list[Request] = []
    for request in requests.since(context.private, task["session_began"]):
        argv, folder = request["argv"], request["folder"]
        is_ours = request["root"] == task["root"] and (
            request["session"] == task["session"] or is_check(argv)
        )
        superseded = any(it["folder"] == folder and covers(it["argv"], argv) for it in wanted)
        if is_ours and not superseded and _can_still_run(argv, folder):
            wanted.append(request)
    return [context.check(request["argv"], request["folder"]) for request in wanted]


def _can_still_run(argv: list[str], folder: str) -> bool:
    names = (word.partition("::")[0] for word in argv[1:] if not word.startswith("-"))
    files = (name for name in names if name.endswith((".py", ".js", ".ts")) and "*" not in name)
    return all(os.path.exists(os.path.join(folder, name)) for name in (".", *files))


def status_of(context: Context, task: Task, check: Check) -> CheckStatus:
    from clickgit.decide import explain
    from clickgit.decide.verdicts import Reuse
    from clickgit.verify.assessment import Assessment

    assessment = Assessment(context, check)
    verdict, last = assessment.verdict, requests.latest(context.private, check.id)
    in_task = last if last and last["time"] >= task["began"] else None
    why = explain.reason(verdict, context.site)
    if isinstance(verdict, Reuse):
        state = "current"
    else:
        state = "stale" if verdict.baseline else "unverified"
        if in_task and not in_task["status"]:
            # A baseline shows that the inputs held still during its run. Without one, nothing does.
            recorded = any(each.id == in_task["run"] for each in assessment.baselines)
            moment = in_task["time"] - (0 if recorded else in_task["seconds"])
            vouched = verdict.reason in _NO_AUTHORITY or not recorded
            if vouched and _is_undisturbed(context.repository, task, moment):
                state, why = "current", "it passed after the last edit"
        ran = task["bare_runs"].get("\0".join(check.argv), 0)
        if ran > (in_task["time"] + _ROUTED_WITHIN if in_task else 0) and task["edited_at"] < ran:
            state, why = UNSEEN, "it ran, but not through git click"
    # Variables are not compared here, so an earlier pass must not outvote the latest failure.
    if in_task and in_task["status"]:
        if in_task["time"] > task["edited_at"]:
            state, why = "failing", f"its last run ended with status {in_task['status']}"
        elif state != "current":
            state, why = "stale", "it failed before your last edit, and has not run since"
    return {
        "check": check.label,
        "id": check.id,
        "state": state,
        "why": why,
        "execution": execution(last, task),
        "run": verdict.baseline.id if isinstance(verdict, Reuse) else last["run"] if last else None,
    }


def execution(last: Request | None, task: Task) -> Execution:
    if last is None or last["time"] < task["began"]:
        return "not-requested"
    return "reused" if last["reused"] else "executed"


def _is_undisturbed(repository: Repository, task: Task, moment: float) -> bool:
    last_act = max(task["edited_at"], task["unexplained_at"])
    return last_act < moment and not repository.changed_since(moment)


def _mend(context: Context, check: Check) -> str:
    """The check's own command, so that the host's rules get to judge it."""
    place = context.repository.relative(check.folder)
    settings = "".join(f"{name}={command_line([it])} " for name, it in check.rules["env"].items())
    line = settings + command_line(check.argv)
    return line if place == "." else f"cd {command_line([place])} && {line}"


def _introduced(context: Context, task: Task, check: Check) -> str:
    """With its command, as another spelling of that would be another check."""
    state, line = status_of(context, task, check)["state"], _mend(context, check)
    spelled = f"; run it as `{line}`" if check.name and len(line) <= _LONGEST_SHOWN else ""
    return f"{check.label[:_LONGEST_SHOWN]} ({state}{spelled})"


def opening_words(repository: Repository, task: Task) -> str:
    lines = [
        "git click is active. Run tests, linters and type checks as usual.",
        'A "click: reused" line is a real pass that still applies: trust it, and do not rerun it.',
        "`git click status` shows what is current, and `git click why` what changed.",
    ]
    context = files_only(repository)
    if checks := required_checks(context, task):
        states = ", ".join(_introduced(context, task, check) for check in checks[:_MOST_NAMED])
        lines.append(f"If you edit files, these must pass before you finish: {states}.")
    if protected := [pattern for pattern, _ in context.policy["guarded"]["paths"]]:
        lines.append(
            f"A change to {some(protected, _MOST_NAMED)} needs an approved contract. "
            "Before you make one, run `git click arm`."
        )
    return "\n".join(map(printable, lines))


def reason_to_hold(repository: Repository, private: PrivateFolder, task: Task) -> str:
    """Why the agent should not stop yet. If there is no reason, the outcome is noted."""
    found: list[CheckStatus] = []
    if task["acted"]:
        context = files_only(repository)
        checks = required_checks(context, task)
        found = [status_of(context, task, check) for check in checks]
        lacking = [
            pair
            for pair in zip(checks, found, strict=True)
            if pair[1]["state"] not in ("current", UNSEEN)
        ]
        if lacking and task["holds"] < MOST_HOLDS and _made_edits(repository, task, found):
            lines = [
                f"- {each['check'][:200]} is {each['state']}: {each['why']}. "
                f"Run: {_mend(context, check)}"
                for check, each in lacking[:_MOST_NAMED]
            ]
            ending = (
                "Run them and mend what fails, or tell the user why not. "
                "(Only files were compared.)"
            )
            return "\n".join(
                [
                    "git click: you edited files, and the evidence is not current.",
                    *map(printable, lines),
                    ending,
                ]
            )
    known = {"\0".join(request["argv"]) for request in requests.since(private, task["began"])}
    is_complete = (
        all(each["state"] == "current" for each in found) and known >= task["bare_runs"].keys()
    )
    task["outcome"] = found if is_complete else None
    return ""


def _made_edits(repository: Repository, task: Task, found: list[CheckStatus]) -> bool:
    """An edit to an ignored file counts only if it made some check stale."""
    if task["edited_at"] and any(each["state"] in ("stale", "failing") for each in found):
        return True
    return repository.changed_since(task["began"])
