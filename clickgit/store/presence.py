"""Files that show a process to be alive: it holds a lock on each, which the kernel frees."""

from __future__ import annotations

import os

from clickgit.store.state import Lock, State, discard, pack

_PAST_THE_NOTE = 1 << 30  # Windows lets nobody read a locked byte


def hold(state: State, name: str, note: object = None) -> int:
    """Raises FileExistsError if there is one of that name. Closing the descriptor lets go."""
    if state.find(name):
        raise FileExistsError
    # Locked before it has its name, or a reader in between would take its maker for dead.
    draft = f"drafts/{os.urandom(8).hex()}"
    descriptor = state.create(draft)
    os.write(descriptor, pack(note))
    Lock(descriptor, _PAST_THE_NOTE, None).__enter__()
    path = os.path.join(state.writable, name)
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    try:
        os.link(os.path.join(state.writable, draft), path)
    finally:
        discard(os.path.join(state.writable, draft))
    return descriptor


def is_held(state: State, name: str) -> bool:
    """By another process. One that holds it must not ask, as closing the file would free it."""
    for path in state.find(name):
        try:
            with open(path, "rb") as file:
                if Lock(file.fileno(), _PAST_THE_NOTE, None).is_anothers():
                    return True
        except FileNotFoundError:
            continue
    return False
