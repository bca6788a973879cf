"""A short way to our own modules. Python's general search was a fifth of a hit's own time."""

from __future__ import annotations

import marshal
import os
import sys

from clickgit_observers.files import read_small

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, SourceFileLoader
    from types import CodeType, ModuleType
else:  # loading importlib would use up the gain
    ModuleSpec, SourceFileLoader = type(__spec__), type(__spec__.loader)

_PACKAGES = ("clickgit.", "clickgit_policy.", "clickgit_observers.", "clickgit_hooks.")
_ENDING = f"{sys.implementation.cache_tag}.pyc"


# How this Python begins a compiled file that it checks by its source's time and size.
_MARK = read_small(__spec__.cached or "")[:4].ljust(8, b"\0")


class OwnModule(SourceFileLoader):
    """Both the finder and the loader. Whatever is unusual is left to Python's own."""

    def __init__(self, name: str, folder: str, stem: str, source: os.stat_result) -> None:
        super().__init__(name, f"{folder}{os.sep}{stem}.py")
        self.compiled = f"{folder}{os.sep}__pycache__{os.sep}{stem}.{_ENDING}"
        stamp = (int(source.st_mtime) & 0xFFFFFFFF | source.st_size << 32).to_bytes(8, "little")
        self._header = _MARK + stamp

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not (path and name.startswith(_PACKAGES)):
            return None
        folder, stem = path[0], name.rpartition(".")[2]
        if is_package := not os.access(f"{folder}{os.sep}{stem}.py", os.F_OK):
            folder, stem = f"{folder}{os.sep}{stem}", "__init__"
        try:
            loader = cls(name, folder, stem, os.stat(f"{folder}{os.sep}{stem}.py"))
        except OSError:
            return None
        spec = ModuleSpec(name, loader, origin=loader.path)
        spec.has_location, spec.cached = True, loader.compiled
        spec.submodule_search_locations = [folder] if is_package else None
        return spec

    def get_code(self, fullname: str) -> CodeType | None:
        if (data := read_small(self.compiled)).startswith(self._header):
            code: CodeType = marshal.loads(data[len(self._header) :])
            return code
        return super().get_code(fullname)
