"""A commit under judgement: its tree, and the policy that it is judged by."""

from __future__ import annotations

import os
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from clickgit.git.objects import Objects, Unreadable, open_objects
from clickgit.git.repository import Repository, open_checkout
from clickgit.git.submodules import submodules
from clickgit.git.work_tree import core_digest
from clickgit_policy.compiled import rules_for
from clickgit_policy.fit import safety_test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit_policy.compiled import Policy, Rules

_LARGEST_TEXT = 4 << 20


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

    @cached_property
    def _objects(self) -> Objects:
        return open_objects(self.repository)

    def text(self, path: str) -> bytes:
        """A committed file's content; nothing for anything else, or for a very large one."""
        entry = self.entries.get(path)
        try:
            return self._objects.blob(entry.oid, _LARGEST_TEXT) if entry else b""
        except Unreadable:
            return b""

    @cached_property
    def _submodules(self) -> dict[str, Commit]:
        """Those that a clone would get, as far as the work tree has their commits."""
        listed, found = self.entries.get(".gitmodules"), {}
        for module in submodules(self.repository, "--blob", listed.oid) if listed else ():
            folder, entry = self.repository.absolute(module.path), self.entries.get(module.path)
            if entry and module.is_cloned and os.path.lexists(os.path.join(folder, ".git")):
                inner = open_checkout(folder)
                if tree := inner.resolve(entry.oid + "^{tree}"):
                    found[module.path] = Commit(inner, entry.oid, tree, self.policy)
        return found

    def has(self, path: str) -> bool:
        """Whether a fresh clone has it, with its submodules."""
        return path in self.entries or any(
            path.startswith(place + "/") and inner.has(path[len(place) + 1 :])
            for place, inner in self._submodules.items()
        )

    @cached_property
    def tags(self) -> str:
        """A digest of the tags on it and its ancestors, which `git describe` goes by."""
        asked = ("for-each-ref", "--format=%(refname) %(objectname)", "--merged", self.id)
        return sha256(self.repository.git(*asked, "refs/tags/")).hexdigest()
