"""Is each file that a run used what a checkout would write? Git may convert it on the way."""

from __future__ import annotations

import os
import re
from tempfile import TemporaryDirectory

from clickgit.git.repository import NO_HOOKS, Repository
from clickgit.inputs.commit import Commit
from clickgit.store.key import Key
from clickgit_observers.files import read_small

_CONVERTING = re.compile(rb"eol=crlf|\bident\b|filter=|working-tree-encoding").search


def line_end_options(repository: Repository) -> list[str]:
    """Git options for the line ends of a fresh clone, whatever this one's own settings say."""
    defaults = {"core.autocrlf": "false", "core.eol": "native"}
    values = (f"{name}={repository.usual_config(name) or it}" for name, it in defaults.items())
    return [word for value in values for word in ("-c", value)]


def converted(commit: Commit, digests: dict[str, str], key: Key) -> list[str]:
    """Of these committed files, those whose content in a checkout would have another digest."""
    options = line_end_options(commit.repository)
    attributes = (commit.text(it) for it in commit.entries if it.endswith(".gitattributes"))
    may_convert = (
        os.name == "nt" or "core.autocrlf=true" in options or any(map(_CONVERTING, attributes))
    )
    suspects = [
        path
        for path, digest in digests.items()
        if may_convert or key.digest_bytes("content", commit.text(path)) != digest
    ]
    # Git LFS gives back what it was given, and its files are large.
    pointers = {it for it in suspects if commit.text(it).startswith(b"version https://git-lfs")}
    unfetched = [
        it for it in pointers if key.digest_bytes("content", commit.text(it)) == digests[it]
    ]
    if not (suspects := [path for path in suspects if path not in pointers]):
        return sorted(unfetched)
    with TemporaryDirectory(prefix="git-click-") as folder:
        os.mkdir(root := os.path.join(folder, "tree"))
        scratch = commit.repository.with_scratch_tree(root, os.path.join(folder, "index"))
        plain = (*NO_HOOKS, "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
        scratch.git(*plain, "read-tree", commit.tree)
        feed = os.fsencode("".join(f"{path}\0" for path in suspects))
        scratch.try_git(*plain, *options, "checkout-index", "-z", "--stdin", feed=feed)
        written = {it: key.digest_bytes("content", read_small(f"{root}/{it}")) for it in suspects}
    return sorted([*unfetched, *(path for path in suspects if written[path] != digests[path])])
