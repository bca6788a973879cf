"""The names in a folder, and which of them can matter.

Patterns are lower-case globs. A probe gives them when it knows which names a listing was for.
"""

from __future__ import annotations

import os
from stat import S_ISCHR

from clickgit_observers.files import MODE, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    Lister = Callable[[str], Sequence["Entry"] | None]

Entry = tuple[str, str]
"""A name, and one of the four kinds below."""

FILE, FOLDER, LINK, SPECIAL = "file", "folder", "link", "special"
CACHE_NAMES = frozenset(
    (
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
        *(".vite", ".vite-temp", ".vitest-cache"),
    )
)
# Among a listing's patterns, it says that the search also goes into folders such as `.github`.
DOT_FOLDERS_TOO = ":dot-folders"
# Agent sandboxes mount these, empty, at the root of a repository while a command runs.
_PLACEHOLDERS = frozenset((".agents", ".aws", ".claude", ".codex"))
_MOST_ENTRIES_SEARCHED = 2_000


def read(folder: str) -> list[Entry]:
    """List `folder`, leaving out tool caches and sandbox placeholders."""
    entries = []
    with os.scandir(folder) as found:
        for entry in found:
            name = entry.name
            # A sandbox masks dotfiles by mounting a device on them, which only a stat shows.
            if name in CACHE_NAMES or (name[0] == "." and S_ISCHR(signature(entry.path)[MODE])):
                continue
            if entry.is_file(follow_symlinks=False):
                entries.append((name, FILE))
            elif entry.is_dir(follow_symlinks=False):
                entries.append((name, FOLDER))
            elif entry.is_symlink():
                entries.append((name, LINK))
            elif not S_ISCHR(signature(entry.path)[MODE]):
                entries.append((name, SPECIAL))
    return entries


def lister_of(folder: str) -> Lister:
    def list_below(path: str) -> list[Entry] | None:
        try:
            return read(os.path.join(folder, path))
        except OSError:
            return None

    return list_below


def placeholders(root: str) -> list[str]:
    return [name for name in _PLACEHOLDERS if is_inert((name, FOLDER), (), lister_of(root))]


def narrow(entries: Iterable[Entry], patterns: Sequence[str]) -> list[Entry]:
    """Drop the plain files that `patterns` has no use for."""
    if not patterns:
        return list(entries)
    wanted = matcher(patterns)
    return [entry for entry in entries if entry[1] != FILE or wanted(entry[0])]


def differences(
    patterns: Sequence[str], before: Iterable[Entry], now: Iterable[Entry], list_below: Lister
) -> list[Entry]:
    """The entries that came or went, less new folders that hold nothing of interest."""
    old, new = set(before), set(now)
    return sorted([*(it for it in new - old if not is_inert(it, patterns, list_below)), *old - new])


def is_inert(entry: Entry, patterns: Sequence[str], list_below: Lister) -> bool:
    """Whether it is a folder in which a search finds nothing, or a sandbox's empty one."""
    name, kind = entry
    wanted = matcher(patterns)
    if kind != FOLDER or (wanted(name) if patterns else name not in _PLACEHOLDERS):
        return False
    if patterns and name[0] == "." and DOT_FOLDERS_TOO not in patterns:
        return True
    pending, searched = [name], 0
    while pending:
        if (entries := list_below(folder := pending.pop())) is None:
            return False
        searched += len(entries)
        for inner, kind in entries:
            if kind == LINK or (wanted(inner) if patterns else kind != FOLDER):
                return False
            pending += [f"{folder}/{inner}"] if kind == FOLDER else []
        if searched > _MOST_ENTRIES_SEARCHED:
            return False
    return True


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    # Nearly every pattern is a name, a stem or a suffix, and those need no regular expression.
    names, stems, suffixes, globs = set(), set(), [], []
    for pattern in patterns:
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
