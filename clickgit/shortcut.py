"""Confirming thousands of files in one sweep, without loading their manifest or fingerprints.

Once a manifest part has matched, the stat signatures that vouched for it are kept as one digest.
"""

from __future__ import annotations

import marshal
import os
from _operator import attrgetter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.workspace import Workspace
    from clickgit_observers.files import Signature
    from clickgit_observers.inputs import Input

_SIGNATURE = attrgetter("st_mode", "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
_WITHOUT_REFERENCES = 2  # the marshal version in which equal values give equal bytes


def _digest(workspace: Workspace, signatures: list[Signature]) -> str:
    return workspace.key.digest_bytes("signatures", marshal.dumps(signatures, _WITHOUT_REFERENCES))


def remaining(workspace: Workspace, part: str) -> dict[Input, str] | None:
    """The inputs that are left to compare; None if some signature has changed."""
    kept: tuple[bytes, str, dict[Input, str]] | None = workspace.state.recall(f"confirmed/{part}")
    if kept is None:
        return None
    paths, digest, rest = kept
    try:
        signatures = list(map(_SIGNATURE, map(os.lstat, paths.split(b"\0")[1:])))
    except OSError:
        return None
    return rest if _digest(workspace, signatures) == digest else None


def keep(
    workspace: Workspace, part: str, vouched: list[tuple[str, Signature]], rest: dict[Input, str]
) -> None:
    paths = os.fsencode("".join(f"\0{path}" for path, _ in vouched))
    digest = _digest(workspace, [seen for _, seen in vouched])
    workspace.state.remember(f"confirmed/{part}", (paths, digest, rest))
