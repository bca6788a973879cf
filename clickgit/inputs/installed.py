"""What a work tree may hold beside its commit: installed environments, caches and litter."""

from __future__ import annotations

import os
import re
from functools import cache

from clickgit_observers.files import read_small
from clickgit_observers.trace.caches import PROGRESS_FILES, REPORTS, cache_of

CODE = (
    *(".py", ".pyi", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".go"),
    *(".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".rb", ".sh", ".pl", ".pm", ".t", ".php"),
    *(".java", ".kt"),
)
# What lies below one of these is there for the tests, whatever it looks like.
_FIXTURES = re.compile(r"_*fixtures?_*|testdata").fullmatch
_INSTALLED = re.compile(
    r"node_modules|\.venv|\.tox|\.nox|\.pixi|\.direnv|\.eggs|__pypackages__|.+\.(?:egg|dist)-info"
    r"|\.yarn|\.pnp\..+|\.pnpm-store|\.bundle|\.hypothesis"
    r"|\.(?:python|node|ruby)-version|\.tool-versions|\.pdm-python"
).fullmatch
# An install writes each beside its manifest, where a project does not commit it.
_LOCK_FILES = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock"), "pyproject.toml"),
    **dict.fromkeys(
        ("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"), "package.json"
    ),
    "Cargo.lock": "Cargo.toml",
    "Gemfile.lock": "Gemfile",
    "composer.lock": "composer.json",
}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "composer/installed.json")
_LITTER = re.compile(
    r"(?:^|/)(?:\.DS_Store|Thumbs\.db|\.idea|\.vscode|\.claude|\.codex|\.cursor|\.husky|\.envrc"
    r"|[^/]+(?:\.sw[op]|~)|htmlcov|coverage(?:\.xml)?|junit\.xml|\.benchmarks)(?:$|/)"
).search
_COVERAGE_PAGES = re.compile(
    r"(?:^|/)coverage/(?:lcov-report/)?(?:prettify|sorter|block-navigation)\.js$"
).search


def is_litter(path: str) -> bool:
    """Editors and reports leave it. It counts only if the run read it."""
    return bool(_LITTER(path))


def is_environment(root: str, path: str) -> bool:
    """Whether the path, from `root`, is or lies in something that an install has made."""
    folder, _, name = path.rpartition("/")
    is_inside = _holds_environment(root, folder) if folder else None
    return _is_installed(root, path, name) if is_inside is None else is_inside


@cache
def _holds_environment(root: str, folder: str) -> bool | None:
    """None if that depends on what lies further down."""
    parent, _, name = folder.rpartition("/")
    if (above := _holds_environment(root, parent) if parent else None) is not None:
        return above
    return False if _FIXTURES(name) else _is_installed(root, folder, name) or None


def _is_installed(root: str, path: str, name: str) -> bool:
    if name in _LOCK_FILES:
        return os.path.exists(os.path.join(root, os.path.dirname(path), _LOCK_FILES[name]))
    marks = (os.access(f"{root}/{path}/{mark}", os.F_OK) for mark in _ENVIRONMENT_MARKS)
    return bool(_INSTALLED(name)) or (not name.endswith(CODE) and any(marks))


def is_cache(root: str, path: str, programs: set[str]) -> bool:
    """A build folder is one only to a run whose `programs` bring it up to date."""
    rooted = "/" + path
    if named := cache_of(rooted):
        return not named.is_real(rooted)
    if PROGRESS_FILES(rooted) or REPORTS(rooted) or _COVERAGE_PAGES(path):
        return True
    steps = path.split("/")
    keepers = (_keeper(os.path.join(root, *steps[: at + 1])) for at in range(len(steps)))
    return any(keeper == "" or keeper in programs for keeper in keepers)


@cache
def _keeper(folder: str) -> str | None:
    """The program whose build folder this is; empty for any other cache; else None."""
    if tag := read_small(os.path.join(folder, "CACHEDIR.TAG")):
        return "cargo" if b"cargo" in tag else ""
    return "cmake" if os.path.exists(os.path.join(folder, "CMakeCache.txt")) else None
