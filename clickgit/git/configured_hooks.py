"""The pre-push hooks in Git's configuration, which Git 2.54 and later run before the hook file."""

from __future__ import annotations

import re
from typing import NamedTuple

from clickgit.base.errors import Refusal
from clickgit.git.repository import Repository

_PROGRAM = r"""[\w./~$-]*git[ -]click|"[\w./~$ -]*git-click"|'[\w./ -]*git-click'"""
OUR_CALL = re.compile(f"(?:{_PROGRAM}) hook pre-push")
_ONLY_OUR_CALL = re.compile(r"([^;&|\n]*click\S* hook pre-push)( --run)?( --)?")


class ConfiguredHook(NamedTuple):
    name: str
    command: str
    is_active: bool  # enabled, and this Git knows of such hooks

    @property
    def place(self) -> str:
        return f"Git's configuration, as hook.{self.name}"

    @property
    def is_ours(self) -> bool:
        return bool(OUR_CALL.search(self.command))

    @property
    def is_only_ours(self) -> bool:
        return self.is_ours and bool(_ONLY_OUR_CALL.fullmatch(self.command))

    def set_run(self, repository: Repository, run: bool) -> None:
        if run != ("--run" in self.command.split()):
            self._require_only_ours()
            command = _ONLY_OUR_CALL.sub(r"\1" + " --run" * run + r"\3", self.command)
            repository.git("config", "--local", f"hook.{self.name}.command", command)

    def remove(self, repository: Repository) -> bool:
        """One that other repositories share is turned off in this one. False if it already was."""
        self._require_only_ours()
        section = f"hook.{self.name}"
        if repository.config(f"{section}.enabled", "--type=bool") == "false":
            return False
        repository.try_git("config", "--local", "--remove-section", section)
        if repository.config(f"{section}.event"):
            repository.git("config", "--local", f"{section}.enabled", "false")
        return True

    def _require_only_ours(self) -> None:
        if not self.is_only_ours:
            raise Refusal(
                f"hook.{self.name}.command runs more than our hook.",
                "Change it with `git config --edit`.",
            )


def configured_hooks(repository: Repository) -> list[ConfiguredHook]:
    asked = ("config", "-z", "--get-regexp", r"^hook\..*\.event$", "^pre-push$")
    rows = repository.try_git(*asked).stdout.decode(errors="surrogateescape").split("\0")[:-1]
    names = dict.fromkeys(row.removeprefix("hook.").rpartition(".event\n")[0] for row in rows)
    if not names:
        return []
    listed = repository.try_git("hook", "list", "-z", "pre-push").stdout
    active = listed.decode(errors="surrogateescape").split("\0")
    return [
        ConfiguredHook(name, repository.config(f"hook.{name}.command"), name in active)
        for name in names
    ]
