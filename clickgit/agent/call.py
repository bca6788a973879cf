"""One tool call, as far as it can be understood."""

from __future__ import annotations

import os

from clickgit.agent import reading
from clickgit.runners import vocabulary
from clickgit_hooks import events
from clickgit_observers.files import is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.shell import Command
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit_hooks.hosts.base import Host
    from clickgit_policy.compiled import Policy

_HARMLESS_VERBS = (
    *("status", "why", "log", "check", "doctor", "contract", "receipt", "dashboard", "facts"),
    *("arm", "stage", "pass", "review", "bypass", "cancel", "inspect", "evidence"),
)


class Call:
    def __init__(
        self, repository: Repository, private: PrivateFolder, host: Host, event: events.Event
    ) -> None:
        self.repository, self._private, self.host, self.event = repository, private, host, event
        self._policy: Policy | None = None
        self.paths = [os.path.realpath(os.path.join(event.folder, path)) for path in event.paths]
        self.commands: list[Command] = []
        if event.tool == events.SHELL:
            from clickgit.agent.shell import commands_in

            self.commands = commands_in(event.command) or []
        others = [each for each in self.commands if not _is_explained(each)]
        self.checks = [each for each in others if not each.is_fed and self._is_check(each.words)]
        self._unexplained = [each for each in others if each not in self.checks]
        self.edits = event.tool == events.EDIT and (
            not self.paths or any(is_under(path, repository.root) for path in self.paths)
        )
        self.is_unexplained = (
            event.tool == events.OTHER and not reading.tool_only_looks(event.tool_name)
        ) or (event.tool == events.SHELL and bool(self._unexplained or not self.commands))

    @property
    def may_edit(self) -> bool:
        """Other than by a command of ours that has a claim, which is counted by that."""
        verbs = ((vocabulary.our_words(each.words) or [""])[0] for each in self._unexplained)
        is_claimed = bool(self.commands) and set(verbs) <= {"mutate", "service"}
        return self.edits or (self.is_unexplained and not is_claimed)

    @property
    def policy(self) -> Policy:
        if self._policy is None:
            from clickgit.store.policy import head_policy

            self._policy = head_policy(self.repository, self._private)[1]
        return self._policy

    @property
    def has_policy(self) -> bool:
        return os.path.isdir(self.repository.absolute(".click"))

    def _is_check(self, words: list[str]) -> bool:
        return vocabulary.is_check(words) or bool(self._folders_of_check(words))

    def _folders_of_check(self, words: list[str]) -> list[str]:
        checks = self.policy["checks"].values() if self.has_policy else ()
        return [it["folder"] for it in checks if it["run"] == words]

    def is_named_check(self, words: list[str], command: Command) -> bool:
        """Whether they are one where `command` runs. Elsewhere, `make` has another Makefile."""
        folder, line = self.event.folder, self.event.command.strip()
        is_one_chain = not any(join in line for join in (";", "||", "\n"))
        for earlier in self.commands[: self.commands.index(command)]:
            if earlier.words[0] == "cd":
                target = os.path.expanduser(" ".join(earlier.words[1:]) or "~")
                folder = os.path.normpath(os.path.join(folder, target))
                may_be_skipped = not (is_one_chain or earlier is self.commands[0])
                if (
                    may_be_skipped
                    or earlier.piped_to
                    or earlier.is_fed
                    or not os.path.isdir(folder)
                ):
                    return False
        folders = map(self.repository.absolute, self._folders_of_check(words))
        return os.path.realpath(folder) in map(os.path.realpath, folders)

    @property
    def rule_folders(self) -> list[str]:
        """A project's rules also hold in a repository nested in it, or beside it."""
        folders = [os.path.realpath(self.event.folder), os.getcwd()]
        for folder in folders:
            folders += {os.path.dirname(folder)} - set(folders)
        return folders

    def has_rule_against(self, words: list[str]) -> bool | None:
        """Whether the user has the host deny or ask about it. None if that cannot be told."""
        from clickgit_hooks.rules import any_is_about

        rules = self.host.rules(self.rule_folders, allowing=False)
        return any_is_about(rules, vocabulary.spellings(words))


def _is_explained(command: Command) -> bool:
    if (own := vocabulary.our_words(command.words)) is None:
        return reading.only_looks(command.words) and not command.writes_file
    inner = own[own.index("--") + 1 :] if "--" in own else None
    if own[:1] == ["verify"]:
        return inner is None or vocabulary.is_check(inner) or "--task=" in command.text
    return "".join(own[:1]) in _HARMLESS_VERBS or vocabulary.asks_for_help(own)
