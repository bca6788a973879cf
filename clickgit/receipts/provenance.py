"""Did the project's code come from somewhere other than this commit?

An editable install that points at another checkout, or an old copy in site-packages, gives a pass
that says nothing about the files that were committed.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import cache

from clickgit.receipts.commit import Commit

_CODE = (
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".jsx",
    ".ts",
    ".tsx",
    ".go",
    ".rs",
    ".c",
    ".h",
    ".cpp",
    ".rb",
    ".sh",
)
_IMPORT_ROOTS = ("", "src", "lib", "python")


def foreign_code(read: list[str], commit: Commit) -> str:
    """Why the files in `read` disqualify a pass for this commit; empty if they do not."""
    repository = commit.repository
    own = {repository.relative(path) for path in read} & commit.entries.keys()
    strangers = [p for p in read if p.endswith(_CODE) and repository.relative(p) not in own]
    checkout_of = cache(_checkout_of)
    for path in strangers:
        checkout = checkout_of(os.path.dirname(path))
        if (
            checkout
            and checkout != repository.root
            and not commit.in_submodule(repository.relative(path))
        ):
            name = os.path.relpath(path, checkout).replace(os.sep, "/")
            if name in commit.entries and name not in own:
                return f"it used {name} from another checkout, {checkout}"
    copies = [pair for pair in _installed_copies(strangers, commit) if pair[1] not in own]
    for path, name in copies:
        found = repository.try_git("hash-object", f"--path={name}", "--", path).stdout
        if found.decode().strip() != commit.entries[name][1]:
            return f"it used {path}, an installed copy that differs from {name}"
    return ""


def _checkout_of(folder: str) -> str:
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return folder


def _import_root(path: str, exists: Callable[[str], bool]) -> str:
    folder = os.path.dirname(path)
    while folder.strip("/") and exists(folder + "/__init__.py"):
        folder = os.path.dirname(folder)
    return folder


def _installed_copies(strangers: list[str], commit: Commit) -> Iterator[tuple[str, str]]:
    """Files from elsewhere, each with the committed file that is imported by the same name."""
    modules = {}
    for name in commit.entries:
        if name.endswith(".py"):
            root = _import_root(name, commit.entries.__contains__)
            if root.rpartition("/")[2] in _IMPORT_ROOTS or root != os.path.dirname(name):
                modules[name.removeprefix(root).lstrip("/")] = name
    exists, package = cache(os.path.exists), f"/node_modules/{_package_name(commit)}/"
    for path in strangers:
        if path.endswith(".py"):
            installed = path.partition("/site-packages/")[2]
            module = installed or os.path.relpath(path, _import_root(path, exists))
            top = module.removesuffix(".py").partition("/")[0]
            if module in modules and top not in sys.stdlib_module_names:
                yield path, modules[module]
        elif (name := path.rpartition(package)[2]) != path and name in commit.entries:
            yield path, name


def _package_name(commit: Commit) -> str:
    try:
        manifest = commit.repository.git("cat-file", "blob", commit.entries["package.json"][1])
        return str(json.loads(manifest)["name"])
    except (KeyError, TypeError, ValueError):
        return ""
