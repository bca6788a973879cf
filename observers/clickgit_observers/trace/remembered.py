"""Which stats may stand for reads, because a tool remembers what the file held."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from stat import S_ISREG

from clickgit_observers.events import READ
from clickgit_observers.files import MODE, is_under
from clickgit_observers.trace.caches import BUILDERS
from clickgit_observers.trace.record import Trace

# These builders name, in files that they read back, each source that they have stopped reading.
RECORD_KEEPERS = ("cargo", "go")
# Those files are not among these, which often mention a document in passing.
NOT_RECORDS = re.compile(r".*(?:/Cargo\.toml|\.(?:go|s|h|c))").fullmatch
DOCUMENTS = (".md", ".rst", ".adoc")
_MOST_BYTES_SEARCHED = 256 << 20


def remembered_files(
    trace: Trace, statted: list[str], root: str, warm_caches: set[str], built: bool
) -> set[str]:
    """In a warm run: every stat-ed file but the documents that no tool has a record of."""
    touches = trace.touches
    found = {path for path in statted if "git" in touches[path][1]}  # its index is a cache
    if not (warm_caches or built):
        return found
    documents = {p for p in statted if p.endswith(DOCUMENTS) and is_under(p, root)}
    found.update(set(statted) - documents)
    by_keeper: dict[str, list[str]] = {}
    for path in documents:
        for program in filter(BUILDERS, touches[path][1]):
            # A build script makes cargo list the package and watch every file, naming none.
            listers = trace.views.get(os.path.dirname(path), ())
            watches_all = program == "cargo" and program in listers
            if program in RECORD_KEEPERS and not watches_all:
                by_keeper.setdefault(program, []).append(path)
            else:
                found.add(path)
    for program, paths in by_keeper.items():
        found |= mentioned_in(_records_of(trace, program), paths)
    # A builder's cache also holds what it built, and was searched above as far as it matters.
    records = (path for path in warm_caches if not any(map(BUILDERS, touches[path][1])))
    return found | mentioned_in(records, documents - found)


def _records_of(trace: Trace, program: str) -> list[str]:
    return [
        path
        for path, (before, looks, _) in trace.touches.items()
        if looks.get(program, 0) & READ and S_ISREG(before[MODE]) and not NOT_RECORDS(path)
    ]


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
