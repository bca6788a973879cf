"""Where a task's checks stand: for its start, its stop and `status`."""

from __future__ import annotations

import os
import time

from clickgit.agent.task import digest
from clickgit.agent.vocabulary import tool_of
from clickgit.console import command_line, printable
from clickgit.store import requests
from clickgit_observers.files import CTIME, SECOND, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.agent.task import Task
    from clickgit.check import Check
    from clickgit.repository import Repository
    from clickgit.store.requests import Request
    from clickgit.store.state import State
    from clickgit.workspace import Workspace

MOST_HOLDS = 2
_MOST_NAMED = 6
# The pass is in the past and cannot be reused, but nothing is known to have changed since.
_NO_AUTHORITY = (
    "connected",
    "incomplete",
    "unobserved",
    "never-reuse",
    "never-passed",
    "invalid-policy",
)


def files_only(repository: Repository) -> Workspace:
    from clickgit.workspace import Workspace

    workspace = Workspace(repository)
    workspace.knows_environment = workspace.hands_on_stdin = False
    return workspace


def required_checks(workspace: Workspace, task: Task) -> list[Check]:
    """The required named ones; without any, the latest use of each tool in this session."""
    policy = workspace.policy
    named = [
        workspace.defined_check(policy, n) for n, it in policy["checks"].items() if it["required"]
    ]
    if named:
        return named
    latest: dict[tuple[str, str], Check] = {}
    for request in requests.since(workspace.state, task["session_began"]):
        if request["root"] == task["root"] and os.path.isdir(request["folder"]):
            check = workspace.check(request["argv"], request["folder"])
            latest.setdefault((tool_of(request["argv"]), request["folder"]), check)
    return list(latest.values())


def standing(workspace: Workspace, task: Task, check: Check) -> dict[str, Any]:
    from clickgit import explain
    from clickgit.decision import Reuse
    from clickgit.verify import Assessment

    assessment = Assessment(workspace, check)
    verdict, last = assessment.verdict, requests.latest(workspace.state, check.id)
    in_task = last if last and last["time"] >= task["began"] else None
    why = explain.reason(verdict, workspace.repository)
    if isinstance(verdict, Reuse):
        state = "current"
    else:
        state = "stale" if verdict.baseline else "unverified"
        # With no baseline of this very run, what has changed since is judged from the task alone.
        unrecorded = in_task and not any(each.id == in_task["run"] for each in assessment.baselines)
        vouched = verdict.reason in _NO_AUTHORITY or unrecorded
        if (
            in_task
            and vouched
            and not in_task["status"]
            and not _edited_since(workspace.repository, task, in_task)
        ):
            state, why = "current", "it passed after the last edit"
    # Variables are not compared here, so an earlier pass must not outvote the latest failure.
    if (
        in_task
        and in_task["status"]
        and (state != "current" or in_task["time"] > task["edited_at"])
    ):
        state, why = "failing", f"its last run ended with status {in_task['status']}"
    return {
        "check": check.label,
        "id": check.id,
        "state": state,
        "why": why,
        "execution": execution(last, task),
        "run": verdict.baseline.id if isinstance(verdict, Reuse) else last and last["run"],
    }


def execution(last: Request | None, task: Task) -> str:
    if last is None or last["time"] < task["began"]:
        return "not-requested"
    return "reused" if last["reused"] else "executed"


def _edited_since(repository: Repository, task: Task, request: Request) -> bool:
    return task["edited_at"] > request["time"] or changed_since(repository, request["time"])


def changed_since(repository: Repository, moment: float) -> bool:
    """Whether a file that Git does not ignore has been written or removed since then."""
    listed = repository.git_text("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in map(repository.absolute, listed.split("\0")[:-1]):
        while not (seen := signature(path))[CTIME]:
            path = os.path.dirname(path)  # a removal leaves its time on the folder
        if seen[CTIME] >= moment * SECOND:
            return True
    return False


def _mend(workspace: Workspace, check: Check) -> str:
    if check.name:
        return f"git click verify {check.name}"
    place = workspace.repository.relative(check.folder)
    return f"cd {command_line([place])} && " * (place != ".") + command_line(check.argv)


def opening_words(repository: Repository, task: Task) -> str:
    lines = [
        "git click is active. Run tests, linters and type checks as usual.",
        'A "click: reused" line is a real pass that still applies: trust it, and do not rerun it.',
        "`git click status` shows what is current, and `git click why` what changed.",
    ]
    workspace = files_only(repository)
    if checks := required_checks(workspace, task):
        found = (standing(workspace, task, check) for check in checks[:_MOST_NAMED])
        states = ", ".join(f"{each['check'][:80]} ({each['state']})" for each in found)
        lines.append(f"If you edit files, these must pass before you finish: {states}.")
        lines += ["`git click verify` runs the stale ones."] * bool(checks[0].name)
    return "\n".join(map(printable, lines))


def reason_to_hold(repository: Repository, state: State, task: Task) -> str:
    """Why the agent should not stop yet. If there is no reason, the task is finished."""
    found: list[dict[str, Any]] = []
    if task["unexplained"] or requests.since(state, task["began"], most=1):
        workspace = files_only(repository)
        checks = required_checks(workspace, task)
        found = [standing(workspace, task, check) for check in checks]
        lacking = [
            pair for pair in zip(checks, found, strict=True) if pair[1]["state"] != "current"
        ]
        if lacking and task["holds"] < MOST_HOLDS and _made_edits(repository, task):
            lines = [
                f"- {each['check'][:200]} is {each['state']}: {each['why']}. "
                f"Run: {_mend(workspace, check)}"
                for check, each in lacking[:_MOST_NAMED]
            ]
            ending = (
                "Run them and mend what fails, or tell the user why not. "
                "(Files were compared, not variables.)"
            )
            reason = "\n".join(
                [
                    "git click: you edited files, and the evidence is not current.",
                    *map(printable, lines),
                    ending,
                ]
            )
            task["holds"] += 1
            task["last_hold"] = digest(reason)
            return reason
    task["finished"] = time.time()
    task["outcome"] = found if all(each["state"] == "current" for each in found) else None
    return ""


def _made_edits(repository: Repository, task: Task) -> bool:
    if task["edited_at"]:
        return True
    moved = repository.head_stamp() != task["head"]
    return task["unexplained"] and (moved or changed_since(repository, task["began"]))
