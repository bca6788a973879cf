"""Sending an agent's check commands through `verify`, without changing what its rules allow."""

from __future__ import annotations

import os
import sys

from clickgit.agent.vocabulary import PAGERS
from clickgit.console import command_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.shell import Command
    from clickgit.agent.task import Task
    from clickgit.store.state import State
    from clickgit_hooks.hosts.base import Host

_MOST_ROUTES = 64


def own_program() -> list[str]:
    """By its whole path, as an agent's login shell may have another PATH than its hooks."""
    if os.path.basename(sys.argv[0]).startswith(("git-click", "click-gate")):
        return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-P", "-m", "clickgit"]


def _prefix(session: str, brief: bool) -> str:
    return command_line([*own_program(), "verify", f"--task={session}", *["--brief"] * brief, "--"])


def _wants_no_output(check: Command) -> bool:
    return not check.writes_file and all(later.words[0] in PAGERS for later in check.piped_to)


def rewritten(
    line: str, checks: list[Command], session: str, host: Host, folders: list[str]
) -> str:
    """The line with `verify` before each check that no rule of the user's is about."""
    from clickgit_hooks.rules import leave_alike

    data = original = line.encode()
    for check in reversed(checks):
        prefix, plain = _prefix(session, _wants_no_output(check)), " ".join(check.words)
        short = " ".join([os.path.basename(check.words[0]), *check.words[1:]])
        # Hosts look through wrappers such as `timeout 60`, and would not look through ours.
        spellings = [line.strip(), check.text, plain, short]
        spellings += (" ".join(check.words[at:]) for at in range(1, min(len(check.words), 4)))
        if leave_alike(host.rules(folders), spellings, f"{prefix} {plain}"):
            data = data[: check.start] + prefix.encode() + b" " + data[check.start :]
    return data.decode() if data != original else ""


def open_shell_route(state: State, task: Task, session: str, env_file: str) -> None:
    """Claude Code runs a script of ours before each command, so shell functions can do the routing.

    The host then judges the very command that the agent wrote, by rules that we need not know.
    """
    script = command_line([os.path.join(state.writable, "routes", session)])
    with open(env_file, "a", encoding="utf-8", errors="surrogateescape") as file:
        file.write(f"\nif [ -r {script} ]; then . {script}; fi\n")
    task["routes"] = task["routes"] or {}


def add_shell_routes(state: State, task: Task, session: str, checks: list[Command]) -> None:
    routes = task["routes"] or {}
    for check in checks:
        if check.words[0].translate(str.maketrans("", "", "-_./")).isalnum():
            routes.pop(key := "\0".join(check.words), None)
            routes[key] = _wants_no_output(check)
    task["routes"] = routes = dict(list(routes.items())[-_MOST_ROUTES:])
    cases: dict[str, str] = {}
    for key, brief in routes.items():
        program, *arguments = key.split("\0")
        quoted = " ".join(arguments).replace("'", "'\\''").replace("*", "'*'")
        case = f"    '{quoted}') {_prefix(session, brief)} {program} \"$@\" ;;\n"
        cases[program] = cases.get(program, "") + case
    # A function of the user's by that name is left alone.
    script = "".join(
        f"typeset -f {program} >/dev/null || function {program} {{\n"
        f'  case "$*" in\n{listed}    *) command {program} "$@" ;;\n  esac\n}}\n'
        for program, listed in cases.items()
    )
    state.write(f"routes/{session}", os.fsencode(script))
