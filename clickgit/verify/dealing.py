"""`verify --part` for pytest and unittest. `probes/dealing` does it inside the runner."""

from __future__ import annotations

import os
import shutil
import sys
from hashlib import sha256
from typing import TYPE_CHECKING

from clickgit.base.console import say
from clickgit.model.check import PYTHON_RUNNERS, Check
from clickgit.runners.vocabulary import runner_name, unwrapped
from clickgit_observers.probes.protocol import DEAL_ORDERS, DEAL_RESULT, DEAL_VARIABLE
from clickgit_observers.probes.records import as_record, read_records

if TYPE_CHECKING:
    from clickgit.model.passes import Sharing
    from clickgit.runners.whole import Execution
    from clickgit.verify.context import Context
    from clickgit_observers.probes.parts import DealOrders, DealResult

_NO_TESTS = 5  # the exit status of both runners
_RAN_WHOLE = (
    "the whole suite ran, which covers this part too; "
    "to run a part alone takes an observer and CPython 3.10 or later"
)


def has_parts(check: Check) -> bool:
    """Whether each job of a matrix runs a share of it. They must all come to the same answer."""
    can_be_observed = check.rules["observe"] and sys.platform == "linux"
    return check.is_split or (can_be_observed and runner_name(check.argv) in PYTHON_RUNNERS)


class Deal:
    """One run's orders for the probe, and what came of them."""

    def __init__(self, context: Context, check: Check, run_id: str) -> None:
        self._check, plan = check, check.rules["plan"]
        self._plan_digest = _digest(plan and plan["digest"])
        self._orders: DealOrders = {
            "runner": runner_name(check.argv),
            "arguments": unwrapped(check.argv)[1:],
            "folder": check.folder,
            "root": context.repository.root,
            "share": list(check.share),
            "together": plan["together"] if plan else [],
            "split": plan["split"] if plan else {},
            "seconds": plan["seconds"] if plan else {},
        }
        name = f"exchanges/{run_id}-part"
        self._folder = os.path.realpath(os.path.join(context.private.writable, name))
        try:
            context.private.write(f"{name}/{DEAL_ORDERS}", as_record(self._orders))
            self.env = {DEAL_VARIABLE: self._folder}
        except OSError:  # it then runs whole
            self.env = {}

    def conclude(self, execution: Execution) -> Sharing | None:
        """Lets a part with no tests pass. None if nothing was dealt, so the whole suite ran."""
        results: list[DealResult] = read_records(os.path.join(self._folder, DEAL_RESULT))
        shutil.rmtree(self._folder, ignore_errors=True)
        if not results:
            if not (execution.status or execution.interrupted):
                say(_RAN_WHOLE)
            return None
        result = results[0]  # xdist sees to it that its workers have the same tests
        if execution.status == _NO_TESTS and result["collected"] and not result["own"]:
            execution.report.status = 0
        return {
            "plan": self._plan_digest,
            "inventory": _digest((result["files"], sorted(self._orders["seconds"].items()))),
            "count": result["own"],
            "reused": 0,
            "tests": result["own"],
            "share": list(self._check.share),
        }


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()
