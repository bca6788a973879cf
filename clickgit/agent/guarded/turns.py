"""Prompts: which of them a person wrote, and what they say to us."""

from __future__ import annotations

from clickgit.store.tasks import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.guarded.ledger import Ledger
    from clickgit_hooks.events import Event

_LINK = "(plugin://click@click)"
_DIRECTIVES = ("approve", "bypass", "cancel")


def directive(prompt: str) -> tuple[str, str]:
    """What the first line asks for, and the contract's id if it approves one by name."""
    lines = prompt.lstrip("\ufeff").strip().splitlines()
    name, action, *rest = *"".join(lines[:1]).split(), "", ""
    is_ours = name.lower() == "@click" or (name[:8].lower(), name[8:]) == ("[@click]", _LINK)
    action, named = action.lower(), "".join(rest)
    fits = not named or (action == "approve" and named.startswith("ctr_") and named[4:].isalnum())
    return (action, named) if is_ours and action in _DIRECTIVES and fits else ("", "")


def asks_for_guarded(prompt: str) -> bool:
    """`@click` in lower case is also a Python decorator and a Vue attribute, unless it leads."""
    words = [word.strip("(),.:;!?") for word in prompt.lstrip("\ufeff").split()]
    leads = "".join(words[:1]).lower() in ("@click", "$click")
    return leads or "@Click" in words or f"[@click]{_LINK}" in prompt.lower()


def begin(ledger: Ledger, event: Event, after_hold: bool, last_hold: str) -> bool:
    """Note a prompt. Returns whether it starts a turn, as one that is typed meanwhile does not."""
    if event.turn and event.turn == ledger["turn_id"]:
        return False
    prompt = digest(event.prompt.strip())
    # Where turns have no ids, the retry after a hold repeats our words or the last prompt.
    is_retry = prompt == last_hold or (after_hold and not event.turn and prompt == ledger["prompt"])
    is_woken = event.may_be_wake_up and ledger["turn"] and not ledger["is_stopped"]
    ledger["turn_id"] = event.turn
    ledger["by_person"] = event.by_person and not (is_retry or is_woken)
    ledger["permit"] = ""
    if is_retry:
        return False
    ledger["turn"] += 1
    ledger["prompt"], ledger["bypassed"] = prompt, False
    return True
