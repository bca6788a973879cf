"""Confirming thousands of files in one sweep, without loading their manifest or fingerprints.

Once a manifest part has matched, the stat signatures that vouched for it are kept as one digest.
"""

from __future__ import annotations

import marshal
import os

try:
    from _operator import attrgetter
except ImportError:  # it is private, so a later Python may drop it
    from operator import attrgetter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from clickgit.verify.context import Context
    from clickgit_observers.files import Signature
    from clickgit_observers.inputs import Input

_SIGNATURE = attrgetter("st_mode", "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
_WITHOUT_REFERENCES = 2  # the marshal version in which equal values give equal bytes


def _digest(context: Context, signatures: Iterable[Signature]) -> str:
    # Keeping every signature until the end would cost more than taking them.
    marks = list(map(hash, signatures))
    return context.key.digest_bytes("signatures", marshal.dumps(marks, _WITHOUT_REFERENCES))


def _from_here(paths: bytes) -> list[bytes]:
    """Those below the current folder lose its name, so that the kernel has less to walk."""
    here = os.getcwdb()
    if os.path.samestat(os.stat(here), os.stat(".")):
        paths = paths.replace(b"\0" + here + b"/", b"\0")
    return paths.split(b"\0")[1:]


def remaining(context: Context, part: str) -> dict[Input, str] | None:
    """The inputs that are left to compare; None if some signature has changed."""
    kept: tuple[bytes, str, dict[Input, str]] | None = context.private.recall(f"confirmed/{part}")
    if kept is None:
        return None
    paths, digest, rest = kept
    try:
        now = _digest(context, map(_SIGNATURE, map(os.lstat, _from_here(paths))))
    except OSError:
        return None
    return rest if now == digest else None


def keep(
    context: Context, part: str, vouched: list[tuple[str, Signature]], rest: dict[Input, str]
) -> None:
    paths = os.fsencode("".join(f"\0{path}" for path, _ in vouched))
    digest = _digest(context, [seen for _, seen in vouched])
    context.private.remember(f"confirmed/{part}", (paths, digest, rest))
