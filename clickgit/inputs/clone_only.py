"""The refs and Git settings that this clone has, and a fresh one would lack."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable

from clickgit.git.repository import Repository
from clickgit.inputs.footprint import parents

# Git consults notes and replacements unasked.
_SHARED_REFS = ("refs/remotes/origin/", "refs/notes/", "refs/replace/", "refs/click/")
_USUAL_SETTING = re.compile(
    r"(?:remote\.origin|branch|submodule|extensions|user)\..+|core\.(?:repositoryformatversion"
    r"|filemode|bare|logallrefupdates|ignorecase|symlinks|precomposeunicode|worktree)"
).fullmatch


def spellings(ref: str) -> list[str]:
    """The names by which Git finds it, the shortest last."""
    return [ref.split("/", steps)[-1] for steps in range(3)]


def was_asked_for(ref: str, tried: Collection[str], listed: Collection[str]) -> bool:
    """Git tries the loose path of a ref that it is asked for, even of a packed one.

    So does a listing, but only a search by name goes on to try that name as a remote's.
    """
    folders = [it for it in parents(ref) if it != "refs"] or ["refs"]
    is_sought = any(f"refs/remotes/{name}/HEAD" in tried for name in spellings(ref))
    return ref in tried and (is_sought or not any(it in listed for it in folders))


def all_refs(repository: Repository) -> list[str]:
    return repository.git_text("for-each-ref", "--format=%(refname)").splitlines()


def private_refs(repository: Repository, refs: Iterable[str]) -> list[str]:
    """A clone has the branch under test, the default one, and what the remote has."""
    if not (refs := [it for it in refs if not it.startswith(_SHARED_REFS)]):
        return []

    def full_name(name: str) -> str:
        asked = ("rev-parse", "--verify", "-q", "--symbolic-full-name", name)
        return os.fsdecode(repository.try_git(*asked).stdout).strip()

    def is_published(ref: str) -> bool:
        """Git keeps no record of which tags were pushed, so go by their commits."""
        asked = ("rev-list", "-1", ref, "--not", "HEAD", "--remotes", "--")
        return ref.startswith("refs/tags/") and not repository.try_git(*asked).stdout

    default = spellings(full_name("refs/remotes/origin/HEAD"))[-1].removeprefix("origin/")
    shared = {f"refs/heads/{it}" for it in ([default] if default else ["main", "master"])}
    shared |= {full_name("HEAD"), full_name("@{upstream}")}  # `git status` compares the two
    return [it for it in refs if it not in shared and not is_published(it)]


def private_settings(repository: Repository) -> list[str]:
    words = repository.git_text("config", "--list", "--show-scope", "-z").split("\0")
    rows = list(zip(words[::2], words[1::2], strict=False))
    usual = {row for scope, row in rows if scope in ("system", "global")}
    own = (row for scope, row in rows if scope in ("local", "worktree") and row not in usual)
    return sorted(key for key in {row.partition("\n")[0] for row in own} if not _USUAL_SETTING(key))
