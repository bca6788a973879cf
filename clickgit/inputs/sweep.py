"""Confirming thousands of files at once, without loading their recorded states.

Once a part of a pass has matched, what `lstat` said of its files is kept as one digest.
"""

from __future__ import annotations

import marshal
import os

from clickgit.store.rows import read_states, state_rows

try:
    from _operator import attrgetter
except ImportError:  # it is private, so a later Python may drop it
    from operator import attrgetter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from clickgit.inputs.setting import Setting
    from clickgit.model.inputs import Input, State
    from clickgit_observers.files import Signature

_SIGNATURE = attrgetter("st_mode", "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
_WITHOUT_REFERENCES = 2  # the marshal version in which equal values give equal bytes


def mode_at(path: str | bytes) -> int:
    try:
        return os.lstat(path).st_mode
    except PermissionError:
        return -1
    except OSError:
        return 0


def _from_here(paths: bytes) -> list[bytes]:
    """Those below the current folder lose its name, so that the kernel has less to walk."""
    here = os.getcwdb()
    if (start := b"\0" + here + b"/") in paths and os.path.samestat(os.stat(here), os.stat(".")):
        paths = paths.replace(start, b"\0")
    return paths.split(b"\0")[1:]


def _joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"\0{path}" for path in paths))


class Sweep:
    def __init__(self, setting: Setting, part: str) -> None:
        self._private, self._key = setting.private, setting.key
        self.name = f"sweeps/{part}.{self._key.digest('site', *setting.site)}"

    def _digest(self, signatures: Iterable[Signature], modes: Iterable[int]) -> str:
        # Keeping every signature until the end would cost more than taking them.
        marks = [*map(hash, signatures), *modes]
        return self._key.digest_bytes("signatures", marshal.dumps(marks, _WITHOUT_REFERENCES))

    def remaining(self) -> dict[Input, State] | None:
        """The inputs that are left to compare; None if something may have changed."""
        if (kept := self._private.recall(self.name)) is None:
            return None
        by_signature, by_mode, digest, rest = kept
        try:
            signatures = map(_SIGNATURE, map(os.lstat, _from_here(by_signature)))
            now = self._digest(signatures, map(mode_at, _from_here(by_mode)))
        except OSError:
            return None
        return read_states(rest) if now == digest else None

    def keep(
        self, signatures: dict[str, Signature], modes: dict[str, int], rest: dict[Input, State]
    ) -> None:
        digest = self._digest(signatures.values(), modes.values())
        self._private.remember(
            self.name, (_joined(signatures), _joined(modes), digest, state_rows(rest))
        )
