"""The named tool caches, and the programs that manage their own output.

A cache is one only for the programs that own it. To any other it holds ordinary files.
"""

from __future__ import annotations

import re

from clickgit_observers.aspects import PROGRESS_ENDINGS
from clickgit_observers.events import PREPARING, READ, SEEKING, STAT

_PYTHON = r"python.*|pypy.*|\(preparing.*"
_NODE = r"node|nodejs|bun|esbuild"
_GO = r"go|compile|link|asm|cgo|vet|cover|gofmt"
_EVERY_FILE = r"[^/]$"


class Cache:
    def __init__(
        self,
        paths: str,
        owners: str,
        warm: bool = False,
        real: str = "",
        marker: str = "",
        real_looks: int = READ,
        entries: str = "",
        is_rewritten: bool = False,
    ) -> None:
        self.paths = paths
        self.starts = re.compile(paths).match  # just after a slash
        self.is_owner = re.compile(owners).fullmatch
        self.warm = warm  # it lets its tool skip reading sources
        self.real = real  # files in it that do decide a result when they are read
        self.real_looks = real_looks
        self.marker = marker  # a file that its folder gets when it is made, and never again
        self.entries = entries  # files in it that may stand for a file which the tool then ignores
        self.is_rewritten = is_rewritten  # every edit changes them, so the marker stands for them

    def marker_beside(self, path: str) -> str:
        """The marker of the cache that holds `path`; empty if it has none."""
        found = list(re.finditer(f"/(?:{self.paths})", path)) if self.marker else []
        return path[: found[-1].end()] + self.marker if found else ""

    def is_real(self, path: str) -> bool:
        return bool(self.real and re.search(self.real, path))

    def is_entry(self, path: str) -> bool:
        return bool(self.entries and re.search(self.entries, path))


# Python hides in programs of any name, and most others only pass by. These ask on purpose.
BYTECODE = Cache(
    r"__pycache__(?:$|/[^/]+\.pyc(?:\.\d+)?$)", rf"(?!{SEEKING}|(?:dash|bash|test|\[)$).*"
)
# Projects have folders with such names too, so this one counts only in a temporary folder.
JEST = Cache(r"jest_[0-9a-z]+(?:$|/)", _NODE, warm=True, entries=r"/jest-transform-cache-")
NUMBA = Cache(
    r"[^/]+\.py\d+[a-z]*\.(?:nbi|\d+\.nbc)(?:\.tmp\.\w+)?$|\.cache/numba(?:$|/)",
    _PYTHON,
    warm=True,
    entries=r"\.nb[ic]$",
)
CACHES = (
    BYTECODE,
    NUMBA,
    Cache(
        r"\.pytest_cache(?:$|/)|pytest-cache-files-",
        _PYTHON,
        real=r"/\.pytest_cache/(?:v/(?!cache/nodeids$|cache$)|d/.*/)",
        real_looks=READ | STAT,
    ),
    Cache(r"pytest-of-[^/]+(?:/garbage-.*|/pytest-\w+(?:/\.lock)?)?$", _PYTHON),
    Cache(r"\.hypothesis(?:$|/(?!examples/))", _PYTHON),
    Cache(
        r"\.mypy_cache(?:$|/)",
        _PYTHON,
        warm=True,
        marker="CACHEDIR.TAG",
        entries=_EVERY_FILE,
        is_rewritten=True,
    ),
    Cache(
        r"\.ruff_cache(?:$|/)",
        r"ruff",
        warm=True,
        marker="CACHEDIR.TAG",
        entries=_EVERY_FILE,
        is_rewritten=True,
    ),
    # tox empties or replaces these before each use.
    Cache(r"\.tox/(?:\.tmp|\.pkg[^/]*/dist|[^/]+/(?:log|tmp))(?:$|/)", _PYTHON, real=_EVERY_FILE),
    Cache(r"\.cache/pip/wheels(?:$|/)", _PYTHON, real=_EVERY_FILE),
    Cache(
        r"\.cache/uv(?:$|/)|uv-[0-9a-f]+\.lock$|\.venv/\.lock$",
        r"uvx?",
        entries=r"/(?:sdists|built-wheels|wheels|archive|simple)-v\d+/(?!.*\.lock$)",
    ),
    Cache(
        r"\.npm(?:$|/_logs|/_cacache|/_update-notifier-last-checked$)", _NODE, entries=r"/_cacache/"
    ),
    Cache(
        r"node_modules/\.vite(?:-temp)?(?:$|/)|node-compile-cache(?:$|/)",
        _NODE,
        entries=r"/\.vite/(?:.+/)?deps[^/]*/",
    ),
    Cache(
        r"v8-compile-cache-\d+(?:$|/)|node_modules/\.cache(?:$|/prettier$|/nyc(?:$|/))",
        _NODE,
        entries=r"/\.cache/nyc/",
    ),
    Cache(r"node_modules/\.vitest-cache(?:$|/)", _NODE, warm=True, entries=r"/[0-9a-f]{20,}$"),
    Cache(r"\.local/share/vitest(?:$|/\.vitest-secret-token$)", _NODE),
    JEST,
    Cache(r"var/lib/libuuid/clock[^/]*$", r".*"),  # it only keeps time-based ids apart
    Cache(r"\.cargo/\.(?:package-cache|global-cache)|\.rustc_info\.json$", r"cargo"),
    Cache(
        r"\.cache/go-build(?:$|/)",
        _GO,
        warm=True,
        real=r"/testexpire\.txt$",
        marker="README",
        entries=r"-[ad]$",
    ),
    Cache(r"\.config/go/telemetry(?:$|/)", _GO),
    Cache(
        r"Testing/Temporary(?:$|/)", r"ctest", real=r"/LastTestsFailed[^/]*$|/CTestCheckpoint\.txt$"
    ),
    Cache(
        r"(?:\.cache/ccache|\.ccache|ccache-tmp)(?:$|/)",
        r"ccache",
        warm=True,
        real=r"\.conf$",
        entries=r"/[0-9a-z]{20,}[MR]?$",
    ),
)
_ANY = re.compile(f"/(?:{'|'.join(cache.paths for cache in CACHES)})")

# These compare what is there with what should be, and make it so. That they looked at a file
# which the run then wrote does not make the file's earlier state an input.
BUILDERS = re.compile(rf"g?make|ninja|cargo|rustc|rustdoc|clippy-driver|{_GO}").fullmatch
# These run a recipe, which may read anything, because of a modification time alone.
MAKERS = re.compile(r"g?make|ninja").fullmatch
# These look at a destination only in order to write it.
WRITERS = re.compile(
    rf"{re.escape(PREPARING)}|ccache|"
    r"(?:.+-)?(?:cc|gcc|g\+\+|c\+\+|clang|clang\+\+|cc1|cc1plus|as|ar|ranlib|collect2|ld|lld|mold)"
    r"(?:[-.][\w.]+)?"
).fullmatch
# A linker opens its old output only to be rid of it.
_LINKERS = re.compile(r"(?:.+-)?(?:ld|lld|mold)(?:[-.][\w.]+)?").fullmatch
PROGRESS_FILES = re.compile(f".*(?:{'|'.join(map(re.escape, PROGRESS_ENDINGS))})").fullmatch
_PROGRESS_KEEPERS = re.compile(rf"{_NODE}|tsc|tsgo").fullmatch
# Tools clear these away before they write them anew.
REPORTS = re.compile(
    r".*/(?:\.coverage(?:\.[^/]+|-journal)?|\.nyc_output(?:/.+)?|coverage-\d+-\d+-\d+\.json)"
).fullmatch


def only_replaces(program: str, path: str) -> bool:
    """Whether what it found there cannot change how it ends, given that it writes the path too."""
    return bool(_LINKERS(program) or (PROGRESS_FILES(path) and _PROGRESS_KEEPERS(program)))


def cache_of(path: str) -> Cache | None:
    if found := _ANY.search(path):
        return next(cache for cache in CACHES if cache.starts(path, found.start() + 1))
    return None
