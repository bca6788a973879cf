"""`hook HOST`: one payload in, one answer out, and exit status 0 whatever happens."""

from __future__ import annotations

import os

from clickgit.agent.mode import GUARDED, OFF, default_mode
from clickgit.console import say, write_all
from clickgit.errors import describe
from clickgit.repository import NoRepository, checkout_of, discover
from clickgit_hooks import events, wire
from clickgit_hooks.hosts import host_named

LARGEST_PAYLOAD = 32 << 20


def answer(host_name: str, event_name: str) -> None:
    host, mode = host_named(host_name), default_mode()
    found, event = host.silence(event_name), None
    try:
        with open(0, "rb", closefd=False) as stdin:
            payload = stdin.read(LARGEST_PAYLOAD + 1)
        if len(payload) > LARGEST_PAYLOAD:
            raise OSError(0, f"the payload is over the limit of {LARGEST_PAYLOAD >> 20} MiB")
        event = host.read(wire.loads(payload), event_name)
        if event.kind and mode != OFF:
            # If the agent's shell is outside any repository, an edit may still be inside one.
            places = [os.path.dirname(os.path.join(event.folder, path)) for path in event.paths]
            folder = next(filter(None, map(checkout_of, (event.folder, *places))), event.folder)
            repository = discover(os.path.realpath(folder), ask_git=False)
            if repository.root:
                from clickgit.agent.gate import Gate

                found = host.write(event, Gate(repository, host, event, mode).decide())
    except NoRepository:
        pass
    except Exception as error:
        say(f"this event was passed over: {describe(error)}")
        if (
            mode == GUARDED
            and event
            and (event.kind, event.tool) == (events.BEFORE_TOOL, events.EDIT)
        ):
            reason = f"git click failed ({describe(error)}). `git click default evidence` goes on."
            found = host.write(event, events.Reply(deny=reason))
    if found is not None:
        write_all(1, wire.dumps(found).encode() + b"\n")
