"""Which shards got in each other's way, over a file or a port."""

from __future__ import annotations

import os

from clickgit_observers.events import APPEND, PREPARING, PRIVATE, UNUSED
from clickgit_observers.files import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit_observers.trace.record import Trace

    Footprint = tuple[set[str], set[str], set[str]]  # what it wrote, only appended to, and used


def footprint(trace: Trace, ours: str) -> Footprint:
    """`ours` is the folder that `git click` itself writes to."""
    from clickgit_observers.trace.caches import (
        cache_of,
    )  # slow to load, and a run has done so already

    written, appended, used = set(), set(), set()
    for path, (before, looks, writes) in trace.touches.items():
        if looks.keys() - {PREPARING, UNUSED}:
            used.add(path)
        is_shared_folder = writes.keys() == {PREPARING} and os.path.isdir(path)
        if not writes or is_shared_folder or path.startswith(ours) or cache_of(path):
            continue
        if before == ABSENT and not _can_be_made(path, trace):
            continue  # the call failed
        if all(bits & APPEND for bits in writes.values()):
            appended.add(path)
        elif not any(bits & PRIVATE for bits in writes.values()):
            written.add(path)
    written.update(f"port {port}" for port in trace.bound_ports)
    used.update(f"port {port}" for _, port in trace.closed_ports if port not in trace.bound_ports)
    used.update(name.replace("localhost:", "port ") for name in trace.connections)
    return written, appended, used


def _can_be_made(path: str, trace: Trace) -> bool:
    folder = os.path.dirname(path)
    return os.access(folder, os.W_OK) or bool(folder in trace.touches and trace.touches[folder][2])


class Collision:
    def __init__(self, subject: str, shards: set[str], was_seen: bool) -> None:
        self.subject, self.shards = subject, sorted(shards)
        self.was_seen = was_seen  # one looked at what another wrote, so even a pass is in doubt


def collisions(footprints: dict[str, Footprint]) -> list[Collision]:
    found = []
    for subject in sorted({it for own in footprints.values() for it in own[0] | own[1]}):
        writers, appenders, users = (
            {name for name, own in footprints.items() if subject in own[at]} for at in range(3)
        )
        involved = writers | appenders | users
        if len(involved) > 1 and (writers or users):
            found.append(Collision(subject, involved, bool(users - writers)))
    return found
