"""Where a commit left its base, also in a shallow clone, whose history must stay as it is."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from clickgit.base.console import say
from clickgit.base.errors import GitError, Refusal
from clickgit.git.remote import default_remote
from clickgit.git.repository import NO_HOOKS, Repository
from clickgit_observers.files import read_small

_FETCH = (
    *(*NO_HOOKS, "fetch", "--quiet", "--no-tags", "--no-auto-gc"),
    *("--no-write-fetch-head", "--no-recurse-submodules"),
)
_DEPTHS = (32, 1_024, 2**31 - 1)  # the last is Git's number for all
_TRANSPORT_SETTINGS = r"^(http|credential|url|protocol|ssh)\.|^core\.(sshcommand|askpass)$"


@cache
def branch_points(repository: Repository, base: str, oid: str) -> list[str]:
    """Their merge bases. In doubt it is the base itself, which excuses the commit from nothing."""
    found, cuts = _merge_bases(repository, base, oid)
    if not cuts:
        return found or [base]
    # A shallow clone hides a commit's parents from everything but this.
    header = repository.git_text("cat-file", "commit", oid).partition("\n\n")[0]
    if f"parent {base}" in header.split("\n"):
        return [base]
    try:
        remote = default_remote(repository)
        found = _merge_bases_on(remote, repository, base, oid)
        # To fetch one that is here would cut the history behind it.
        if absent := [each for each in found if not repository.resolve(each + "^{commit}")]:
            repository.git(*_FETCH, "--depth=1", "--", remote, *absent)
    except Refusal as error:
        say(f"{oid[:12]} counts as up to date, as its history could not be fetched. {error}")
        return [base]
    return found or [base]


def _merge_bases(repository: Repository, base: str, oid: str) -> tuple[list[str], set[str]]:
    """With the commits at which history is cut, if a later merge base may lie behind them."""
    found = repository.try_git("merge-base", "--all", base, oid).stdout.decode().split()
    cuts = set(read_small(f"{repository.common_dir}/shallow").decode().split())
    if not cuts or found in ([base], [oid]):
        return found, set()
    return found, cuts & set(repository.git_text("rev-list", base, oid, "--not", *found).split())


def _merge_bases_on(remote: str, repository: Repository, base: str, oid: str) -> list[str]:
    with TemporaryDirectory(prefix="git-click-history-") as folder:
        scratch = _borrowing_copy(repository, remote, folder)
        found, cuts = _merge_bases(scratch, base, oid)
        for depth in _DEPTHS:
            scratch.git(*_FETCH, "--filter=tree:0", f"--depth={depth}", "origin", *cuts)
            found, cuts = _merge_bases(scratch, base, oid)
            if not cuts:
                return found
    raise GitError("The remote is shallow too.")


def _borrowing_copy(repository: Repository, remote: str, folder: str) -> Repository:
    """A bare repository with the same commits, which reaches the remote in the same way."""
    scratch = Repository("", folder, folder)
    hashing = repository.git_text("rev-parse", "--show-object-format")
    scratch.git("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}")
    Path(folder, "objects/info/alternates").write_text(f"{repository.common_dir}/objects\n")
    Path(folder, "shallow").write_bytes(read_small(f"{repository.common_dir}/shallow"))
    url = repository.config(f"remote.{remote}.url")
    path = Path(repository.absolute(url))
    scratch.git("config", "remote.origin.url", str(path) if path.exists() else url)
    asked = ("config", "--local", "--includes", "-z", "--get-regexp", _TRANSPORT_SETTINGS)
    for setting in repository.try_git(*asked).stdout.decode().split("\0")[:-1]:
        name, has_value, value = setting.partition("\n")
        scratch.git("config", "--add", name, value if has_value else "true")
    return scratch
