"""A sharded run's orders, and the records that each of its processes leaves."""

import os
import sys

from . import import_watch
from .calls import has_type, real_fspath, real_stat, tell
from .patching import replace, wrap
from .protocol import COMMON, EXCHANGE_VARIABLE, ORDERS, REPEAT, RESULT
from .records import as_record, read_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .patching import Function


# Tests may replace these in `os`.
_open, _write, _close, _getpid = os.open, os.write, os.close, os.getpid


class _Exchange:
    def __init__(self) -> None:
        self.folder = os.environ[EXCHANGE_VARIABLE]
        (self.orders,) = read_records(f"{self.folder}/{ORDERS}")
        self.root: str = self.orders["root"] + "/"
        self.result: dict[str, Any] = {}
        self.before_flush: list[Callable[[], None]] = []
        self.is_sharding = False  # the runner's first session has begun
        self.first_process = self._process = _getpid()
        self.part = COMMON
        self._records: list[tuple[Any, ...]] = []
        self._sought: dict[str, set[str]] = {}

    def append(self, name: str, value: "Any") -> None:
        try:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            descriptor = _open(f"{self.folder}/{name}", flags, 0o600)
            data = as_record(value)
            is_whole = _write(descriptor, data) == len(data)
            _close(descriptor)
        except OSError:
            is_whole = False
        if not is_whole:
            tell("lost")

    def is_own_process(self) -> bool:
        return _getpid() == self._process

    def note(self, *record: "Any") -> None:
        """A process that a test forked may end at any moment, so it reports at once."""
        if self.is_own_process():
            self._records.append(record)
        else:
            self.append(f"{self.part}.records", [record])

    def seek(self, folder: str, name: str) -> None:
        patterns = name.lower(), name.lower() + ".*"
        if self.is_own_process():
            self._sought.setdefault(folder, set()).update(patterns)
        else:
            tell("sought", "/".join(patterns), folder)

    def flush(self) -> None:
        for hook in self.before_flush:
            hook()
        sought, self._sought = self._sought, {}
        for folder, patterns in sought.items():
            ordered = sorted(patterns)
            for at in range(0, len(ordered), 200):
                tell("sought", "/".join(ordered[at : at + 200]), folder)
        records, self._records = self._records, []
        self.append(f"{self.part}.records", records)

    def enter(self, part: int) -> None:
        self._process, self.part, self._records, self._sought = _getpid(), part, [], {}
        tell("part", str(part))

    def finish(self) -> None:
        if _getpid() == self.first_process:
            self.flush()
            self.append(RESULT, self.result | {"python": [sys.executable, sys.hexversion]})
            self._process = 0  # whatever still runs reports at once

    def is_projects(self, path: str) -> bool:
        return (path + "/").startswith(self.root) and "/site-packages/" not in path + "/"


def _patterns_for(folder: str) -> str:
    return "__init__.*" if _exchange.is_projects(folder) else import_watch.MODULES


def narrow_import_listings() -> None:
    """Note the names that were sought in the project's folders, so a new file disturbs few."""
    machinery: Any = sys.modules["_frozen_importlib_external"]
    replace(import_watch, "patterns_for", _patterns_for)

    @wrap(machinery.FileFinder, "find_spec")
    def find_spec(original: "Function", finder: "Any", name: str, *args: "Any") -> "Any":
        if _exchange.is_projects(finder.path):
            _exchange.seek(finder.path, name.rpartition(".")[2])
        return original(finder, name, *args)

    @wrap(machinery, "_path_is_mode_type")
    def is_mode_type(original: "Function", path: str, mode: int) -> "Any":
        if not _exchange.is_projects(path):
            return original(path, mode)
        return has_type(
            lambda found: found & 0o170000 == mode, lambda _: original(path, mode), path
        )


def pass_over_known_modules() -> None:
    """Importing these again need not stop for the observer: they are inputs of this run already."""
    machinery: Any = sys.modules["_frozen_importlib_external"]
    known, stat = set(_exchange.orders["known"]), machinery._path_stat
    replace(
        machinery,
        "_path_stat",
        lambda path: real_stat(path, dir_fd=REPEAT) if path in known else stat(path),
    )

    @wrap(machinery.SourceFileLoader, "get_data")
    def get_data(original: "Function", loader: "Any", path: "Any") -> "Any":
        if not (loader.path in known and real_fspath(path).endswith(".pyc")):
            return original(loader, path)
        with machinery._io.FileIO(_open(path, os.O_RDONLY, dir_fd=REPEAT)) as file:
            return file.read()


_exchange = _Exchange()
