"""How far an approved contract has come, source by source."""

from __future__ import annotations

import time

from clickgit.agent.guarded import claims
from clickgit.agent.guarded.diff import present_work
from clickgit.agent.guarded.ledger import ARGV, BROWSER, COMPLETE, attribute
from clickgit.base.console import command_line, printable, some
from clickgit.store import presence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, TypedDict

    from clickgit.agent.guarded.ledger import Contract, Ledger, Source
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository

    class SourceStatus(TypedDict):
        id: str
        kind: str
        state: str
        why: str


CURRENT = "current"


class Progress:
    def __init__(
        self, repository: Repository, private: PrivateFolder, ledger: Ledger, contract: Contract
    ) -> None:
        self._repository, self._private = repository, private
        self._ledger, self.contract = ledger, contract
        self.work = present_work(repository, private, contract)
        if contract["status"] != COMPLETE:
            attribute(contract, self.work.changes, ledger["is_stopped"] or ledger["bypassed"])
        self.outside = self.work.outside(contract)
        self.sources: list[SourceStatus] = []
        for name, source in contract["sources"].items():
            state, why = self._state_of(source)
            self.sources.append({"id": name, "kind": source["kind"], "state": state, "why": why})
        self._lacking = [it for it in self.sources if it["state"] != CURRENT]

    def _state_of(self, source: Source) -> tuple[str, str]:
        ledger, proof = self._ledger, source["proof"]
        if proof is None:
            return "remaining", "it has not been recorded"
        if not proof["passed"]:
            return "failed", "its check did not pass"
        if proof["work"] != self.work.digest:
            return "stale", "files changed afterwards"
        if proof["revision"] != ledger["revision"] or proof["began"] < ledger["mutated"]:
            return "stale", "an edit came afterwards"
        for run in proof["runs"]:
            from clickgit.agent.guarded.linked import objection

            if why := objection(self._repository, self._private, run, proof["began"]):
                return "stale", why
        return CURRENT, assurance(source)

    def obstacles(self) -> list[str]:
        """All that keeps it from being complete, each with its remedy."""
        found = [
            f"{it['id']} is {it['state']}: {it['why']}. {_remedy(self.contract, it['id'])}"
            for it in self._lacking
        ]
        if self.outside:
            found.insert(
                0,
                f"These changed outside the approved paths: {some(self.outside, 10)}. If you "
                "changed them, put them back as they were at the approval; if not, tell the user, "
                "who can undo them or say `@Click cancel`.",
            )
        if service_is_up(self._private, self._ledger):
            found.append("A service is running. Run: git click service stop")
        if busy := {"mutate", "verify"} & set(claims.running(self._private, self._ledger)):
            found.append(f"A {min(busy)} command is still running. Wait for it.")
        return [printable(line) for line in found]

    def summary(self) -> str:
        left = [f"{it['id']} ({it['state']})" for it in self._lacking]
        if left or not (obstacles := self.obstacles()):
            return f"still to complete: {some(left, 9)}" if left else "every source is current"
        return obstacles[0]

    def settle(self) -> list[str]:
        """Complete the contract if nothing is in the way. Returns what is."""
        contract, obstacles = self.contract, self.obstacles()
        if not obstacles:
            contract["status"], contract["completed"] = COMPLETE, time.time()
            # The next contract takes its place in the ledger, and `check` needs it after that.
            self._private.save(f"contracts/{contract['id']}", contract)
        return obstacles


def service_is_up(private: PrivateFolder, ledger: Ledger) -> bool:
    return bool(ledger["service"]) and presence.is_held(private, f"services/{ledger['service']}")


def assurance(source: Source) -> Literal["checked", "browser-observed", "attested"]:
    kind = source["kind"]
    return "checked" if kind == ARGV else "browser-observed" if kind == BROWSER else "attested"


def _remedy(contract: Contract, name: str) -> str:
    source = contract["sources"][name]
    if source["kind"] == ARGV:
        return f"Run: {_request_for(name, source)}"
    first = "Check it in the browser" if source["kind"] == BROWSER else "Only if it holds"
    return f"{first}, run: git click evidence {name}"


def _request_for(name: str, source: Source) -> str:
    from clickgit_hooks import wire

    runs = source["proof"]["runs"] if source["proof"] else []
    group = runs[0]["group"] if runs else [["PROGRAM", "ARGUMENT"]]
    checks = [{"evidence_id": name, "argv": argv, "class": "targeted"} for argv in group]
    place = {"workdir": runs[0]["folder"]} if runs else {}
    return command_line(
        ["git", "click", "verify", wire.dumps({"version": 2, **place, "checks": checks})]
    )
