"""Going round in circles: advice after the fact or, under `strict`, a denial before it."""

from __future__ import annotations

from clickgit.agent import reading
from clickgit.runners import vocabulary
from clickgit.store.tasks import count_repeat, digest
from clickgit_hooks import events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.call import Call
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.store.tasks import Task

_PLAN, _LISTING, _CHECK, _READ, _BROWSER = "plan", "listing", "check", "read", "browser"
# How often it must have happened, and what is then said once.
_ADVICE = {
    _PLAN: (4, "the plan keeps changing with no edit between. Try its first step."),
    _LISTING: (2, "the whole repository was listed before. A search is narrower."),
    _READ: (2, "you made this same read before, and have changed nothing since."),
    _CHECK: (
        2,
        "this failed again with nothing changed since the last try. "
        "Change something first; `git click log --output` shows the failure again.",
    ),
}
_DENIALS = {
    _PLAN: "the contract is the plan. Go on with it.",
    _LISTING: "the whole repository was listed already. Look in one part of it, or search.",
    _READ: 'you have this result, and nothing has changed since. `inspect` takes "fresh": true.',
    _BROWSER: "this same browser call has succeeded already, and nothing has changed since.",
}
_FAILED_TWICE = "this has failed twice with nothing changed between. Change something first."
_LONGEST_TIMEOUT_MS, _LONGEST_WAIT_SECONDS = 30_000, 5


def _kind(call: Call) -> tuple[str, str]:
    """What kind of step it is, if one that can loop, and the name that its repeats go under."""
    event = call.event
    own = digest(
        event.tool_name, event.folder, event.command or repr(sorted(event.arguments.items()))
    )
    argvs = [each.words for each in call.commands]
    ours = [words for words in map(vocabulary.our_words, argvs) if words]
    for words in ours:
        if words[0] == "inspect" and not vocabulary.is_fresh(words):
            argvs += vocabulary.commands_inside(words)
    globs_all = event.arguments.get("pattern") in ("**", "**/*") and not event.arguments.get("path")
    if event.tool == events.PLAN:
        return _PLAN, _PLAN
    if any(map(reading.lists_everything, argvs)) or (event.tool == events.LIST and globs_all):
        return _LISTING, "!" + _LISTING
    if call.checks or any(words[0] == "verify" for words in ours):
        return _CHECK, own
    if event.tool == events.READ or any(map(reading.is_read, argvs)):
        return _READ, own
    return (_BROWSER if event.tool == events.BROWSER else ""), own


def advice(call: Call, task: Task, private: PrivateFolder) -> str:
    kind, name = _kind(call)
    if not kind:
        return ""
    failed = _last_run_failed(private) if kind == _CHECK else call.event.failed
    count = count_repeat(task, f"failed {name}" if failed else name)
    threshold, text = _ADVICE.get(kind, (0, ""))
    return f"git click: {text}" if count == threshold and failed == (kind == _CHECK) else ""


def denial(call: Call, task: Task) -> str:
    kind, name = _kind(call)
    repeats = task["repeats"]
    why = ""
    if kind == _PLAN or (kind in _DENIALS and name in repeats):
        why = _DENIALS[kind]
    elif kind and repeats.get(f"failed {name}", 0) >= 2:
        why = _FAILED_TWICE
    elif kind == _BROWSER and _waits_too_long(call.event):
        why = "a browser call may wait 5 seconds at most, and time out within 30."
    return why and f"Strict Guarded mode: {why}"


def _waits_too_long(event: events.Event) -> bool:
    for name, value in event.arguments.items():
        if isinstance(value, int | float):
            if "timeout" in name.lower() and value > _LONGEST_TIMEOUT_MS:
                return True
            if name in ("time", "duration", "seconds") and value > _LONGEST_WAIT_SECONDS:
                return True
    return False


def _last_run_failed(private: PrivateFolder) -> bool:
    from clickgit.store import requests

    return any(request["status"] for request in requests.since(private, 0, most=1))
