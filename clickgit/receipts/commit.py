"""A commit under judgement: its tree, and the policy that it is judged by."""

from __future__ import annotations

from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from clickgit.repository import Repository
from clickgit.worktree import core_digest
from clickgit_policy.compiled import rules_for
from clickgit_policy.fit import safety_test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit_policy.compiled import Policy, Rules


def definition_digest(rules: Rules) -> str:
    return sha256(rules["digest"].encode("utf-8", "surrogatepass")).hexdigest()


class Entry(NamedTuple):
    mode: str
    kind: str
    oid: str


class Commit:
    def __init__(
        self, repository: Repository, oid: str, tree: str, policy: Policy, redefined: bool = False
    ) -> None:
        self.repository = repository
        self.id = oid
        self.tree = tree
        self.policy = policy
        self.redefined = redefined  # its checks are those that it defines otherwise than its base
        self._cores: dict[str, str] = {}

    def rules(self, name: str) -> Rules:
        return rules_for(self.policy, name, self.policy["checks"][name]["run"])

    def core(self, rules: Rules) -> str | None:
        """Equal for two trees only under the same policy, as the policy files are in it."""
        safe = rules["safe_changes"]
        if safe is None:
            return None
        key = str((safe["digest"], safe["paths"], rules["dependencies"], rules["inputs"]))
        if key not in self._cores:
            digest = core_digest(self.repository, self.tree, safety_test(rules))
            self._cores[key] = sha256((safe["digest"] + digest).encode()).hexdigest()
        return self._cores[key]

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Every file, folder and submodule, by path."""
        rows = self.repository.git_text("ls-tree", "-r", "-t", "-z", "--full-tree", self.tree)
        parts = (row.partition("\t") for row in rows.split("\0")[:-1])
        return {path: Entry(*head.split()) for head, _, path in parts}

    def in_submodule(self, path: str) -> bool:
        while path := path.rpartition("/")[0]:
            if path in self.entries:
                return self.entries[path].kind == "commit"
        return False
