"""Whose a file of code is: the project's, a library's, or the runner's."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from stat import S_ISLNK
from types import FrameType
from typing import NamedTuple

from ..calls import real_stat
from ..protocol import REPEAT

PROJECT, INSTALLED, STANDARD, RUNNER = "project", "installed", "standard", "runner"
GENERATED = "generated"  # compiled from a string, as a doctest or a template is
PROBE = "probe"
RUNNER_PACKAGES = ("_pytest", "pytest", "pluggy", "iniconfig")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
_realpath, _abspath = os.path.realpath, os.path.abspath  # tests may replace them


class Origin(NamedTuple):
    kind: str
    path: str = ""  # from the root of the work tree, or from the folder that libraries are in

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0] or self.library

    @property
    def library(self) -> str:
        return self.path.partition("/")[0].removesuffix(".py")


class Origins(dict[str, Origin]):
    """By the name that code has for its file."""

    def __init__(self, root: str) -> None:
        self._root = root + "/"
        self._real = {root: root}

    def real(self, path: str) -> str:
        """Without a stop for the observer at each folder."""
        if path not in self._real:
            folder, _, name = path.rpartition("/")
            found = f"{self.real(folder) if folder else ''}/{name}"
            try:
                is_link = S_ISLNK(real_stat(found, dir_fd=REPEAT, follow_symlinks=False).st_mode)
            except (OSError, ValueError):
                is_link = False
            self._real[path] = _realpath(found) if is_link else found
        return self._real[path]

    def in_tree(self, path: str) -> str:
        """Its path from the root; empty for one outside the tree, or installed there."""
        if "/site-packages/" in path or "/dist-packages/" in path:
            return ""
        real = self.real(_abspath(path))
        return real[len(self._root) :] if real.startswith(self._root) else ""

    def is_around_tree(self, path: str) -> bool:
        """Whether it is in the tree, or the tree is in it."""
        return (path + "/").startswith(self._root) or self._root.startswith(path + "/")

    def __missing__(self, name: str) -> Origin:
        origin = self[name] = self._classify(name)
        return origin

    def _classify(self, name: str) -> Origin:
        if name.startswith("<frozen "):
            return Origin(STANDARD, name[8:-1].replace(".", "/") + ".py")
        if name == "<git click probe>":
            return Origin(PROBE)
        if not name.endswith(".py"):
            return Origin(GENERATED)
        _, is_installed, path = name.rpartition("-packages/")
        if not is_installed and name.startswith(_STANDARD_LIBRARY):
            return Origin(STANDARD, name[len(_STANDARD_LIBRARY) :])
        if own := self.in_tree(name):
            return Origin(PROJECT, own)
        if not is_installed:
            folders = (it + "/" for it in sys.path if isinstance(it, str))
            path = name.removeprefix(max(filter(name.startswith, folders), key=len, default="/"))
        return Origin(RUNNER if path.startswith(_RUNNER_FOLDERS) else INSTALLED, path)

    def of_module(self, name: object) -> Origin:
        module = sys.modules.get(name) if isinstance(name, str) else None
        file = namespace_of(module).get("__file__")
        if isinstance(file, str) and file.endswith(".py"):
            return self[file]
        package = str(name).partition(".")[0]
        return Origin(STANDARD if package in sys.stdlib_module_names else INSTALLED, package)

    def callers(self, frame: FrameType | None) -> Iterator[Origin]:
        while frame:
            yield self[frame.f_code.co_filename]
            frame = frame.f_back


_RUNNER_FOLDERS = tuple(it + "/" for it in RUNNER_PACKAGES)
_module_namespace = vars(type(sys))["__dict__"].__get__


def namespace_of(module: object) -> dict[str, object]:
    """Without waking a lazy module. Empty for what is no module."""
    found: dict[str, object] = (
        _module_namespace(module) if issubclass(type(module), type(sys)) else {}
    )
    return found
