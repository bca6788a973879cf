"""The names in a folder, and which changes to them can matter.

An entry is a name behind one letter for its type, as `dtests` or `fREADME.md`. Patterns are
lower-case globs joined by `/`; a probe gives them when it knows which names a listing was for.
"""

from __future__ import annotations

import os
from stat import S_ISCHR

from clickgit_observers.files import MODE, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

CACHE_NAMES = frozenset(
    (
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".vite",
        ".vite-temp",
        ".vitest-cache",
    )
)
# Agent sandboxes mount these, empty, at the root of a repository while a command runs.
_PLACEHOLDERS = frozenset((".agents", ".aws", ".claude", ".codex"))
_MOST_ENTRIES_SEARCHED = 2_000


def read(folder: str) -> list[str]:
    """List `folder`, leaving out tool caches and sandbox placeholders."""
    entries = []
    with os.scandir(folder) as found:
        for entry in found:
            name = entry.name
            # A sandbox masks dotfiles by mounting a device on them, which only a stat shows.
            if name in CACHE_NAMES or (name[0] == "." and S_ISCHR(signature(entry.path)[MODE])):
                continue
            if entry.is_file(follow_symlinks=False):
                entries.append("f" + name)
            elif entry.is_dir(follow_symlinks=False):
                entries.append("d" + name)
            elif entry.is_symlink():
                entries.append("l" + name)
            elif not S_ISCHR(signature(entry.path)[MODE]):
                entries.append("s" + name)
    return entries


def placeholders(root: str) -> list[str]:
    return [name for name in _PLACEHOLDERS if _is_hollow(os.path.join(root, name))]


def _is_hollow(folder: str) -> bool:
    try:
        inside = read(folder)
    except OSError:
        return False
    return all(entry[0] == "d" and _is_hollow(os.path.join(folder, entry[1:])) for entry in inside)


def narrow(entries: Iterable[str], patterns: str) -> list[str]:
    """Drop the plain files that `patterns` has no use for."""
    if not patterns:
        return list(entries)
    wanted = _matcher(patterns)
    return [entry for entry in entries if entry[0] != "f" or wanted(entry[1:])]


def differences(folder: str, patterns: str, before: Iterable[str], now: Iterable[str]) -> list[str]:
    """The entries that came or went, less new folders that hold nothing of interest."""
    old, new = set(before), set(now)
    added = [entry for entry in new - old if not _is_inert(folder, entry, patterns)]
    return sorted([*added, *old - new], key=lambda entry: entry[1:])


def _is_inert(folder: str, entry: str, patterns: str) -> bool:
    name = entry[1:]
    if entry[0] != "d":
        return False
    pending, searched = [os.path.join(folder, name)], 0
    try:
        if not patterns:
            return name in _PLACEHOLDERS and _is_hollow(pending[0])
        wanted = _matcher(patterns)
        if wanted(name):
            return False
        while pending:
            current = pending.pop()
            for inner in read(current):
                searched += 1
                if inner[0] == "l" or wanted(inner[1:]) or searched > _MOST_ENTRIES_SEARCHED:
                    return False
                if inner[0] == "d":
                    pending.append(os.path.join(current, inner[1:]))
    except OSError:
        return False
    return True


def _matcher(patterns: str) -> Callable[[str], bool]:
    # Nearly every pattern is a name, a stem or a suffix, and those need no regular expression.
    names, stems, suffixes, globs = set(), set(), [], []
    for pattern in patterns.split("/"):
        tail = pattern.removeprefix("*")
        if pattern.endswith(".*") and pattern[:-2].isidentifier():
            stems.add(pattern[:-2])
        elif "*" in tail or "?" in tail or "[" in tail:
            globs.append(pattern)
        elif tail == pattern:
            names.add(pattern)
        else:
            suffixes.append(tail)
    endings = tuple(suffixes)

    def wanted(name: str) -> bool:
        name = name.lower()
        if name.endswith(endings) or name in names or name.partition(".")[0] in stems:
            return True
        if not globs:
            return False
        from fnmatch import fnmatchcase

        return any(fnmatchcase(name, glob) for glob in globs)

    return wanted
