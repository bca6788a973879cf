"""What has changed in Git's view since a contract was approved."""

from __future__ import annotations

import os
import time

from clickgit.git.repository import STATUS
from clickgit.store.tasks import digest
from clickgit_observers.files import is_racy, signature
from clickgit_observers.listing import CACHE_NAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.guarded.ledger import Changes, Contract
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository
    from clickgit.model.passes import TreeState


class Work:
    def __init__(self, changes: Changes) -> None:
        self.changes = changes
        self.digest = digest(repr(changes))

    def agents(self, contract: Contract) -> Changes:
        """Less what the user changed between turns, or allowed by a bypass."""
        excused = contract["excused"]
        return {p: states for p, states in self.changes.items() if excused.get(p) != states[1]}

    def outside(self, contract: Contract) -> list[str]:
        return outside(contract, list(self.agents(contract)))


def outside(contract: Contract, paths: list[str]) -> list[str]:
    if not (paths and contract["paths"]):
        return []
    from clickgit_policy.fit import matcher

    is_inside = matcher(contract["paths"])
    return [path for path in paths if not is_inside(path)]


def present_work(repository: Repository, private: PrivateFolder, contract: Contract) -> Work:
    """A hook cannot afford the whole comparison each time, so one `git status` vouches for it."""
    name = f"work/{contract['id']}"
    began, stamp = time.time_ns(), (repository.quick_git(*STATUS), repository.head_stamp())
    known = private.recall(name)
    if known and known[0] == stamp and all(signature(p) == seen for p, seen in known[1].items()):
        return Work(known[2])
    changes, paths = _compare(repository, contract["base"])
    seen = {path: signature(path) for path in (*paths, f"{repository.git_dir}/index")}
    if not any(os.path.isdir(path) or is_racy(it, began) for path, it in seen.items()):
        private.remember(name, (stamp, seen, changes))
    return Work(changes)


def _compare(repository: Repository, base: TreeState) -> tuple[Changes, list[str]]:
    """The changes, and the files whose next change `git status` would not show."""
    from clickgit.git import work_tree

    def as_files(tree: TreeState) -> TreeState:
        dirty = {
            path: [committed, work_tree.without_staging(actual)]
            for path, (committed, actual) in tree["dirty"].items()
            if committed != work_tree.MISSING or CACHE_NAMES.isdisjoint(path.split("/"))
        }
        return {"tree": tree["tree"], "dirty": dirty}

    now = work_tree.tree_state(repository)
    paths = [*map(repository.absolute, (*now["dirty"], *work_tree.hidden_paths(repository)))]
    return work_tree.net_changes(repository, as_files(base), as_files(now)), paths
