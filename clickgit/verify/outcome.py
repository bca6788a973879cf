"""How one verification ended."""

from __future__ import annotations

from clickgit.base.console import shell_status
from clickgit.base.records import NamedTuple
from clickgit.decide import explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from clickgit.decide.verdicts import Verdict
    from clickgit.model.check import Check
    from clickgit.verify.attempt import Attempt, ShardResult, TestCounts
    from clickgit.verify.context import Context

    class RunReport(TypedDict):
        id: str
        seconds: float
        observer: str | None
        kept: bool
        revoked: bool
        remark: str
        no_receipt: str

    class OutcomeReport(explain.VerdictReport):
        ran: bool
        shards: list[ShardResult]
        tests: TestCounts | None
        exit_status: int
        run: RunReport | None


class Outcome(NamedTuple):
    context: Context
    check: Check
    verdict: Verdict
    attempt: Attempt | None = None  # None if a pass was reused

    @property
    def status(self) -> int:
        return self.attempt.execution.status if self.attempt else 0

    def as_json(self) -> OutcomeReport:
        attempt, report = self.attempt, explain.as_json(self.check, self.verdict, self.context.site)
        if attempt and attempt.shards and not attempt.ran:
            report["explanation"] = "every shard is current"
        elif attempt and attempt.tests and not attempt.ran:
            report["explanation"] = "no change reaches any of its tests"
        return {
            **report,
            "ran": bool(attempt and attempt.ran),
            "shards": attempt.shards if attempt else [],
            "tests": attempt.tests if attempt else None,
            "exit_status": shell_status(self.status),
            "run": None
            if attempt is None
            else {
                "id": attempt.id,
                "seconds": round(attempt.execution.seconds, 3),
                "observer": attempt.execution.report.observer or None,
                "kept": attempt.kept,
                "revoked": attempt.revoked,
                "remark": attempt.remark,
                "no_receipt": attempt.no_receipt,
            },
        }
