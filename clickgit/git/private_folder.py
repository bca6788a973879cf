"""The clone's private folder, and its stand-in for when `.git` is read-only."""

from __future__ import annotations

import marshal
import os
import sys
import time
import zlib
from stat import S_ISDIR

from clickgit.base.blake import blake2b
from clickgit.git.repository import Repository
from clickgit_observers.files import INODE, MTIME, SECOND, SIZE, read_small, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_FORMAT = b"click1"


def _is_private(folder: str) -> bool:
    try:
        found = os.lstat(folder)
    except OSError:
        return False
    return S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077


class PrivateFolder:
    def __init__(self, repository: Repository, name: str = "click") -> None:
        self.home = os.path.join(repository.common_dir, name)
        self._spares: list[str] = []
        if sys.platform != "win32":
            # Another clone may later stand at the same path.
            identity = f"{self.home}\0{signature(repository.common_dir)[INODE]}"
            name = blake2b(os.fsencode(identity), digest_size=12).hexdigest()
            # /tmp comes first, because a sandbox and its hooks may disagree about TMPDIR.
            bases = dict.fromkeys(("/tmp", os.environ.get("TMPDIR") or "/tmp"))
            self._spares = [f"{base}/git-click-{os.geteuid()}/{name}" for base in bases]
        self.folders = [self.home, *(s for s in self._spares if _is_private(os.path.dirname(s)))]
        self._writable: str | None = None
        self._locks: int | None = None

    @property
    def writable(self) -> str:
        """The folder for whatever we write. Raises OSError if there is none."""
        if self._writable is None:
            self._writable = self._find_writable()
            self.folders = list(dict.fromkeys((self._writable, *self.folders)))
        return self._writable

    def _find_writable(self) -> str:
        for folder in (self.home, *self._spares):
            try:
                if folder != self.home:
                    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
                    if not _is_private(os.path.dirname(folder)):
                        continue
                if not os.access(folder, os.W_OK):
                    os.makedirs(folder, 0o700, exist_ok=True)
            except OSError:
                continue
            if os.access(folder, os.W_OK):
                return folder
        raise OSError(0, "neither the Git folder nor a temporary one can be written")

    def find(self, name: str) -> list[str]:
        """Every path at which `name` exists."""
        paths = (os.path.join(folder, name) for folder in self.folders)
        return [path for path in paths if os.path.exists(path)]

    def paths_in(self, name: str) -> list[str]:
        folders = self.find(name)
        return [os.path.join(folder, entry) for folder in folders for entry in os.listdir(folder)]

    def create(self, name: str, flags: int = os.O_WRONLY | os.O_TRUNC) -> int:
        path = os.path.join(self.writable, name)
        if not os.path.isdir(os.path.dirname(path)):
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        return os.open(path, flags | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)

    def write(self, name: str, data: bytes, durable: bool = False) -> None:
        """Replace a file in one step, so that no reader or crash meets half of it."""
        draft, path = f"drafts/{os.urandom(8).hex()}", os.path.join(self.writable, name)
        with open(self.create(draft), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        os.replace(os.path.join(self.writable, draft), path)

    def save(self, name: str, value: Any) -> None:
        self.write(name, pack(value))

    def overwrite(self, name: str, value: Any) -> None:
        """Eight times as quick as `save`, but a reader may meet a damaged file for a moment."""
        data = pack(value)
        if signature(os.path.join(self.writable, name))[SIZE] != len(data):
            self.write(name, data)
            return
        with open(self.create(name, os.O_WRONLY), "wb", buffering=0) as file:
            file.write(data)

    def remember(self, name: str, value: Any) -> None:
        """Save to the index. It can always be rebuilt, so a failure costs only time."""
        try:
            self.save(f"index/{name}", value)
        except OSError:
            return

    def recall(self, name: str) -> Any:
        """A value from the index; None if it is missing or damaged."""
        for folder in self.folders:
            if (value := load(f"{folder}/index/{name}")) is not None:
                return value
        return None

    def lock(self, name: str, on_wait: Callable[[], None] | None = None) -> Lock:
        if self._locks is None:
            # Closing any descriptor of this file would drop every lock that we hold in it.
            try:
                self._locks = self.create("turns", os.O_RDWR)
            except OSError:
                return Lock(-1, 0, None)  # a full disk must not keep a check from running
        return Lock(self._locks, zlib.crc32(name.encode()) >> 1, on_wait)


def pack(value: Any) -> bytes:
    data = marshal.dumps(value, 4)
    return _FORMAT + zlib.crc32(data).to_bytes(4) + data


def load(path: str) -> Any:
    data = memoryview(read_small(path))
    if data[:10] != _FORMAT + zlib.crc32(data[10:]).to_bytes(4):
        return None
    return marshal.loads(data[10:])


def age(path: str) -> float:
    """In seconds."""
    return abs(time.time() - signature(path)[MTIME] / SECOND)


def discard(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return


class Lock:
    """One byte of a file, locked by the kernel, which lets go however the process ends."""

    def __init__(self, descriptor: int, offset: int, on_wait: Callable[[], None] | None) -> None:
        self._descriptor, self._offset, self._on_wait = descriptor, offset, on_wait
        self.waited = False

    def __enter__(self) -> Lock:
        while not self._set(True):
            if self._on_wait and not self.waited:
                self._on_wait()
            self.waited = True
            time.sleep(0.01)
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        self._set(False)

    def is_anothers(self) -> bool:
        """Needs no more than a descriptor for reading, as a sandbox may give."""
        if sys.platform == "win32":
            is_free = self._set(True)
            self.release()
            return not is_free
        import fcntl

        try:
            fcntl.lockf(self._descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB, 1, self._offset)
        except (BlockingIOError, PermissionError):
            return True
        return False

    def _set(self, locked: bool) -> bool:
        if self._descriptor < 0:
            return True
        try:
            if sys.platform == "win32":
                import msvcrt

                os.lseek(self._descriptor, self._offset, os.SEEK_SET)
                msvcrt.locking(self._descriptor, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)
            else:
                import fcntl

                action = fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN
                fcntl.lockf(self._descriptor, action, 1, self._offset)
        except (BlockingIOError, PermissionError):
            return False
        except OSError:
            pass  # a file system without locks: refs still move by compare-and-swap
        return True
