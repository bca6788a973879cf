"""Everything that a command needs to know about the repository that it runs in."""

from __future__ import annotations

import os

from clickgit.base.console import some
from clickgit.base.environment import callers_environment
from clickgit.base.errors import Refusal
from clickgit.base.records import NamedTuple
from clickgit.git.private_folder import PrivateFolder
from clickgit.git.repository import NoRepository, Repository, discover
from clickgit.inputs.setting import Setting
from clickgit.model.check import PLATFORM, Check
from clickgit.model.places import Site
from clickgit.store.key import Key, load_key
from clickgit.store.passes import PassStore
from clickgit.store.policy import head_policy
from clickgit_observers.files import read_small
from clickgit_policy.compiled import rules_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from clickgit_policy.compiled import Policy

MODES = ("auto", "authoritative", "shadow", "off")


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise Refusal("The current folder no longer exists.", "Change to one that does.") from None


class Context(NamedTuple):
    """Frozen, and handed down. `open_context` makes one."""

    repository: Repository
    private: PrivateFolder
    key: Key
    site: Site
    store: PassStore
    env: dict[str, str]  # the caller's
    commit: str  # HEAD; empty before the first commit
    policy: Policy
    mode: str  # of the observer
    hands_on_stdin: bool = True  # checks that run side by side get none
    knows_environment: bool = True  # a hook has another one than the shell that runs checks
    session: str = ""  # of the agent that is asking
    contract: str = ""  # the id of the one that it works under
    # In a temporary checkout: the variables that would lead out of it, with their new values.
    moved: Callable[[dict[str, str]], dict[str, str]] | None = None

    def require_commit(self) -> None:
        if not self.commit:
            hint = "Evidence is kept on commits, so make the first one."
            raise NoRepository("This repository has no commit yet.", hint)

    def check(
        self,
        argv: list[str],
        folder: str,
        group: list[list[str]] | None = None,
        known_as: str | None = None,
    ) -> Check:
        """The check for a command. It is a named one if a definition says exactly the same.

        A hook, which cannot compare variables, gives the name that it was `known_as`.
        """
        place = self.repository.relative(folder)
        same = (
            name
            for name, settings in self.policy["checks"].items()
            if (settings["run"], settings["folder"]) == (argv, place)
            and (
                settings["env"].items() <= self.env.items()
                if known_as is None
                else name == known_as
            )
        )
        return self._check(self.policy, next(same, ""), argv, folder, group)

    def defined_check(self, policy: Policy, name: str) -> Check:
        settings = policy["checks"][name]
        folder = os.path.realpath(self.repository.absolute(settings["folder"]))
        return self._check(policy, name, settings["run"], folder)

    def _check(
        self,
        policy: Policy,
        name: str,
        argv: list[str],
        folder: str,
        group: list[list[str]] | None = None,
    ) -> Check:
        check_id = self.key.digest("check", PLATFORM, self.repository.root, folder, name, *argv)
        words = map(self.site.unspelled, (folder, name, *argv))
        command = self.key.digest("command", PLATFORM, *words)
        return Check(
            check_id, argv, folder, name, rules_for(policy, name, argv, group), command=command
        )

    def share_of(self, check: Check, share: Sequence[int]) -> Check:
        if not share or check.share:
            return check
        words = [check.id, str(list(share))]
        if (plan := check.rules["plan"]) and not check.is_split:  # another map deals other tests
            words += plan["digest"], str(sorted(plan["seconds"].items()))
        share_id = self.key.digest("share", *words)
        return check._replace(id=share_id, share=share, command="")

    def named_checks(self, names: list[str]) -> list[Check]:
        """The checks with these names, or every named check if none is given."""
        defined = self.policy["checks"]
        if problem := self.policy["problems"].get("config") or self.policy["draft_problem"]:
            raise Refusal(problem)
        if not defined:
            hint = "Give a command after `--`, or let `git click init` propose some checks."
            raise Refusal("This repository has no named checks.", hint)
        checks = []
        for name in dict.fromkeys(names or defined):
            if name not in defined:
                hint = f"There is {some(list(defined), 8)}; a command goes after `--`."
                raise Refusal(f"No check is named {name!r}.", hint)
            checks.append(self.defined_check(self.policy, name))
        return checks

    def setting(self, check: Check) -> Setting:
        env = self.env | check.rules["env"]
        if "PWD" in env and check.folder != current_folder():
            env["PWD"] = check.folder
        env |= self.moved(env) if self.moved else {}
        # A check with a timeout has a process group of its own, which may not read a terminal.
        gives_stdin = self.hands_on_stdin and not (check.rules["timeout"] and os.isatty(0))
        caller = env, gives_stdin, self.knows_environment, self.session
        return Setting(self.repository, self.private, self.key, self.site, check, *caller)


def open_context(
    repository: Repository | None = None, hands_on_stdin: bool = True, session: str = ""
) -> Context:
    repository = repository or discover(current_folder())
    if not repository.root:
        raise NoRepository("This repository has no work tree.", "Run this in a checkout.")
    private = PrivateFolder(repository)
    key, env = load_key(private), callers_environment()
    home = os.path.realpath(env.get("HOME") or os.sep).rstrip(os.sep)
    site = Site(repository.root, home, repository.git_dir, repository.common_dir)
    store, mode = PassStore(repository, private, key, site), observer_mode(private)
    commit, policy = head_policy(repository, private)
    caller = hands_on_stdin, True, session
    return Context(repository, private, key, site, store, env, commit, policy, mode, *caller)


def files_only(repository: Repository) -> Context:
    """For a hook or a server, whose variables and standard input are not the check's."""
    return open_context(repository, hands_on_stdin=False)._replace(knows_environment=False)


def observer_mode(private: PrivateFolder) -> str:
    if asked := os.environ.get("CLICK_OBSERVER"):
        if asked not in MODES:
            raise Refusal(f"CLICK_OBSERVER is {asked!r}.", f"Use one of {', '.join(MODES)}.")
        return asked
    stored = (read_small(path).strip() for path in private.find("observer"))
    return next((mode for text in stored for mode in MODES if mode.encode() == text), MODES[0])
