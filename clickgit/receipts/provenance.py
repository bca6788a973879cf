"""Did the project's code come from somewhere other than this commit?

An editable install that points at another checkout, or an old copy in site-packages, gives a pass
that says nothing about the files that were committed.
"""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from clickgit.git.repository import NoRepository, Repository, checkout_of, open_checkout
from clickgit.git.work_tree import net_changes, tree_state
from clickgit.inputs.commit import Commit
from clickgit.inputs.installed import CODE, is_environment
from clickgit.model.inputs import FILE, File, Input, State
from clickgit.model.places import Site
from clickgit.receipts.objection import Unqualified
from clickgit_observers import aspects
from clickgit_observers.files import CTIME, is_under, signature
from clickgit_observers.trace.caches import cache_of
from clickgit_policy.compiled import CONFIG

_IMPORT_ROOTS = ("", "src", "lib", "python")


def other_checkout(what: str, checkout: str) -> Unqualified:
    step = f"install the project in this work tree, so that nothing leads to {checkout}"
    why = f"{what} from another checkout, {checkout}"
    return Unqualified(why, first_step=step, used_other_tree=True)


def is_same_project(commit: Commit, checkout: str) -> bool:
    """Whether it is a work tree of this clone, or of one that shares history with the commit."""
    return _is_same_project(commit.repository.common_dir, commit.id, checkout)


@cache
def _is_same_project(common_dir: str, commit: str, checkout: str) -> bool:
    try:
        other = open_checkout(checkout)
    except NoRepository:
        return False
    if other.common_dir == common_dir:
        return True
    head = other.resolve("HEAD") or "HEAD"
    ours = Repository("", common_dir, common_dir)
    if not ours.try_git("merge-base", commit, head).returncode:
        return True
    # It may be ahead of this clone, or shallow.
    policies = ours.resolve(f"{commit}:{CONFIG}"), other.resolve(f"HEAD:{CONFIG}")
    return bool(policies[0] and policies[0] == policies[1]) or _has_commit_of(other, ours, commit)


def _has_commit_of(other: Repository, ours: Repository, commit: str) -> bool:
    recent = ours.git("rev-list", "--max-count=1000", commit)
    return b" commit " in other.try_git("cat-file", "--batch-check", feed=recent).stdout


def built_from_other_sources(commit: Commit, generated: Iterable[str]) -> list[str]:
    """Of these ignored files, those that a fresh clone's install may well make otherwise.

    Nothing says what they were made from, so they speak only for the commit that is checked out,
    and only if they are older than its edits. A version stamp differs in any case.
    """
    source = commit.repository
    if not (products := [it for it in generated if "version" not in os.path.basename(it)]):
        return []
    if (state := tree_state(source))["tree"] != commit.tree:
        return products
    edited = net_changes(source, state, {"tree": commit.tree, "dirty": {}})
    limit = min((signature(source.absolute(it))[CTIME] for it in edited), default=math.inf)
    return [it for it in products if signature(source.absolute(it))[CTIME] >= limit]


def require_own_code(states: dict[Input, State], site: Site, commit: Commit) -> None:
    repository = commit.repository
    files = (
        it
        for it in states
        if isinstance(it, File) and it.aspect in (aspects.READ, *aspects.STATTED)
    )
    used = {
        path: item.aspect
        for item in files
        for path in site.paths(item.place)
        if not states[item].members or os.path.isfile(path)
        if states[item].kind == FILE or states[item].members
    }
    own = {name for name in map(repository.relative, used) if commit.has(name)}
    strangers = {path: it for path, it in used.items() if repository.relative(path) not in own}
    for name, checkout in _in_other_trees(strangers, commit):
        raise other_checkout(f"it used {name}", checkout)
    outside = (path for path in strangers if not is_under(path, repository.root))
    shared = next((path for path in outside if "/.fingerprint/" in path), None)
    if shared and not is_under(shared, os.path.dirname(repository.root) + "/target"):
        _require_no_other_tree(commit, os.path.dirname(shared.partition("/.fingerprint/")[0]))
    read = [path for path, kind in strangers.items() if kind == aspects.READ]
    for installed, committed in _installed_places(read, commit).items():
        copies = {committed + p.removeprefix(installed): p for p in read if p.startswith(installed)}
        if why := _differing_copy(copies, own, commit):
            raise Unqualified(why, first_step="install the project again")


def _in_other_trees(used: dict[str, str], commit: Commit) -> Iterator[tuple[str, str]]:
    root, find_checkout = commit.repository.root, cache(checkout_of)
    for path, kind in sorted(used.items(), key=lambda it: it[1] != aspects.READ):
        checkout = find_checkout(os.path.dirname(path))
        if checkout in ("", root) or (kind != aspects.READ and is_under(checkout, root)):
            continue
        name = os.path.relpath(path, checkout).replace(os.sep, "/")
        if ".git" in name.split("/") or is_environment(checkout, name) or cache_of("/" + name):
            continue
        # A tool in a nested work tree looks at the settings in every folder above it.
        is_above = is_under(root, os.path.dirname(path))
        if is_above and (kind != aspects.READ or _is_as_committed(commit, name, path)):
            continue
        if is_same_project(commit, checkout):
            yield name, checkout


def _require_no_other_tree(commit: Commit, target: str) -> None:
    """cargo goes by relative paths and times, so it takes another tree's build for its own."""
    rows = commit.repository.git_text("worktree", "list", "--porcelain").splitlines()
    if sum(row.startswith("worktree ") for row in rows) > 1:
        step = "give each work tree a target folder of its own"
        why = f"it used earlier builds in {target}, which another work tree may have made"
        raise Unqualified(why, first_step=step, is_local=True)


def _is_as_committed(commit: Commit, name: str, path: str) -> bool:
    found = commit.repository.try_git("hash-object", f"--path={name}", "--", path).stdout
    return name in commit.entries and found.decode().strip() == commit.entries[name].oid


def _differing_copy(copies: dict[str, str], own: set[str], commit: Commit) -> str:
    for name, path in sorted(copies.items()):
        if name in commit.entries:
            if name not in own and not _is_as_committed(commit, name, path):
                return f"it used {path}, an installed copy that differs from {name}"
        # A generated file is one that Git ignores, or a version stamp.
        elif name.endswith(CODE) and "version" not in name:
            asked = ("check-ignore", "--no-index", "-q", "--", name)
            if commit.repository.try_git(*asked).returncode:
                return f"it used {path}, an installed file that the commit lacks"
    return ""


def _import_root(path: str, exists: Callable[[str], bool]) -> str:
    """The folder above a module's outermost package, with a final slash unless it is empty."""
    folder = os.path.dirname(path)
    while folder.strip("/") and exists(folder + "/__init__.py"):
        folder = os.path.dirname(folder)
    return folder and folder + "/"


def _installed_places(strangers: list[str], commit: Commit) -> dict[str, str]:
    """Modules and packages from elsewhere, each with the committed one of the same name."""
    roots = {}
    for name in commit.entries:
        if name.endswith(".py"):
            root = _import_root(name, commit.entries.__contains__)
            in_package = "/" in name.removeprefix(root)
            if in_package or os.path.basename(root.rstrip("/")) in _IMPORT_ROOTS:
                roots[name.removeprefix(root)] = root
    exists, package = cache(os.path.exists), f"/node_modules/{_package_name(commit)}/"
    places = {}
    for path in strangers:
        if package in path and "/node_modules/" not in path.rpartition(package)[2]:
            places[path.rpartition(package)[0] + package] = ""
        elif path.endswith(".py"):
            root = _import_root(path, exists)
            top, slash, _ = (module := path.removeprefix(root)).partition("/")
            # A lone file deep inside site-packages belongs to somebody's namespace package.
            deep = not slash and root.partition("/site-packages/")[2]
            if (
                module in roots
                and not deep
                and top.removesuffix(".py") not in sys.stdlib_module_names
            ):
                places[root + top + slash] = roots[module] + top + slash
    return places


def _package_name(commit: Commit) -> str:
    try:
        manifest = commit.repository.git("cat-file", "blob", commit.entries["package.json"].oid)
        return str(json.loads(manifest)["name"])
    except (KeyError, TypeError, ValueError):
        return ""
