"""What an agent's sandbox adds to the work tree while a command runs."""

from __future__ import annotations

from stat import S_ISCHR

from clickgit_observers import listing
from clickgit_observers.files import MODE, is_under
from clickgit_observers.trace.record import Trace


def strip_placeholders(trace: Trace, root: str) -> None:
    """Leave them out of a trace, or its pass would hold only inside the sandbox."""
    folders = listing.placeholders(root)
    devices = [
        p for p, touch in trace.touches.items() if S_ISCHR(touch[0][MODE]) and is_under(p, root)
    ]
    places = (*(f"{root}/{name}/" for name in folders), *(path + "/" for path in devices))
    for table in (trace.touches, trace.views) if places else ():
        for path in [path for path in table if (path + "/").startswith(places)]:
            del table[path]
    for entries, _, _ in trace.views.get(root, {}).values():
        entries[:] = [entry for entry in entries if entry[0] not in folders]
