"""Files that show a process to be alive: it holds a lock on each, which the kernel frees."""

from __future__ import annotations

import os

from clickgit.git.private_folder import Lock, PrivateFolder, discard, pack

_PAST_THE_NOTE = 1 << 30  # Windows lets nobody read a locked byte


def hold(private: PrivateFolder, name: str, note: object = None) -> int:
    """Raises FileExistsError if there is one of that name. Closing the descriptor lets go."""
    if private.find(name):
        raise FileExistsError
    # Locked before it has its name, or a reader in between would take its maker for dead.
    draft = f"drafts/{os.urandom(8).hex()}"
    descriptor = private.create(draft)
    os.write(descriptor, pack(note))
    Lock(descriptor, _PAST_THE_NOTE, None).__enter__()
    path = os.path.join(private.writable, name)
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    try:
        os.link(os.path.join(private.writable, draft), path)
    finally:
        discard(os.path.join(private.writable, draft))
    return descriptor


def is_held(private: PrivateFolder, name: str) -> bool:
    """By another process. One that holds it must not ask, as closing the file would free it."""
    for path in private.find(name):
        try:
            with open(path, "rb") as file:
                if Lock(file.fileno(), _PAST_THE_NOTE, None).is_anothers():
                    return True
        except FileNotFoundError:
            continue
    return False
