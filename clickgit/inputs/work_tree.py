"""The present state of a check's inputs. This is all that the decision knows of the world."""

from __future__ import annotations

import os
import time

from clickgit.base import environment
from clickgit.inputs import shortcut
from clickgit.inputs.contents import Contents, mode_of, type_of
from clickgit_observers import inputs
from clickgit_observers.files import MTIME, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.work_tree import TreeState
    from clickgit.model.check import Check
    from clickgit.model.passes import Pass
    from clickgit.verify.context import Context
    from clickgit_observers.inputs import Input

# Kinds of input beyond those that an observer reports.
GIT = "git"  # the repository's refs, whichever way Git stores them
DECLARED = "declared"  # every file that a pattern of the policy matches
COMMAND = "command"  # what a command of the policy prints


class Change:
    def __init__(self, item: Input, before: str, now: str) -> None:
        self.kind, self.subject, self.detail = item
        self.before = before
        self.now = now


VARIABLE = "variable"
ENTRY = "entry"  # one name in a listed folder


class Snapshot:
    def __init__(self, context: Context, check: Check) -> None:
        self.context = context
        self.check = check
        self.time = time.time()
        self.env = context.env_for(check)
        self.contents = Contents(context.private, context.key, check.id)
        rules = check.rules
        # As the caller gave them, so that a failure here can revoke a temporary checkout's pass.
        given = context.env | rules["env"] | ({"PWD": self.env["PWD"]} if "PWD" in self.env else {})
        self.variables = environment.fingerprints(
            given, context.key, rules["bind_env"], rules["ignore_env"]
        )
        self._git_index = os.path.join(context.repository.git_dir, "index")
        self._slow_states: dict[Input, str] = {}
        self._changes: dict[str, list[Change]] = {}
        self._tree: TreeState | None = None

    def forget(self) -> None:
        """Look again: time has passed."""
        self._slow_states, self._changes, self._tree = {}, {}, None

    def content(self, path: str) -> str:
        if path == self._git_index:
            return self.state((GIT, "index", ""))
        return self.contents.content(path)

    def state(self, item: Input) -> str:
        kind, subject, detail = item
        if kind in inputs.CONTENT_KINDS:
            return self.content(subject)
        if kind == inputs.TYPE:
            return type_of(subject, signature(subject))
        if kind == inputs.MODE:
            return mode_of(subject, signature(subject))
        if kind == inputs.NAMES:
            return self.contents.names(subject, detail)
        if kind == inputs.MTIME:
            return str(signature(subject)[MTIME])
        if kind == inputs.WRITABLE:
            free = not os.path.lexists(subject)
            return str(free or (os.access(subject, os.W_OK) and not os.path.isdir(subject)))
        if kind == inputs.PROGRAM:
            return ", ".join(
                environment.programs(subject, self.env, self.check.folder, int(detail))
            )
        if item not in self._slow_states:
            from clickgit.inputs.derived import derived_state

            self._slow_states[item] = derived_state(self, item)
        return self._slow_states[item]

    def changes(self, baseline: Pass, part: str) -> list[Change]:
        """How the inputs in one part of a manifest differ now."""
        if part not in self._changes:
            rest = shortcut.remaining(self.context, part)
            states = baseline.inputs(part) if rest is None else rest
            found = self._changes[part] = []
            for item, before in states.items():
                if (now := self.state(item)) != before:
                    found += self._differences(baseline, item, before, now)
            if rest is None and not found:
                self._keep_shortcut(part, states)
        return self._changes[part]

    def _differences(self, baseline: Pass, item: Input, before: str, now: str) -> list[Change]:
        return _itemised(item, before, now)

    def _keep_shortcut(self, part: str, states: dict[Input, str]) -> None:
        vouched, rest = [], {}
        for item, state in states.items():
            if seen := self.contents.voucher(item, state):
                vouched.append((item[1], seen))
            else:
                rest[item] = state
        shortcut.keep(self.context, part, vouched, rest)

    def tree(self) -> TreeState:
        if self._tree is None:
            from clickgit.git.work_tree import tree_state

            self._tree = tree_state(self.context.repository)
        return self._tree


def _itemised(item: Input, before: str, now: str) -> list[Change]:
    kind, subject, detail = item
    if kind == inputs.NAMES and before.startswith("folder") and now.startswith("folder"):
        from clickgit_observers.listing import differences

        old, new = set(before.split("/")[1:]), set(now.split("/")[1:])
        return [
            Change(
                (ENTRY, os.path.join(subject, entry[1:]), ""),
                entry[0] if entry in old else "absent",
                entry[0] if entry in new else "absent",
            )
            for entry in differences(subject, detail, old, new)
        ]
    if kind == DECLARED:
        from clickgit.inputs.declared import file_changes

        return [Change((DECLARED, path, ""), *states) for path, states in file_changes(before, now)]
    return [Change(item, before, now)]
