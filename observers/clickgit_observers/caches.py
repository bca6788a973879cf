"""The named tool caches, and the programs that manage their own output.

A cache is one only for the programs that own it. To any other it holds ordinary files.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from clickgit_observers.trace import MOVED_FOLDER, PREPARING, Trace

_PYTHON = r"python.*|pypy.*|\(preparing.*"
_NODE = r"node|nodejs|bun|esbuild"
_GO = r"go|compile|link|asm|cgo|vet|cover|gofmt"
_EVERY_FILE = r"[^/]$"
_MOST_BYTES_SEARCHED = 256 << 20


class Cache:
    def __init__(
        self, paths: str, owners: str, warm: bool = False, real: str = "", marker: str = ""
    ) -> None:
        self.paths = paths  # matched just after a slash
        self.owners = owners
        self.warm = warm  # it lets its tool skip reading sources
        self.real = real  # files in it that do decide a result when they are read
        self.marker = marker  # a file that its folder gets when it is made, and never again

    def marker_beside(self, path: str) -> str:
        """The marker of the cache that holds `path`; empty if it has none."""
        found = list(re.finditer(f"/(?:{self.paths})", path)) if self.marker else []
        return path[: found[-1].end()] + self.marker if found else ""

    def is_real(self, path: str) -> bool:
        return bool(self.real and re.search(self.real, path))

    def is_owner(self, program: str) -> bool:
        return bool(re.fullmatch(self.owners, program))


BYTECODE = Cache(r"__pycache__(?:$|/[^/]+\.pyc(?:\.\d+)?$)", r".*")
# Projects have folders with such names too, so this one counts only in a temporary folder.
JEST = Cache(r"jest_[0-9a-z]+(?:$|/)", _NODE, warm=True)
CACHES = (
    BYTECODE,
    Cache(
        r"\.pytest_cache(?:$|/)|pytest-cache-files-",
        _PYTHON,
        real=r"/\.pytest_cache/(?:v/(?!cache/nodeids$)|d/)",
    ),
    Cache(r"pytest-of-[^/]+(?:/garbage-.*|/pytest-\w+(?:/\.lock)?)?$", _PYTHON),
    Cache(r"\.hypothesis(?:$|/(?!examples/))", _PYTHON),
    Cache(r"\.mypy_cache(?:$|/)", _PYTHON, warm=True, marker="CACHEDIR.TAG"),
    Cache(r"\.ruff_cache(?:$|/)", r"ruff", warm=True, marker="CACHEDIR.TAG"),
    # tox empties or replaces these before each use.
    Cache(r"\.tox/(?:\.tmp|\.pkg[^/]*/dist|[^/]+/(?:log|tmp))(?:$|/)", _PYTHON, real=_EVERY_FILE),
    Cache(r"\.cache/pip/wheels(?:$|/)", _PYTHON, real=_EVERY_FILE),
    Cache(r"\.cache/uv(?:$|/)|uv-[0-9a-f]+\.lock$|\.venv/\.lock$", r"uvx?"),
    Cache(r"\.npm(?:$|/_logs|/_cacache|/_update-notifier-last-checked$)", _NODE),
    Cache(r"node_modules/\.vite(?:-temp)?(?:$|/)|node-compile-cache(?:$|/)", _NODE),
    Cache(r"node_modules/\.vitest-cache(?:$|/)", _NODE, warm=True),
    Cache(r"\.local/share/vitest(?:$|/\.vitest-secret-token$)", _NODE),
    JEST,
    Cache(r"\.cargo/\.(?:package-cache|global-cache)", r"cargo"),
    Cache(r"\.cache/go-build(?:$|/)", _GO, warm=True, real=r"/testexpire\.txt$", marker="README"),
    Cache(r"\.config/go/telemetry(?:$|/)", _GO),
)
_ANY = re.compile(f"/(?:{'|'.join(cache.paths for cache in CACHES)})")

# These compare what is there with what should be, and make it so. That they looked at a file
# which the run then wrote does not make the file's earlier state an input.
BUILDERS = re.compile(rf"g?make|ninja|cargo|rustc|rustdoc|{_GO}").fullmatch
# These look at a destination only in order to write it.
WRITERS = re.compile(
    rf"{re.escape(PREPARING)}|cp|mv|rm|ln|install|touch|"
    r"(?:.+-)?(?:cc|gcc|g\+\+|c\+\+|clang|clang\+\+|cc1|cc1plus|as|ar|ranlib|collect2|ld|lld|mold)"
    r"(?:[-.][\w.]+)?"
).fullmatch
# A linker opens its old output only to be rid of it.
LINKERS = re.compile(r"(?:.+-)?(?:ld|lld|mold)(?:[-.][\w.]+)?").fullmatch
# Tools clear these away before they write them anew.
REPORTS = re.compile(r".*/\.coverage(?:\.[^/]+|-journal)?").fullmatch
# These builders name, in files that they read back, each source that they have stopped reading.
RECORD_KEEPERS = ("cargo", "go")
# Those files are not among these, which often mention a document in passing.
NOT_RECORDS = re.compile(r".*(?:/Cargo\.toml|\.(?:go|s|h|c))").fullmatch
DOCUMENTS = (".md", ".rst", ".adoc")


def cache_of(path: str) -> Cache | None:
    if found := _ANY.search(path):
        rest = path[found.start() + 1 :]
        return next(cache for cache in CACHES if re.match(cache.paths, rest))
    return None


def mentioned_in(records: Iterable[str], documents: Iterable[str]) -> set[str]:
    """The documents whose file name may be in one of the records; all of them if in doubt."""
    # A name outside ASCII could be stored in any encoding.
    sought = {path: os.fsencode(os.path.basename(path)) for path in documents}
    names = tuple({name for name in sought.values() if name.isascii()})
    suffixes = {name[name.rindex(b".") :] for name in names}
    found: set[bytes] = set()
    budget = _MOST_BYTES_SEARCHED
    for record in records if names else ():
        try:
            with open(record, "rb") as file:
                if file.peek(4).startswith(b"\x7fELF"):
                    continue
                budget -= os.fstat(file.fileno()).st_size
                if budget < 0:
                    return set(sought)
                data = file.read()
        except OSError:
            return set(sought)
        for suffix in suffixes:
            at = data.find(suffix)
            while at >= 0:
                end = at + len(suffix)
                if data.endswith(names, 0, end):
                    found.update(name for name in names if data.endswith(name, 0, end))
                at = data.find(suffix, end)
    return {path for path, name in sought.items() if name in found or not name.isascii()}


def reinstalled_by_tox(trace: Trace) -> tuple[str, ...]:
    """The files and folders of each package that tox built and installed in this run.

    tox does so before every run's commands, so they never meet the copy that was there before.
    Each path ends in a slash, or is the start of the names under which pip sets the old copy aside.
    """
    paths: set[str] = set()
    for path, (_, _, writes) in trace.touches.items():
        if not (writes and path.endswith(".dist-info/direct_url.json") and "/.tox/" in path):
            continue
        metadata = os.path.dirname(path)
        site = os.path.dirname(metadata)
        try:
            with open(path, "rb") as origin, open(f"{metadata}/RECORD", "rb") as record:
                if b"/.tox/.tmp/package/" not in origin.read():
                    continue
                names = [os.fsdecode(row.rsplit(b",", 2)[0]) for row in record]
        except OSError:
            continue
        paths.add(f"{site}/~")
        for name in names:
            paths.add(os.path.normpath(os.path.join(site, name)) + "/")
            # Other distributions may share a folder. pip moves it only if none does.
            while (name := os.path.dirname(name)) and not name.startswith(("..", "/")):
                touch = trace.touches.get(f"{site}/{name}")
                if touch and any(bits & MOVED_FOLDER for bits in touch[2].values()):
                    paths.add(f"{site}/{name}/")
    return tuple(paths)
