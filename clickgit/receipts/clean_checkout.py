"""A temporary checkout of a commit, which borrows what is installed and changes nothing else."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from clickgit.git.repository import NO_HOOKS, Repository, checkout_of, open_checkout
from clickgit.git.submodules import Submodule, submodules
from clickgit.inputs.checked_out import line_end_options
from clickgit.inputs.commit import Commit
from clickgit.inputs.declared import matching_paths
from clickgit.inputs.installed import is_environment
from clickgit.receipts.provenance import built_from_other_sources, is_same_project
from clickgit_observers.trace.caches import cache_of

# Tools keep state in these folders by relative path and time, so two checkouts would confuse them.
_BUILD_FOLDERS = {
    "CARGO_TARGET_DIR": "target",
    "CARGO_BUILD_TARGET_DIR": "target",
    "CARGO_BUILD_BUILD_DIR": "target",
    "UV_PROJECT_ENVIRONMENT": ".venv",
    "TOX_WORK_DIR": ".tox",
    "MYPY_CACHE_DIR": ".mypy_cache",
    "RUFF_CACHE_DIR": ".ruff_cache",
    "COVERAGE_FILE": ".coverage",
}
# cargo's own settings may name a shared folder too, and these override them.
_ALWAYS_FOR_CARGO = ("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
_PACKAGE_FOLDERS = (".bin", ".pnpm", "node_modules")


@contextmanager
def clean_checkout(commit: Commit) -> Iterator[Repository]:
    source = commit.repository
    with TemporaryDirectory(prefix="git-click-checkout-", ignore_cleanup_errors=True) as parent:
        folder = os.path.join(os.path.realpath(parent), os.path.basename(source.root) or "tree")
        options = (*NO_HOOKS, "-c", "core.sparseCheckout=false", *line_end_options(source))
        source.git(*options, "worktree", "add", "--quiet", "--detach", folder, commit.id)
        try:
            checkout = open_checkout(folder)
            _fill_submodules(checkout, source)
            if source.root:
                _borrow_node_packages(commit, checkout)
                _copy_declared_inputs(commit, checkout)
            yield checkout
        finally:
            source.try_git("worktree", "remove", "--force", "--force", folder)


def moved_variables(env: dict[str, str], commit: Commit, checkout: Repository) -> dict[str, str]:
    """Those that would lead a check back to the user's files, with their new values."""
    moved, root = {}, checkout.root
    if "pnpm-lock.yaml" in commit.entries:  # or pnpm would install over the borrowed packages
        moved["pnpm_config_verify_deps_before_run"] = "false"
    for name, value in env.items():
        parts = re.split(r"([:=\s]|^-[IL])", value)
        paths = [_counterpart(commit, it, root) if os.path.isabs(it) else it for it in parts]
        if paths != parts and name != "OLDPWD":
            moved[name] = "".join(paths)
    has_crates = any(path.endswith("Cargo.toml") for path in commit.entries)
    for name, folder in _BUILD_FOLDERS.items():
        is_outside = os.path.isabs(value := env.get(name, "")) or value.startswith("..")
        if is_outside or (has_crates and not value and name in _ALWAYS_FOR_CARGO):
            start = root if _is_ignored(checkout, folder) else os.path.dirname(root)
            moved[name] = os.path.join(start, folder)
    return moved


def _counterpart(commit: Commit, path: str, root: str) -> str:
    """The same place under `root`, if the path is in a tree of the project and not installed."""
    real = os.path.realpath(path)
    tree = checkout_of(real)
    while tree and not is_same_project(commit, tree):
        tree = checkout_of(os.path.dirname(tree)) if tree != os.path.dirname(tree) else ""
    name = os.path.relpath(real, tree) if tree else ""
    if not tree or tree == root or name.split(os.sep)[0] == ".git":
        return path
    # A repository of dotfiles has the home folder for its root, and all the user's tools in it.
    is_home = tree == os.path.realpath(os.path.expanduser("~"))
    if (is_home and not commit.has(name)) or is_environment(tree, name.replace(os.sep, "/")):
        return path
    return os.path.normpath(os.path.join(root, name))


def _fill_submodules(checkout: Repository, source: Repository | None) -> None:
    """Without `--init`, which would write to the settings that all work trees share."""
    if not os.path.exists(listed := checkout.absolute(".gitmodules")):
        return
    for module in submodules(checkout, "--file", listed):
        entry = checkout.git_text("ls-tree", "HEAD", "--", module.path).split()
        if not module.is_cloned or entry[1:2] != ["commit"]:
            continue
        own = source and _own_copy(source, module, entry[2])
        url = own.git_dir if own else _url_of(source or checkout, module)
        settings = [f"submodule.{module.name}.{it}" for it in (f"url={url}", "active=true")]
        settings += ["protocol.file.allow=always"] if own else []
        options = (word for setting in settings for word in ("-c", setting))
        update = ("submodule", "--quiet", "update", "--checkout", "--", module.path)
        checkout.git(*NO_HOOKS, *options, *update)
        _fill_submodules(open_checkout(checkout.absolute(module.path)), own)


def _own_copy(source: Repository, module: Submodule, oid: str) -> Repository | None:
    """The user's own has commits that are not pushed yet, and needs no network."""
    folders = (
        os.path.join(it, "modules", module.name) for it in (source.git_dir, source.common_dir)
    )
    copies = [Repository("", folder, folder) for folder in folders if os.path.isdir(folder)]
    if source.root and os.path.lexists(source.absolute(f"{module.path}/.git")):
        copies.insert(0, open_checkout(source.absolute(module.path)))
    return next((it for it in copies if not it.try_git("cat-file", "-e", oid).returncode), None)


def _url_of(repository: Repository, module: Submodule) -> str:
    url = repository.config(f"submodule.{module.name}.url") or module.url
    if not url.startswith(("./", "../")):
        return url
    base = repository.config("remote.origin.url").rstrip("/") or repository.root
    base, url = base + "/", url.removeprefix("./")
    while url.startswith("../"):
        base, url = re.sub(r"[^/:]*/$", "", base), url[3:]
    return base + url


def _borrow_node_packages(commit: Commit, checkout: Repository) -> None:
    source, root = commit.repository, checkout.root
    folders = (
        it.removesuffix("package.json") for it in commit.entries if it.endswith("/package.json")
    )
    above = [source.root, *map(str, Path(source.root).parents)]
    top = next((it for it in above if os.path.isdir(f"{it}/node_modules")), source.root)
    for folder, start in (("", top), *((it, source.absolute(it)) for it in folders)):
        name, modules = f"{folder}node_modules", os.path.join(start, "node_modules")
        if os.path.isdir(modules) and not commit.has(name):
            # Node looks upward too, and there they do not make the checkout dirty.
            is_aside = not folder and not _is_ignored(checkout, name)
            target = os.path.join(os.path.dirname(root) if is_aside else root, name)
            _link_packages(commit, modules, target, root)


def _is_ignored(checkout: Repository, folder: str) -> bool:
    return not checkout.try_git("check-ignore", "--no-index", "-q", folder + "/").returncode


def _link_packages(commit: Commit, modules: str, target: str, root: str) -> None:
    """One by one, so that a workspace's own packages are the checkout's, and caches are new."""
    os.mkdir(target)
    for entry in os.scandir(modules):
        place = os.path.join(target, entry.name)
        if (entry.name.startswith("@") or entry.name in _PACKAGE_FOLDERS) and entry.is_dir():
            _link_packages(commit, entry.path, place, root)
        elif entry.is_file(follow_symlinks=False):
            shutil.copy2(entry.path, place)  # a package manager may write to its records
        elif not cache_of(f"/node_modules/{entry.name}"):
            real = _counterpart(commit, entry.path, root) if entry.is_symlink() else entry.path
            os.symlink(real, place, target_is_directory=entry.is_dir())


def _copy_declared_inputs(commit: Commit, checkout: Repository) -> None:
    """Those that Git ignores, unless they may have been built from other sources than these."""
    source = commit.repository
    patterns = {it for name in commit.policy["checks"] for it in commit.rules(name)["inputs"]}
    paths = [path for pattern in patterns for path in matching_paths(source, *pattern)]
    paths += (source.absolute(it) for it, _ in patterns if it.endswith("/"))
    names = [source.relative(it) + "/" * os.path.isdir(it) for it in paths if os.path.exists(it)]
    feed = os.fsencode("".join(f"./{name}\0" for name in names))
    ignored = checkout.try_git("check-ignore", "-z", "--stdin", feed=feed).stdout
    names = os.fsdecode(ignored).split("\0")[:-1]
    stale = set(built_from_other_sources(commit, names))
    for name in names:
        os.makedirs(checkout.absolute(os.path.dirname(name)), exist_ok=True)
        if not name.endswith("/") and name not in stale:
            shutil.copy2(source.absolute(name), checkout.absolute(name))
