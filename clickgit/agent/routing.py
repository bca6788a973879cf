"""Sending an agent's check commands through `verify`, without changing what its rules allow."""

from __future__ import annotations

import os
import sys

from clickgit.base.console import command_line
from clickgit.git.private_folder import discard
from clickgit.runners.vocabulary import asks_for_a_report, spellings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.shell import Command
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.store.tasks import Task
    from clickgit_hooks.hosts.base import Host

# These pass on the line that says a pass was reused. Any other would want the output itself.
_PAGERS = ("tail", "head", "cat")


def own_program() -> list[str]:
    """By its whole path, as an agent's login shell may have another PATH than its hooks."""
    if os.path.basename(sys.argv[0]).startswith(("git-click", "click-gate")):
        return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-P", "-m", "clickgit"]


def _prefix(session: str, brief: bool) -> str:
    manner = ["--brief"] if brief else []
    return command_line([*own_program(), "verify", f"--task={session}", *manner, "--"])


def _wants_no_output(check: Command) -> bool:
    """Whether it is the agent who reads both streams, and only for the verdict."""
    to_file = any(each.writes_file for each in (check, *check.piped_to))
    paged = all(later.words[0] in _PAGERS for later in check.piped_to)
    return paged and not (to_file or check.stderr == b"/dev/null" or asks_for_a_report(check.words))


def can_take_our_lines(check: Command) -> bool:
    """With 2>&1 they enter the pipe, where a parser would take them for the check's."""
    readers = (later.words for later in check.piped_to)
    return check.stderr != b"&1" or all(
        words[0] in (*_PAGERS, "tee", "grep", "rg") and "-c" not in words for words in readers
    )


def rewritten(
    line: str, checks: list[Command], session: str, host: Host, folders: list[str]
) -> str:
    """The line with `verify` before each check that no rule of the user's is about."""
    from clickgit_hooks.rules import leave_alike

    data = original = line.encode()
    for check in reversed(checks):
        prefix, plain = _prefix(session, _wants_no_output(check)), " ".join(check.words)
        originals = [line.strip(), check.text, *spellings(check.words)]
        if leave_alike(host.rules(folders), originals, f"{prefix} {plain}"):
            data = data[: check.start] + prefix.encode() + b" " + data[check.start :]
    return data.decode() if data != original else ""


def open_shell_route(private: PrivateFolder, task: Task, session: str, env_file: str) -> None:
    """Claude Code runs a script of ours before each command, so shell functions can do the routing.

    The host then judges the very command that the agent wrote, by rules that we need not know.
    """
    script = command_line([os.path.join(private.writable, "routes", session)])
    with open(env_file, "a", encoding="utf-8", errors="surrogateescape") as file:
        file.write(f"\nif [ -r {script} ]; then . {script}; fi\n")
    task["has_shell_route"] = True


def set_shell_routes(private: PrivateFolder, session: str, checks: list[Command]) -> None:
    """Functions for the call in flight alone, as a function also changes `&` and `command -v`."""
    cases: dict[str, str] = {}
    for check in sorted(checks, key=_wants_no_output):
        program, *arguments = check.words
        if program.translate(str.maketrans("", "", "-_./")).isalnum():
            quoted = " ".join(arguments).replace("'", "'\\''").replace("*", "'*'")
            case = (
                f"    '{quoted}') {_prefix(session, _wants_no_output(check))} {program} \"$@\" ;;\n"
            )
            cases[program] = cases.get(program, "") + case
    if not cases:
        discard(os.path.join(private.writable, "routes", session))
        return
    # A function of the user's by that name is left alone.
    script = "".join(
        f"typeset -f {program} >/dev/null || function {program} {{\n"
        f'  case "$*" in\n{listed}    *) command {program} "$@" ;;\n  esac\n}}\n'
        for program, listed in cases.items()
    )
    ours = command_line(own_program()[:1])
    private.write(f"routes/{session}", os.fsencode(f"[ -x {ours} ] || return 0\n{script}"))
