"""A check's verdict in the work tree, and whether its caller can use that."""

from __future__ import annotations

from clickgit.base.errors import describe
from clickgit.decide.ladder import decide, judge
from clickgit.decide.verdicts import Reuse, Run, Verdict
from clickgit.inputs.work_tree import WorkTree
from clickgit.store import output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from clickgit.model.check import Check
    from clickgit.model.passes import Pass
    from clickgit.verify.context import Context
    from clickgit.verify.options import Options


def verdict_on(context: Context, check: Check, passes: list[Pass], now: WorkTree) -> Verdict:
    if problems := context.policy["problems"]:
        return Run("invalid-policy", detail=next(iter(problems.values())))
    try:
        return decide(passes, now, check.rules, context.mode)
    except Exception as error:  # doubt costs a rerun, never a crash
        return Run("unknown", detail=describe(error))


class Assessment:
    """A check's verdict, with what it was reached from."""

    def __init__(self, context: Context, check: Check) -> None:
        self.context, self.check, self.now = context, check, WorkTree(context.setting(check))
        self.baselines: list[Pass] = []
        self.flaky = False
        self.stamp = context.store.stamp()
        try:
            self.baselines, self.flaky, was_just_revoked = context.store.history(check)
            self.verdict = verdict_on(context, check, self.baselines, self.now)
            if isinstance(self.verdict, Run) and was_just_revoked:
                self.verdict = Run("revoked")
            self.now.save(self.verdict.baseline if isinstance(self.verdict, Reuse) else None)
        except Exception as error:  # as above
            self.verdict = Run("unknown", detail=describe(error))

    def judge(self, baseline: Pass) -> Verdict:
        return judge(baseline, self.baselines, self.now, self.check.rules, self.context.mode)

    def applying(self) -> Iterator[Reuse]:
        """The verdict on every baseline that could be reused."""
        verdicts = map(self.judge, self.baselines if isinstance(self.verdict, Reuse) else ())
        return (verdict for verdict in verdicts if isinstance(verdict, Reuse))

    def usable(self, options: Options) -> Verdict:
        """The verdict, once the caller's wishes are heard."""
        verdict = self.verdict
        if isinstance(verdict, Run):
            return verdict
        if options.fresh or (options.judges_shards and self.context.mode != "shadow"):
            return Run("fresh", verdict.baseline)
        if self.context.mode == "shadow":
            return Run("shadow", verdict.baseline)
        details = verdict.baseline.details
        if options.whole and details.shards:
            whole = (it for it in self.applying() if not it.baseline.details.shards)
            if isinstance(verdict := next(whole, Run("sharded")), Run):
                return verdict
        elif details.shards and not details.output:
            return verdict  # no one run printed what a sharded suite would
        if options.brief or not (problem := self._obstacle(verdict.baseline, options)):
            return verdict
        others = (it for it in self.applying() if not self._obstacle(it.baseline, options))
        return next(others, Run("output-unusable", verdict.baseline, detail=problem))

    def _obstacle(self, baseline: Pass, options: Options) -> str:
        kept = baseline.details.output
        return output.obstacle(self.context.private, baseline.id, kept, options.streams)
