"""Judging many shards at one moment, so that what they share is looked at once."""

from __future__ import annotations

from clickgit.decide.verdicts import Reuse, Run
from clickgit.inputs.work_tree import WorkTree
from clickgit.verify.assessment import verdict_on

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from clickgit.decide.verdicts import Verdict
    from clickgit.model.check import Check
    from clickgit.model.inputs import Input, State
    from clickgit.model.passes import Pass, ShardFacts
    from clickgit.verify.context import Context

_WORTH_A_SWEEP = 200


def shard_facts(baseline: Pass) -> ShardFacts:
    return baseline.details.shard or {}


class Moment(WorkTree):
    """Each state is taken once, and stands for all who ask."""

    def __init__(self, context: Context, earlier: WorkTree) -> None:
        vars(self).update(vars(earlier))
        self.forget()
        self._context, self._reader = context, context.store.reader()

    def forget(self) -> None:
        super().forget()
        self._contents: dict[str, State] = {}
        self._states: dict[Input, State | None] = {}

    def live(self) -> WorkTree:
        """One that looks afresh each time, as a run needs."""
        world = WorkTree.__new__(WorkTree)
        vars(world).update(vars(self))
        world.forget()
        return world

    def content(self, path: str) -> State:
        if path not in self._contents:
            self._contents[path] = super().content(path)
        return self._contents[path]

    def state(self, item: Input) -> State | None:
        if item not in self._states:
            self._states[item] = super().state(item)
        return self._states[item]

    def suspects(self, baseline: Pass, part: str) -> Iterable[tuple[Input, State]]:
        found = super().suspects(baseline, part)
        if len(self._unswept.get(part, ())) > _WORTH_A_SWEEP and not found:
            self._keep_sweep(part, self._unswept.pop(part))
        return found

    def baselines(self, check: Check) -> list[Pass]:
        return self._reader.history(check).passes

    def verdict(self, check: Check) -> Verdict:
        return verdict_on(self._context, check, self.baselines(check), self)


class ShardVerdict:
    """One shard: its checks, and the verdict on each."""

    def __init__(self, name: str, checks: list[Check], moment: Moment) -> None:
        self.name, self.checks = name, checks
        self.verdicts = [moment.verdict(check) for check in checks]
        self.passes = [it.baseline for it in self.verdicts if isinstance(it, Reuse)]
        self.miss = next((it for it in self.verdicts if isinstance(it, Run)), None)
