"""What is noted just before a run, and must be the same after it."""

from __future__ import annotations

import os
import sys
import time

from clickgit.inputs.asked import stdin_offer
from clickgit.inputs.work_tree import WorkTree
from clickgit.model.inputs import ABSENT, CommandOutput, Declared, Input, Program
from clickgit_observers.files import signature
from clickgit_policy.compiled import is_literal


class NotKept(Exception):
    """Why a pass earns no baseline."""


class Outset:
    def __init__(self, now: WorkTree, executable: str, is_observed: bool = True) -> None:
        self.now, self.began, self.executable = now, time.time_ns(), os.path.realpath(executable)
        check, repository = now.setting.check, now.setting.repository
        rules = check.rules
        now.forget()
        now.contents.borrow()
        # An observation stands in for wildcards, unless a service may read files for the check.
        patterns = [
            it for it in rules["dependencies"] if is_literal(it[0]) or rules["ignore_services"]
        ]
        items: list[Input] = [Declared(*it) for it in (*patterns, *rules["inputs"])]
        items += (CommandOutput(tuple(argv)) for argv in rules["input_commands"])
        self.declared = {it: now.state(it) or ABSENT for it in (*items, Program(check.argv[0]))}
        paths = (repository.absolute(it) for s in self.declared.values() for it, _ in s.members)
        self.signatures = {path: signature(path) for path in (self.executable, *paths)}
        is_blind = check.name and not (is_observed and sys.platform == "linux")
        self.ignored = repository.ignored_paths() if is_blind else []
        self.stdin, self.revision = stdin_offer(now.setting), now.revision()
        self.tree = now.tree() if check.name or rules["safe_changes"] or self.revision else None
