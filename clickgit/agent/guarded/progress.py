"""How far an approved contract has come, source by source."""

from __future__ import annotations

import time

from clickgit.agent.guarded import claims
from clickgit.agent.guarded.diff import present_work
from clickgit.agent.guarded.ledger import ARGV, BROWSER, COMPLETE, attribute
from clickgit.base.console import printable, some
from clickgit.store import presence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.agent.guarded.ledger import Contract, Ledger, Source
    from clickgit.git.private_folder import PrivateFolder
    from clickgit.git.repository import Repository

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
        self.sources = {name: self._standing(it) for name, it in contract["sources"].items()}

    def _standing(self, source: Source) -> tuple[str, str]:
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
            if why := self._objection(run, proof["began"]):
                return "stale", why
        return CURRENT, assurance(source)

    def _objection(self, run: dict[str, Any], began: float) -> str:
        """Git does not see ignored or outside files, nor a later failure. The evidence does."""
        from clickgit.agent.guarded.linked import linked_check
        from clickgit.decide import explain
        from clickgit.decide.ladder import CALLERS, input_changes
        from clickgit.store import requests
        from clickgit.verify.context import files_only
        from clickgit.verify.plan import Assessment

        check = linked_check(context := files_only(self._repository), run)
        last = requests.latest(self._private, check.id)
        if last and last["status"] and last["time"] > began:
            return "its check has failed since"
        if not run["kept"]:
            return ""
        assessment = Assessment(context, check)
        if any(baseline.id == run["run"] for baseline in assessment.applying()):
            return ""
        baseline = next((each for each in assessment.baselines if each.id == run["run"]), None)
        if baseline is None:
            return "its pass is revoked or gone"
        changes = [it for it in input_changes(baseline, assessment.now) if it.kind not in CALLERS]
        if not changes:
            return ""
        return f"{explain.subject(changes[0], self._repository)} {explain.manner(changes[0])}"

    def obstacles(self) -> list[str]:
        """All that keeps it from being complete, each with its remedy."""
        found = [
            f"{name} is {standing}: {why}. {_remedy(name, self.contract['sources'][name])}"
            for name, (standing, why) in self.sources.items()
            if standing != CURRENT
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
        left = [f"{name} ({it})" for name, (it, _) in self.sources.items() if it != CURRENT]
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


def assurance(source: Source) -> str:
    return {ARGV: "checked", BROWSER: "browser-observed"}.get(source["kind"], "attested")


def _remedy(name: str, source: Source) -> str:
    if source["kind"] == ARGV:
        from clickgit.agent.guarded.linked import request_for

        return f"Run: {request_for(name, source)}"
    first = "Check it in the browser" if source["kind"] == BROWSER else "Only if it holds"
    return f"{first}, run: git click evidence {name}"
