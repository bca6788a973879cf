"""Running some of a suite's shards, each as a command in a process of its own."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, Any

from clickgit.base.console import say
from clickgit.git.private_folder import discard, load
from clickgit.runners.whole import Execution
from clickgit.verify.shards import javascript
from clickgit.verify.shards.collisions import Collision, collisions
from clickgit.verify.workers import Worker, run_workers
from clickgit_observers.probes.parts import cost_of

if TYPE_CHECKING:
    from clickgit.model.check import Check
    from clickgit.verify.options import Options
    from clickgit.verify.shards.judging import ShardVerdict
    from clickgit.verify.shards.splitter import Splitter


class Round:
    """One running of some shards."""

    def __init__(self, run_id: str, execution: Execution) -> None:
        self.id, self.execution = run_id, execution
        # By shard: whether it `passed`, its `seconds`, and the ids of the baselines that it `kept`.
        self.shards: dict[str, dict[str, Any]] = {}
        self.collisions: list[Collision] = []
        self.doubt = ""  # why only a whole run can give the verdict


def run_round(
    splitter: Splitter, standings: dict[str, ShardVerdict], stale: list[str], options: Options
) -> Round:
    done, private = Round(os.urandom(8).hex(), Execution()), splitter.context.private
    urgency, costs = splitter.urgency(standings), splitter.costs
    order = sorted(stale, key=lambda name: (urgency[name], -cost_of(name, costs)))
    names = {standings[name].checks[0].id: name for name in order}
    footprints, began = {}, time.monotonic()

    def job_for(first: Check) -> list[str]:
        checks = standings[names[first.id]].checks
        job = [(it.id, it.argv, it.folder, "", it.rules, it.shard) for it in checks]
        private.save(
            name := f"drafts/{done.id}-{first.id}", (job, options.fresh, splitter.context.session)
        )
        return ["run-shard", os.path.join(private.writable, name)]

    firsts = [standings[name].checks[0] for name in order]
    for _, worker in run_workers(splitter.context, firsts, job_for):
        if worker:
            path = os.path.join(private.writable, f"drafts/{done.id}-{worker.check.id}")
            name, found = names[worker.check.id], load(path)
            discard(path)
            _take(done, name, worker, found if isinstance(found, dict) else {}, options)
            splitter.note_round(done.shards)  # so that a failure shows at once
            if prints := done.shards[name].get("footprint"):
                footprints[name] = prints
    done.execution.seconds = time.monotonic() - began
    done.collisions = collisions(footprints)
    if splitter.plan["runner"] and any(
        javascript.has_coverage(it[2]) for it in footprints.values()
    ):
        done.doubt = "its configuration turns on coverage, which speaks of the whole run"
    return done


def _take(
    done: Round, name: str, worker: Worker, found: dict[str, object], options: Options
) -> None:
    status = worker.process.returncode or int(not found)
    seconds = time.monotonic() - worker.began
    done.shards[name] = {"passed": not status, "seconds": seconds, "kept": [], **found}
    done.execution.report.status = done.execution.status or status
    done.execution.interrupted |= bool(found.get("interrupted"))
    worker.copy_output(options.streams[0])
    if status and options.streams[1] == 2:
        say(f"{worker.check.label} failed")
