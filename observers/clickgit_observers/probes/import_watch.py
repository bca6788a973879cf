"""Tells the observer what the import system looks for, and patches modules as they are loaded."""

import sys

from .calls import stat_once, tell
from .patching import PATCHES, attempt, replace, wrap
from .protocol import MODULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .patching import Function

DOT_FOLDERS_TOO = ":dot-folders"  # as in `listing`, which a probe cannot import


def listed_so_far() -> "list[str]":
    finders = sys.path_importer_cache.values()
    return [vars(it)["path"] for it in finders if getattr(it, "_path_mtime", -1) != -1]


def install() -> None:
    machinery: Any = sys.modules["_frozen_importlib_external"]
    file_loaders = (machinery.SourceFileLoader, machinery.ExtensionFileLoader)

    @wrap(machinery.FileFinder, "_fill_cache")
    def fill_cache(original: "Function", finder: "Any") -> None:
        original(finder)
        tell("listed", MODULES, finder.path)

    replace(machinery, "_path_stat", stat_once)
    find = machinery.PathFinder._get_spec

    def get_spec(name: str, path: "Any", target: "Any" = None) -> "Any":
        spec = find(name, path, target)
        if spec is None or not isinstance(spec.loader, file_loaders):
            # A bare folder of this name would now be found, as a namespace package.
            folders = [folder for folder in path if isinstance(folder, str)]
            tell("sought", name.rpartition(".")[2].lower(), *folders)
        elif name in PATCHES:
            _patch_once_loaded(spec.loader, PATCHES[name])
        return spec

    replace(machinery.PathFinder, "_get_spec", staticmethod(get_spec))


def _patch_once_loaded(loader: "Any", patch: "Callable[[Any], None]") -> None:
    def exec_module(module: "Any") -> None:
        del loader.exec_module
        loader.exec_module(module)
        attempt(lambda: patch(module))

    loader.exec_module = exec_module
