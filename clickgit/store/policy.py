"""Policy as a commit has it. Validating costs ten hits, so the result is kept in the index."""

from __future__ import annotations

import os

from clickgit import __version__
from clickgit.git.repository import Repository
from clickgit_observers.files import read_small, signature
from clickgit_policy.compiled import CONFIG, FILES, LARGEST_FILE, no_policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.private_folder import PrivateFolder
    from clickgit_policy.compiled import Policy

# Compiled policy from another build may lack keys.
_LAYOUT = f"{__version__}.{len(no_policy())}.{len(no_policy()['unnamed'])}"


def head_policy(repository: Repository, private: PrivateFolder) -> tuple[str, Policy]:
    """HEAD's commit id (empty before the first commit), and its policy."""
    drafts = [signature(repository.absolute(path)) for path in FILES]
    stamp = f"{_LAYOUT}{repository.head_stamp()}{drafts}"
    name = "head-" + os.path.basename(repository.git_dir)
    known: tuple[str, str, Policy] | None = private.recall(name)
    if known and known[0] == stamp:
        return known[1], known[2]
    commit = repository.resolve("HEAD^{commit}") or ""
    files = _policy_files(repository, commit) if commit else {}
    policy = _compile(repository, private, files)
    edited = [path for path in FILES if _differs(repository, path, files.get(path))]
    if CONFIG in edited and CONFIG not in files:
        from clickgit_policy.load import add_uncommitted_checks

        add_uncommitted_checks(policy, read_small(repository.absolute(CONFIG)))
    policy["uncommitted"] = edited
    private.remember(name, (stamp, commit, policy))
    return commit, policy


def policy_at(repository: Repository, private: PrivateFolder, commit: str) -> Policy:
    return _compile(repository, private, _policy_files(repository, commit))


def _policy_files(repository: Repository, commit: str) -> dict[str, tuple[str, str, str]]:
    """Mode, object id and size by path."""
    files = {}
    for row in repository.git_text("ls-tree", "-l", "--full-tree", commit, *FILES).splitlines():
        mode, _, oid, size, path = row.split()
        files[path] = mode, oid, size
    return files


def _differs(repository: Repository, path: str, committed: tuple[str, str, str] | None) -> bool:
    if not os.path.isfile(repository.absolute(path)):
        return False
    return committed is None or repository.git_text("hash-object", "--", path) != committed[1]


def _compile(
    repository: Repository, private: PrivateFolder, files: dict[str, tuple[str, str, str]]
) -> Policy:
    if not files:
        return no_policy()
    name = f"policy/{_LAYOUT}-" + "-".join(files[p][1] if p in files else "" for p in FILES)
    policy: Policy | None = private.recall(name)
    if policy is None:
        from clickgit_policy.load import compile_policy

        texts: dict[str, bytes | None] = {}
        for path, (mode, oid, size) in files.items():
            if not mode.startswith("100"):
                texts[path] = None
            elif int(size) > LARGEST_FILE:
                texts[path] = bytes(LARGEST_FILE + 1)  # enough to be refused, without reading it
            else:
                texts[path] = repository.git("cat-file", "blob", oid)
        policy = compile_policy(texts)
        private.remember(name, policy)
    return policy
