"""Judging many shards at one moment, so that what they share is looked at once."""

from __future__ import annotations

from clickgit.base.errors import describe
from clickgit.decide.ladder import Reuse, Run, judge
from clickgit.inputs.work_tree import Change, Snapshot
from clickgit.verify.shards.code import difference
from clickgit.verify.shards.outlines import Outlines
from clickgit_observers import inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.decide.ladder import Verdict
    from clickgit.model.check import Check
    from clickgit.model.passes import Pass
    from clickgit_observers.inputs import Input

_WORTH_A_SHORTCUT = 200


class Moment(Snapshot):
    """Each state is taken once, and stands for all who ask."""

    def __init__(self, earlier: Snapshot) -> None:
        vars(self).update(vars(earlier))
        self.forget()
        self.outlines: Outlines = getattr(earlier, "outlines", None) or Outlines(self.context)
        self._entries = self.context.store.reader()

    def forget(self) -> None:
        super().forget()
        self._contents: dict[str, str] = {}
        self._states: dict[Input, str] = {}

    def live(self) -> Snapshot:
        """One that looks afresh each time, as a run needs."""
        snapshot = Snapshot.__new__(Snapshot)
        vars(snapshot).update(vars(self))
        snapshot.forget()
        return snapshot

    def content(self, path: str) -> str:
        if path not in self._contents:
            self._contents[path] = super().content(path)
        return self._contents[path]

    def state(self, item: Input) -> str:
        if item[0] in inputs.CONTENT_KINDS:
            return self.content(item[1])
        if item not in self._states:
            self._states[item] = super().state(item)
        return self._states[item]

    def _keep_shortcut(self, part: str, states: dict[Input, str]) -> None:
        if len(states) > _WORTH_A_SHORTCUT and all(item[0] != inputs.CODE for item in states):
            super()._keep_shortcut(part, states)

    def _differences(self, baseline: Pass, item: Input, before: str, now: str) -> list[Change]:
        kind, path, detail = item
        if kind != inputs.CODE:
            return super()._differences(baseline, item, before, now)
        where: str | None = ""
        if before.rpartition(" ")[0] == now.rpartition(" ")[0]:  # still a file, of the same mode
            outlines = self.outlines.of(baseline.facts["python"], {path: now})
            where = difference(detail, outlines[path])
        return [] if where is None else [Change((kind, path, where), before, now)]

    def baselines(self, check: Check) -> list[Pass]:
        return self.context.store.baselines(self._entries(check.id))

    def verdict(self, check: Check) -> Verdict:
        parent, self.check = self.check, check
        try:
            return judge(self.baselines(check), self)
        except Exception as error:  # doubt costs a rerun, never a crash
            return Run("unknown", detail=describe(error))
        finally:
            self.check = parent


class Standing:
    """One shard: its checks, and the verdict on each."""

    def __init__(self, name: str, checks: list[Check], moment: Moment) -> None:
        self.name, self.checks = name, checks
        self.verdicts = [moment.verdict(check) for check in checks]
        self.passes = [it.baseline for it in self.verdicts if isinstance(it, Reuse)]
        self.miss = next((it for it in self.verdicts if isinstance(it, Run)), None)


def modules_of(standings: dict[str, Standing]) -> dict[str, dict[str, str]]:
    """For each shard that has a pass, the file that it imported under each top-level name."""
    passed = {name: it.passes[0] for name, it in standings.items() if it.passes}
    return {name: baseline.entry.get("modules", {}) for name, baseline in passed.items()}
