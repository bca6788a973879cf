"""The work tree as Git sees it: a commit's tree, plus whatever differs from it."""

from __future__ import annotations

import os
import re
from functools import cache
from stat import S_ISDIR, S_ISLNK, S_ISREG

from clickgit.base.errors import GitError
from clickgit.git.repository import STATUS, Repository, finish, open_checkout, output_of
from clickgit_observers.files import MODE, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from clickgit.model.passes import TreeState

MISSING = "missing"
_GITLINK = "160000"
_PATHS_IN_A_COMMAND = 100
_GUESSED_CRLF = re.compile(r"i/(?:crlf|mixed) +w/\S+ +attr/(?:text=auto[^\t]*)? *\t([^\0]*)")
_LISTING = ("ls-files", "-z", "-v", "--recurse-submodules")


def _entry(mode: str, oid: str) -> str:
    return MISSING if not int(mode) else f"{mode} {oid}"


def tree_state(repository: Repository) -> TreeState:
    jobs = [repository.start_git(*job) for job in (STATUS, _LISTING, ("rev-parse", "HEAD^{tree}"))]
    flags, tree, status = (output_of(finish(jobs[at])) for at in (1, 2, 0))
    committed: dict[str, str] = {}
    staged: dict[str, str] = {}
    modes: dict[str, str] = {}
    for row in os.fsdecode(status).split("\0")[:-1]:
        if row[0] == "1":
            _, _, _, head_mode, index_mode, mode, head, index, path = row.split(" ", 8)
            committed[path], modes[path] = _entry(head_mode, head), mode
            if row[2] != ".":
                staged[path] = _entry(index_mode, index)
        elif row[0] == "u":
            committed[row.split(" ", 10)[10]] = "unmerged"
        elif row[0] == "?":
            committed.setdefault(row[2:].rstrip("/"), MISSING)
    # `git status` passes over entries marked skip-worktree (S) or assume-unchanged (lower case).
    if re.search(rb"\0[a-zS]", b"\0" + flags):
        # Git before 2.36 cannot stage and recurse at once.
        is_flat = not os.path.exists(repository.absolute(".gitmodules"))
        rows = os.fsdecode(repository.git(*_LISTING[: -1 if is_flat else None], "--stage"))
        for mode, oid, path in re.findall(r"\0[a-zS] (\d+) (\w+) \d\t([^\0]*)", "\0" + rows):
            committed.setdefault(path, _entry(mode, oid))
    dirty = {}
    for path, now in _present(repository, list(committed), modes).items():
        if staged.get(path, now) != now:
            now += f" staged {staged[path]}"
        if now != committed[path]:
            dirty[path] = [committed[path], now]
    return {"tree": tree.decode().strip(), "dirty": dirty}


def has_edits(state: TreeState) -> bool:
    """Whether a committed file differs, as opposed to there being new ones."""
    return any(old != MISSING for old, _ in state["dirty"].values())


def hidden_paths(repository: Repository) -> list[str]:
    """Those that `git status` passes over."""
    return re.findall(r"\0[a-zS] ([^\0]*)", "\0" + repository.git_text(*_LISTING))


def without_staging(state: str) -> str:
    return state.partition(" staged ")[0]


def as_committed(state: TreeState) -> TreeState:
    """As a commit of every file would have it, whatever is staged."""
    dirty = {path: [old, without_staging(new)] for path, (old, new) in state["dirty"].items()}
    return {"tree": state["tree"], "dirty": dirty}


def _present(repository: Repository, paths: list[str], modes: dict[str, str]) -> dict[str, str]:
    """What each path would be if it were committed now. Nothing is written to Git."""
    states, files = {}, {}
    heeds_modes = cache(lambda: repository.config("core.fileMode", "--type=bool") != "false")
    for path in paths:
        full = repository.absolute(path)
        mode = signature(full)[MODE]
        if S_ISREG(mode):
            known = modes.get(path, "")
            if known[:3] != "100":
                known = "100755" if mode & 0o100 and heeds_modes() else "100644"
            files[path] = known
        elif S_ISLNK(mode):
            target = os.fsencode(os.readlink(full))
            states[path] = "120000 " + repository.git_text("hash-object", "--stdin", feed=target)
        elif S_ISDIR(mode) and os.path.lexists(os.path.join(full, ".git")):
            states[path] = _nested_state(open_checkout(full))
        else:
            states[path] = MISSING  # also a sandbox's placeholder devices, which Git cannot store
    oids = _hashed(repository, list(files))
    oids |= _hashed(repository, _keeping_crlf(repository, oids), "--no-filters")
    return states | {path: f"{mode} {oids[path]}" for path, mode in files.items()}


def _hashed(repository: Repository, paths: list[str], *options: str) -> dict[str, str]:
    if not paths:
        return {}
    feed = b"".join(_quoted(path) + b"\n" for path in paths)
    oids = repository.git_text("hash-object", *options, "--stdin-paths", feed=feed).split()
    return dict(zip(paths, oids, strict=True))


def _keeping_crlf(repository: Repository, paths: Iterable[str]) -> list[str]:
    """Where the index has CRLF, `git add` does not guess at line ends. `hash-object` still does."""
    suspects = [path for path in paths if _starts_with_crlf_lines(repository.absolute(path))]
    found: list[str] = []
    for at in range(0, len(suspects), _PATHS_IN_A_COMMAND):
        listing = ("--literal-pathspecs", "ls-files", "--eol", "-z", "--")
        rows = repository.git_text(*listing, *suspects[at : at + _PATHS_IN_A_COMMAND])
        found += _GUESSED_CRLF.findall(rows)
    if not found:
        return []
    asked = ("check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding")
    fields = repository.git_text(*asked, feed=os.fsencode("\0".join(found))).split("\0")
    values = zip(fields[::3], fields[2::3], strict=False)
    filtered = {path for path, value in values if value not in ("unspecified", "unset")}
    return [path for path in found if path not in filtered]


def _starts_with_crlf_lines(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\r\n" in file.read(1 << 16)


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\n\r]', lambda it: b"\\%03o" % it[0][0], os.fsencode(path))


def _nested_state(nested: Repository) -> str:
    commit = nested.resolve("HEAD")
    if commit is None:
        return f"{_GITLINK} unborn {os.urandom(8).hex()}"
    dirty = tree_state(nested)["dirty"]
    return f"{_GITLINK} {commit}" + (f" dirty {sorted(dirty.items())}" if dirty else "")


def tree_diff(repository: Repository, old: str, new: str) -> dict[str, list[str]]:
    """Each path that differs between two trees, with its two states. Renames count as two paths."""
    if old == new:
        return {}
    options = ("-r", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
    fields = repository.git_text("diff-tree", *options, old, new).split("\0")
    found = {}
    for row, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old_oid, new_oid, _ = row[1:].split()
        found[path] = [_entry(old_mode, old_oid), _entry(new_mode, new_oid)]
    return found


def net_changes(repository: Repository, before: TreeState, now: TreeState) -> dict[str, list[str]]:
    """What differs between two work trees, with the two states of each path."""
    pairs = tree_diff(repository, before["tree"], now["tree"])
    for path, (committed, actual) in before["dirty"].items():
        pairs[path] = [actual, pairs.get(path, [committed, committed])[1]]
    for path, (committed, actual) in now["dirty"].items():
        pairs[path] = [pairs.get(path, [committed])[0], actual]
    return {path: states for path, states in sorted(pairs.items()) if states[0] != states[1]}


def has_tree(repository: Repository, tree: str) -> bool:
    try:
        return repository.resolve(tree + "^{tree}") is not None
    except GitError:
        return False


def core_digest(repository: Repository, tree: str, is_safe: Callable[[str], bool]) -> str:
    """A digest of a tree less its safe paths: equal for two trees whose diff is all safe."""
    from hashlib import sha256

    rows = repository.git_text("ls-tree", "-r", "-z", "--full-tree", tree).split("\0")[:-1]
    kept = (row for row in rows if not is_safe(row.partition("\t")[2]))
    return sha256(os.fsencode("\0".join(kept))).hexdigest()
