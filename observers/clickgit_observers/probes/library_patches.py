"""Tells the observer why the standard library makes and lists folders."""

import os
from stat import S_ISDIR, S_ISREG

from .calls import has_type, real_fspath, real_stat, tell, with_purpose
from .import_watch import DOT_FOLDERS_TOO
from .patching import PATCHES, attempt, replace, wrap
from .protocol import DISTRIBUTIONS, MODULES, REPEAT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .patching import Function

_scandir = os.scandir  # tests may replace it


def _is_cache_folder(path: str) -> bool:
    """pytest makes sure of one for each module that it rewrites, in five stops."""
    is_cache = path.startswith("/") and path.endswith("/__pycache__")
    return is_cache and S_ISDIR(real_stat(path, dir_fd=REPEAT).st_mode)


def _patch_folder_maker(owner: "Any", name: str, exist_ok_at: int) -> None:
    @wrap(owner, name)
    def make(original: "Function", /, *args: "Any", **keywords: "Any") -> "Any":
        __tracebackhide__ = True
        exist_ok = args[exist_ok_at] if len(args) > exist_ok_at else keywords.get("exist_ok")
        if exist_ok and attempt(lambda: _is_cache_folder(real_fspath(args[0]))):
            return None
        return with_purpose("preparing" if exist_ok else "", original, *args, **keywords)


def _patch_glob(module: "Any") -> None:
    def explain(folder: str, pattern: str, dir_fd: "int | None", *_: "Any") -> None:
        # The observer ignores case, which only widens a pattern that is this plain.
        plain = pattern.isascii() and pattern.isprintable() and not {"[", "?"} & set(pattern)
        if plain and dir_fd is None and module.os.scandir is _scandir:
            tell("listed", pattern.lower(), folder or ".")

    @wrap(module, "_glob1")
    def glob1(original: "Function", *args: "Any", **keywords: "Any") -> "Any":
        names = original(*args, **keywords)
        attempt(lambda: explain(*args))
        return names


def _patch_metadata(module: "Any") -> None:
    @wrap(module.FastPath, "children")
    def children(original: "Function", path: "Any", *args: "Any", **keywords: "Any") -> "Any":
        found = original(path, *args, **keywords)
        attempt(lambda: tell("listed", DISTRIBUTIONS, str(path.root)))
        return found


def _patch_unittest(module: "Any") -> None:
    class Standin:
        """A module with a few functions replaced, which only discovery gets to see."""

        def __init__(self, real: "Any", **replaced: "Any") -> None:
            vars(self).update(replaced, _real=real)

        def __getattr__(self, name: str) -> "Any":
            return getattr(self._real, name)

    def listdir(folder: str) -> "list[str]":
        names = os.listdir(folder)
        tell("listed", f"{MODULES}/{DOT_FOLDERS_TOO}", folder)
        return names

    path = Standin(
        os.path,
        isfile=lambda name: has_type(S_ISREG, os.path.isfile, name),
        isdir=lambda name: has_type(S_ISDIR, os.path.isdir, name),
    )
    replace(module, "os", Standin(os, listdir=listdir, path=path))


def install() -> None:
    PATCHES["os"] = lambda module: _patch_folder_maker(module, "makedirs", 2)
    PATCHES["pathlib"] = lambda module: _patch_folder_maker(module.Path, "mkdir", 3)
    PATCHES["glob"] = _patch_glob
    PATCHES["importlib.metadata"] = PATCHES["importlib_metadata"] = _patch_metadata
    PATCHES["unittest.loader"] = _patch_unittest
