"""One-use claims, which tie a command that runs to the hook event that admitted it.

The hook writes a claim for the digest of the command's words. The command takes it by creating a
file that only one can create, holds a lock on that while it runs, and leaves its result beside it.
So nothing is rewritten, and the host judges the very command that the agent wrote.
"""

from __future__ import annotations

import os
import time

from clickgit.agent.guarded import ledger as ledgers
from clickgit.base.errors import Refusal
from clickgit.git.private_folder import discard, load
from clickgit.store.presence import hold, is_held
from clickgit.store.tasks import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.agent.guarded.ledger import Claim, Ledger, Result
    from clickgit.git.private_folder import PrivateFolder

_LIFETIME = 3_600  # the host may be waiting for the user's permission
_MOST_OPEN = 32
_KILLED = 137


def forget_repeats(ledger: Ledger, private: PrivateFolder, requests: list[list[str]]) -> None:
    """A repeat replaces a claim that was never taken, as hooks may hear an event twice."""
    repeated, waiting = {digest(*words) for words in requests}, untaken(private, ledger)
    for token in waiting:
        if ledger["claims"][token]["request"] in repeated or token in waiting[:-_MOST_OPEN]:
            del ledger["claims"][token]


def issue(ledger: Ledger, words: list[str]) -> Claim:
    claim: Claim = {
        "verb": words[0],
        "request": digest(*words),
        "issued": time.time(),
        "revision": ledger["revision"],
        "hosts": [],
    }
    ledger["claims"][os.urandom(16).hex()] = claim
    return claim


def untaken(private: PrivateFolder, ledger: Ledger) -> list[str]:
    return [token for token in ledger["claims"] if not private.find(f"claims/{token}")]


def withdraw(private: PrivateFolder, ledger: Ledger) -> None:
    for token in untaken(private, ledger):
        del ledger["claims"][token]


def running(private: PrivateFolder, ledger: Ledger) -> list[str]:
    """The verbs of the commands that are under way."""
    waiting = untaken(private, ledger)
    return [claim["verb"] for token, claim in ledger["claims"].items() if token not in waiting]


def fold(private: PrivateFolder, ledger: Ledger, own: str = "") -> list[str]:
    """Apply the results that have come. Returns their tokens, to `clear` once that is saved."""
    finished: list[tuple[str, Result]] = []
    for token in ledger["claims"]:
        if token == own or not private.find(f"claims/{token}"):
            continue
        alive = is_held(private, f"claims/{token}")
        result = next(filter(None, map(load, private.find(f"claims/{token}.result"))), None)
        if result or not alive:
            killed: Result = {"status": _KILLED, "ended": time.time()}
            finished.append((token, result or killed))
    for token, result in sorted(finished, key=lambda pair: pair[1]["ended"]):
        if claim := ledger["claims"].pop(token, None):
            ledgers.apply(ledger, token, claim, result)
    return [token for token, _ in finished]


def clear(private: PrivateFolder, tokens: list[str]) -> None:
    for token in tokens:
        for path in private.find(f"claims/{token}") + private.find(f"claims/{token}.result"):
            discard(path)


def view(private: PrivateFolder, session: str, own: str = "") -> Ledger | None:
    """The ledger as it will be after the next hook event."""
    while ledger := ledgers.read(private, session):
        stored = list(ledger["claims"])
        fold(private, ledger, own)
        # A hook may have applied a result and cleared it away since the ledger was read.
        if (again := ledgers.read(private, session)) and list(again["claims"]) == stored:
            return ledger
    return None


def views(private: PrivateFolder, root: str) -> list[Ledger]:
    found = []
    for session in ledgers.sessions(private):
        try:
            found.append(view(private, session))
        except ledgers.Damaged:
            continue  # its own hooks say so
    return [ledger for ledger in found if ledger and ledger["root"] == root]


class Taken:
    """A claim that this process holds. Leaving it records the result, however things went."""

    def __init__(self, private: PrivateFolder, ledger: Ledger, token: str) -> None:
        self._private, self.token = private, token
        self.ledger, self.claim = ledger, ledger["claims"][token]
        self.began = time.time()
        self.result: Result = {"status": 0}

    def __enter__(self) -> Taken:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error:
            self.result["status"] = error.status if isinstance(error, Refusal) else 3
        self._private.save(f"claims/{self.token}.result", self.result | {"ended": time.time()})


def take(private: PrivateFolder, root: str, words: list[str]) -> Taken | None:
    request = digest(*words)
    for offered in views(private, root):
        for token, claim in offered["claims"].items():
            if claim["request"] != request or not 0 <= time.time() - claim["issued"] < _LIFETIME:
                continue
            try:
                hold(private, f"claims/{token}")
            except FileExistsError:
                continue
            # Its file also goes once it has been used, so ask whether it still stands.
            ledger = view(private, offered["session"], token)
            if ledger and token in ledger["claims"]:
                return Taken(private, ledger, token)
    return None
