"""A process that runs one shard's commands, and leaves what happened in place of its job."""

from __future__ import annotations

import os

from clickgit.base.console import say
from clickgit.decide import explain
from clickgit.decide.verdicts import Reuse
from clickgit.git.private_folder import load
from clickgit.model.check import Check
from clickgit.verify.assessment import Assessment
from clickgit.verify.attempt import Attempt
from clickgit.verify.context import open_context
from clickgit.verify.options import Options
from clickgit.verify.shards.collisions import footprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def run_job(path: str) -> int:
    job, fresh, session = load(path)
    context = open_context(hands_on_stdin=False, session=session)
    options, status = Options(fresh, brief=True, as_json=True), 0
    result: dict[str, Any] = {"kept": [], "footprint": (set(), set(), set()), "interrupted": False}
    for check in (Check(*fields) for fields in job):
        assessment = Assessment(context, check)
        if isinstance(verdict := assessment.usable(options), Reuse):
            result["kept"].append(verdict.baseline.id)
            continue
        with context.private.lock(check.id) as turn:
            attempt = Attempt(context, assessment.now, options, turn)
            attempt.run(assessment, explain.reason(verdict, context.site))
        if attempt.remark:
            say(attempt.remark)
        if trace := attempt.execution.report.trace:
            own = footprint(trace, context.repository.common_dir)
            for earlier, more in zip(result["footprint"], own, strict=True):
                earlier |= more
        result["kept"] += [attempt.id] if attempt.kept else []
        result["interrupted"] |= attempt.execution.interrupted
        if status := attempt.execution.status:
            break
    context.private.save(os.path.relpath(path, context.private.writable), result)
    return status
