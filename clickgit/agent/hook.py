"""`hook HOST`: one payload in, one answer out, and exit status 0 whatever happens."""

from __future__ import annotations

import os

from clickgit.agent.mode import (
    EVIDENCE,
    GUARDED,
    UNPLACED,
    default_mode,
    guarded_root,
    mark_guarded,
)
from clickgit.base.console import say, write_all
from clickgit.base.errors import describe
from clickgit.git.repository import NoRepository, checkout_of, discover
from clickgit.store.tasks import digest
from clickgit_hooks import events, wire
from clickgit_hooks.hosts import host_named

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit_hooks.hosts.base import Host

LARGEST_PAYLOAD = 32 << 20
TRIAL_SESSION = "git-click-doctor"


def answer(host_name: str, event_name: str) -> None:
    host, mode = host_named(host_name), default_mode()
    found, event, payload = host.silence(event_name), None, b""
    try:
        with open(0, "rb", closefd=False) as stdin:
            payload = stdin.read(LARGEST_PAYLOAD + 1)
        if len(payload) > LARGEST_PAYLOAD:
            raise OSError(0, f"the payload is over the limit of {LARGEST_PAYLOAD >> 20} MiB")
        event = host.read(wire.loads(payload), event_name)
        if event.session == TRIAL_SESSION:
            _decide(host, event, EVIDENCE)
            found = host.write(event, events.Reply(deny=TRIAL_SESSION))  # every host can say this
        elif event.kind:
            found = host.write(event, _decide(host, event, mode))
    except NoRepository:
        pass
    except Exception as error:
        say(f"this event was passed over: {describe(error)}")
        event = event or host.guess(payload, event_name)
        if mode == GUARDED or guarded_root(digest(host.name, event.session)):
            found = host.write(event, _after_fault(host, event, error))
    if found is not None:
        write_all(1, wire.dumps(found).encode() + b"\n")


def _decide(host: Host, event: events.Event, mode: str) -> events.Reply:
    # If the agent's shell is outside any repository, an edit may still be inside one.
    places = [os.path.dirname(os.path.join(event.folder, path)) for path in event.paths]
    if (words := event.command.split(None, 2))[:1] == ["cd"] and words[1:]:
        places.append(os.path.join(event.folder, words[1].strip("'\";")))
    guarded = guarded_root(marker := digest(host.name, event.session))
    starts = filter(None, (guarded if guarded != UNPLACED else "", event.folder, *places))
    folder = next(filter(None, map(checkout_of, starts)), "")
    if not folder and (guarded == UNPLACED or "click" in event.prompt.lower()):
        return _outside_any_work_tree(event, marker, guarded == UNPLACED)
    repository = discover(os.path.realpath(folder or event.folder), ask_git=False)
    if not repository.root:
        return events.Reply()
    from clickgit.agent.gate import Gate

    return Gate(repository, host, event, mode, guarded).decide()


def _outside_any_work_tree(event: events.Event, marker: str, is_chosen: bool) -> events.Reply:
    """Guarded mode that is asked for here waits for the first repository that the agent enters."""
    from clickgit.agent.guarded import turns

    action = turns.directive(event.prompt)[0]
    if event.kind == events.PROMPT and event.by_person:
        is_chosen = not action and (is_chosen or turns.asks_for_guarded(event.prompt))
        mark_guarded(marker, UNPLACED if is_chosen else "")
    why = (
        "git click: Guarded mode is on, and a contract is for one Git work tree. Begin "
        "commands with `cd REPOSITORY &&`. The user can end this with `@Click cancel`."
    )
    return _stop_edits(event, why if is_chosen else "")


def _after_fault(host: Host, event: events.Event, error: Exception) -> events.Reply:
    """Reading goes on. Whatever might be an edit does not."""
    from clickgit.agent.guarded import ledger, turns

    why = describe(error)
    if not isinstance(error, ledger.Damaged):
        why = (
            f"git click failed, so edits are stopped: {why}. If that cannot be mended, the user "
            "can run `git click default evidence` and then answer `@Click cancel`."
        )
        if event.by_person and turns.directive(event.prompt)[0] == "cancel":
            mark_guarded(digest(host.name, event.session), "")
    return _stop_edits(event, why)


def _stop_edits(event: events.Event, why: str) -> events.Reply:
    if event.kind == events.PROMPT:
        return events.Reply(context=why)
    may_edit = event.tool in (events.EDIT, events.OTHER) or (
        event.tool == events.SHELL and not _only_looks(event.command)
    )
    return events.Reply(deny=why if event.kind == events.BEFORE_TOOL and may_edit else "")


def _only_looks(line: str) -> bool:
    try:
        from clickgit.agent.reading import only_looks
        from clickgit.agent.shell import commands_in

        commands = commands_in(line) or []
    except Exception:  # this may be the very fault
        return False
    plain = (not (it.writes_file or it.has_assignments) and only_looks(it.words) for it in commands)
    return bool(commands) and all(plain)
