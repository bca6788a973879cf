"""Running a command where no evidence can be kept."""

from __future__ import annotations

import os

from clickgit.base.console import emit_json, say, shell_status
from clickgit.base.environment import callers_environment
from clickgit.runners.capture import Capture
from clickgit.runners.whole import execute, find_executable
from clickgit.verify.context import current_folder
from clickgit.verify.options import Options
from clickgit_observers.launch import Launch


def run_bare(argv: list[str], options: Options, why: str) -> int:
    env, folder = callers_environment(), current_folder()
    launch = Launch(find_executable(argv, env, folder), argv, folder, env, observers=())
    say(f"nothing is kept from this run. {why}")
    status = execute(launch, Capture(None, options.streams, False), os.fspath).status
    if options.as_json:
        verdict = {"name": None, "argv": argv, "reusable": False, "reason": "no-evidence"}
        code = shell_status(status)
        emit_json(verdict | {"explanation": why, "ran": True, "exit_status": code})
    return status
