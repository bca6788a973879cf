"""What is known of a session's Guarded work, and the rules by which it may change.

Hooks and the user's own terminal write it. An agent's commands may be in a sandbox that cannot, so
each leaves a result that is applied here; see `claims`.
"""

from __future__ import annotations

import os

from clickgit.base.errors import Refusal
from clickgit.git.private_folder import load
from clickgit.store.tasks import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from clickgit.git.private_folder import PrivateFolder
    from clickgit.model.passes import TreeState
    from clickgit_policy.compiled import Guarded, Pattern

    Changes = dict[str, list[str]]  # by path: its state at the approval, and now

    class Boundary(TypedDict):
        paths: NotRequired[list[str] | None]

    class Verification(TypedDict):
        scale: str
        done_when: list[dict[str, str]]

    class Document(TypedDict):
        """What is read here of the JSON that was staged. `contract.Contract` has all of it."""

        outcome: str
        boundary: Boundary
        must_hold: list[str]
        verification: Verification
        plain_language: str

    class LinkedCommand(TypedDict):
        argv: list[str]
        folder: str
        group: list[list[str]]  # all the commands of its source
        inputs: list[Pattern]  # beyond those that are observed

    class Run(LinkedCommand):
        name: str
        check: str
        run: str
        kept: bool
        authority: str  # by which it was reused
        origin: str  # the contract under which a reused pass was made

    class Proof(TypedDict):
        """How a source was completed, and what it speaks of."""

        revision: int
        began: float
        work: str  # digest of the changes since the approval
        passed: bool
        tries: int  # failures on this very work
        runs: list[Run]  # one for each command of an argv source

    class Source(TypedDict):
        kind: str
        dependencies: list[str]
        reserved: str  # digest of the first commands that were given for it
        units: int
        observed: int  # the revision at which a browser call last succeeded
        proof: Proof | None

    class SourceUpdate(TypedDict):
        reserved: str
        units: NotRequired[int]
        proof: Proof | None

    class UsedClaim(TypedDict):
        capability: str
        request: str
        claim: str
        mutation_revision: int
        exit_status: int

    class Contract(TypedDict):
        id: str
        digest: str
        document: Document
        paths: list[Pattern]
        sources: dict[str, Source]
        status: str
        staged_turn: int
        approved_turn: int
        approval: str
        base: TreeState
        excused: dict[str, str]  # the user's own changes meanwhile: the state of each path
        seen: Changes  # when the work tree was last looked at
        touched: list[str]  # by the agent's edit tools since then
        is_loose: bool  # something of the agent's may have changed any path since then
        made: list[list[str]]  # each path, state before and state after that it was seen to make
        capabilities: list[UsedClaim]
        completed: float
        released: bool  # the user has spoken since it was completed

    class Claim(TypedDict):
        verb: str
        request: str  # digest
        issued: float
        revision: int
        hosts: list[str]  # for a service: the processes above the hook

    class Result(TypedDict, total=False):
        """What a command leaves beside its claim."""

        status: int
        ended: float
        action: str  # of `service`
        id: str  # of the contract that `pass` approves
        base: TreeState
        contract: Contract | str  # whole from `stage`; else the id of the one that was worked on
        changes: Changes
        sources: dict[str, SourceUpdate]

    class Ledger(TypedDict):
        v: int
        session: str
        root: str
        turn: int
        turn_id: str
        prompt: str  # digest of the latest
        by_person: bool  # a person started this turn, and it has not stopped since
        permit: str  # a command that the person's first line allowed once
        chosen: bool  # Guarded was asked for, whatever the default mode
        bypassed: bool
        reviewing: bool
        is_stopped: bool  # the user has the floor
        worked: bool  # under the contract, in this turn
        revision: int
        mutated: float  # when a `mutate` last ended
        contract: Contract | None
        claims: dict[str, Claim]
        service: str  # the token of the claim that started it


VERSION = 1
STAGED, APPROVED, COMPLETE = "staged", "approved", "complete"
RELAYED, IN_PROMPT, AT_TERMINAL = "relayed", "explicit-prompt", "explicit-terminal"
ARGV, BROWSER = "argv", "browser"
LIFECYCLE = ("arm", "stage", "pass", "review", "bypass", "cancel")
CAPABILITIES = ("mutate", "service", "inspect", "verify", "evidence")
RECOVERY = (
    "The user can start afresh with a prompt whose first line is `@Click cancel`, "
    "or with `git click cancel` at their own terminal."
)
_MOST_CAPABILITIES, _MOST_STEPS = 500, 20_000


class Damaged(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "The state of this Guarded task is damaged, so edits are stopped.", RECOVERY
        )


def new_ledger(session: str, root: str) -> Ledger:
    return {
        "v": VERSION,
        "session": session,
        "root": root,
        "turn": 0,
        "turn_id": "",
        "prompt": "",
        "by_person": False,
        "permit": "",
        "chosen": False,
        "bypassed": False,
        "reviewing": False,
        "is_stopped": False,
        "worked": False,
        "revision": 1,
        "mutated": 0,
        "contract": None,
        "claims": {},
        "service": "",
    }


def path_of(private: PrivateFolder, session: str) -> str:
    return os.path.join(private.home, "ledgers", session)


def read(private: PrivateFolder, session: str) -> Ledger | None:
    ledger: Ledger | None = load(path := path_of(private, session))
    if os.path.lexists(path) and not (ledger and ledger["v"] == VERSION):
        raise Damaged
    return ledger


def save(private: PrivateFolder, ledger: Ledger) -> None:
    if private.writable != private.home:
        raise OSError(0, "the Git folder cannot be written")
    private.save(f"ledgers/{ledger['session']}", ledger)


def sessions(private: PrivateFolder) -> list[str]:
    folder = os.path.join(private.home, "ledgers")
    return os.listdir(folder) if os.path.isdir(folder) else []


def contract_in(ledger: Ledger, *statuses: str) -> Contract | None:
    contract = ledger["contract"]
    return contract if contract and contract["status"] in statuses else None


def objection(ledger: Ledger, verb: str, settings: Guarded | None = None) -> str:
    """Why this command may not take effect now. Asked when it is admitted, run and applied."""
    staged, approved = contract_in(ledger, STAGED), contract_in(ledger, APPROVED)
    in_staging_turn = bool(staged and staged["staged_turn"] == ledger["turn"])
    if verb in ("bypass", "cancel") and ledger["permit"] != verb:
        return f"Only the user can allow this, by a prompt whose first line is `@Click {verb}`."
    if verb == "stage" and approved:
        return (
            f"Contract {approved['id']} is approved and unfinished, and cannot be replaced. "
            "Finish it; `git click status` shows what is left. Or the user can say `@Click cancel`."
        )
    if verb == "stage" and staged and (in_staging_turn or not ledger["by_person"]):
        return "A contract is staged already. Show it to the user and end your turn."
    if verb == "review" and approved:
        return f"Contract {approved['id']} is unfinished. Finish it before a review."
    if verb == "pass" and not (staged or approved):
        return "No contract is waiting for approval. Stage one first."
    if verb == "pass" and ledger["permit"] == "cancel":
        return "The user has cancelled this contract. Run: git click cancel"
    if verb == "pass" and staged:
        if in_staging_turn or not ledger["by_person"]:
            return (
                "A contract can be passed only in a later turn that the user started. "
                "Show the plain explanation, ask for approval, and end your turn."
            )
        if settings and settings["require_explicit_approval"]:
            return (
                "This repository needs an explicit approval. Ask the user to answer "
                "`@Click approve`, or to run `git click approve` at their own terminal."
            )
    if verb == "evidence" and not approved:
        return "Evidence is recorded only under an approved contract."
    return ""


def approve(ledger: Ledger, contract: Contract, how: str, base: TreeState) -> None:
    contract["status"], contract["approval"], contract["base"] = APPROVED, how, base
    contract["approved_turn"], ledger["reviewing"] = ledger["turn"], False


def attribute(contract: Contract, changes: Changes, by_user: bool) -> None:
    """Put down to someone each change since the last look.

    With `by_user` it is the user's, unless the agent may have made it.
    """
    seen, excused = contract["seen"], contract["excused"]
    for path in seen.keys() | changes.keys():
        before = seen[path][1] if path in seen else changes[path][0]
        after = changes[path][1] if path in changes else seen[path][0]
        if before == after:
            continue
        if not by_user or contract["is_loose"] or path in contract["touched"]:
            contract["made"].append([path, before, after])
        elif path not in seen or excused.get(path) == before:
            excused[path] = after
    del contract["made"][:-_MOST_STEPS]
    contract["seen"], contract["touched"], contract["is_loose"] = changes, [], False


def cancel(ledger: Ledger) -> None:
    ledger["contract"], ledger["claims"], ledger["service"] = None, {}, ""
    ledger["chosen"] = ledger["reviewing"] = False


def apply(ledger: Ledger, token: str, claim: Claim, result: Result) -> None:
    """Take in what a command did under its claim."""
    verb, contract = claim["verb"], ledger["contract"]
    if verb in LIFECYCLE:
        if not result["status"] and not objection(ledger, verb):
            _apply_lifecycle(ledger, verb, result)
        return
    if verb == "mutate":
        ledger["mutated"] = max(ledger["mutated"], result["ended"])
    if verb == "service" and not result["status"]:
        ledger["service"] = token if result["action"] == "start" else ""
    if not (contract and contract["status"] == APPROVED):
        return
    record: UsedClaim = {
        "capability": verb,
        "request": digest(claim["request"], ledger["session"]),  # salted against guessing
        "claim": token,
        "mutation_revision": claim["revision"],
        "exit_status": result["status"],
    }
    contract["capabilities"] = [*contract["capabilities"], record][-_MOST_CAPABILITIES:]
    if result.get("contract") == contract["id"]:
        if "changes" in result and not ledger["bypassed"]:
            attribute(contract, result["changes"], by_user=False)
            contract["is_loose"] = bool(ledger["service"] or ledger["claims"])
        for name, update in result.get("sources", {}).items():
            source = contract["sources"][name]
            if source["reserved"] in ("", update["reserved"]):
                source["reserved"], source["proof"] = update["reserved"], update["proof"]
                source["units"] = update.get("units", source["units"])


def _apply_lifecycle(ledger: Ledger, verb: str, result: Result) -> None:
    if verb == "stage" and isinstance(new := result["contract"], dict):
        ledger["contract"] = new | {"staged_turn": ledger["turn"]}
    if verb in ("stage", "arm"):
        ledger["chosen"] = True
    elif verb == "pass":
        if (staged := contract_in(ledger, STAGED)) and staged["id"] == result["id"]:
            approve(ledger, staged, RELAYED, result["base"])
        ledger["worked"] = True
    elif verb == "review":
        ledger["reviewing"] = True
    else:
        ledger["permit"] = ""
        if verb == "cancel":
            cancel(ledger)
        else:
            ledger["bypassed"] = True


def new_proof(claim: Claim, began: float, work: str, passed: bool) -> Proof:
    return {
        "revision": claim["revision"],
        "began": began,
        "work": work,
        "passed": passed,
        "tries": 0,
        "runs": [],
    }
