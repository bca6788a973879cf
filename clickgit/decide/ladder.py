"""Would this check pass here, now? One ladder answers for every world, and gives its reason."""

from __future__ import annotations

from clickgit.base.console import DAY
from clickgit.decide.changes import input_changes, variable_changes
from clickgit.decide.verdicts import Reuse, Run, Verdict
from clickgit.model.check import PYTHON_RUNNERS
from clickgit.model.passes import OBSERVED, SAME_REVISION, Damaged
from clickgit_observers import aspects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from clickgit.decide.changes import Change
    from clickgit.model.passes import Pass
    from clickgit.model.world import World
    from clickgit_policy.compiled import Rules


def decide(passes: Sequence[Pass], world: World, rules: Rules, mode: str = "auto") -> Verdict:
    """The first pass that applies; else why the nearest one does not.

    `passes` are the check's that nothing has revoked, and `mode` is the observer's.
    """
    if not rules["reuse"]:
        return Run("never-reuse")
    misses = []
    for baseline in passes:
        verdict = judge(baseline, passes, world, rules, mode)
        if isinstance(verdict, Reuse):
            return verdict
        misses.append(verdict)
    return min(misses, key=lambda miss: _distance(miss, world), default=Run("never-passed"))


def _distance(miss: Run, world: World) -> tuple[bool, bool, bool, int]:
    """A user can make most of how things differ from a pass of this very work tree."""
    is_void = miss.reason in ("damaged", "definition-changed", "policy-changed")
    site = miss.baseline.details.site if miss.baseline and not is_void else world.site
    subjects = {change.place or change.input for change in miss.changes}
    return is_void, site.is_elsewhere(world.site), miss.reason == "other-place", len(subjects)


def judge(
    baseline: Pass, siblings: Sequence[Pass], world: World, rules: Rules, mode: str = "auto"
) -> Verdict:
    try:
        if baseline.details.definition != rules["digest"]:
            return Run("definition-changed", baseline)
        if _was_forked(baseline, rules):
            return Run("forked", baseline)
        if not baseline.details.site.is_elsewhere(world.site):
            return _climb(baseline, siblings, world, rules, mode)
        from clickgit.decide.moving import tie_to_its_place

        if tie := tie_to_its_place(baseline.details, world.site, rules):
            return Run("other-place", baseline, detail=tie)
        verdict = _climb(baseline, siblings, world, rules, mode)
        if isinstance(verdict, Reuse) and (tie := world.spelled_place(baseline)):
            return Run("other-place", baseline, detail=tie)
        return verdict
    except Damaged:
        return Run("damaged", baseline)


def _was_forked(baseline: Pass, rules: Rules) -> bool:
    """Whether an earlier release put it together from a process for each of its test files."""
    plan, shards = rules["plan"], baseline.details.shards
    is_for_python = plan is not None and plan["runner"] in PYTHON_RUNNERS
    return bool(
        plan and shards and is_for_python and shards["count"] and shards["plan"] == plan["digest"]
    )


def _climb(
    baseline: Pass, siblings: Sequence[Pass], world: World, rules: Rules, mode: str
) -> Verdict:
    seen, trusts_others = baseline.details.observation, mode != "authoritative"
    changes = variable_changes(baseline, world, rules) + input_changes(baseline, world)
    is_observed = seen.is_complete(rules) and mode != "off"
    if not changes and is_observed:
        return Reuse(baseline, OBSERVED, unchecked=seen.connections)
    if not changes and trusts_others and (authority := world.same_work(baseline)):
        unchecked = ["whatever changed outside this task"] if authority == SAME_REVISION else []
        return Reuse(baseline, authority, unchecked=unchecked)

    safe, services = rules["safe_changes"] if trusts_others else None, seen.services(rules)
    if safe is None:
        if changes:
            return _changed(baseline, changes, world, is_observed)
        if services:
            return Run("connected", baseline, detail=services[0])
        if seen.gaps and seen.observer:
            return Run("incomplete", baseline, detail=seen.gaps[0])
        return Run("unobserved", baseline, detail="".join(seen.gaps) or "the observer is off")
    from clickgit.decide.policy import are_excused, judge_diff

    if changes and not are_excused(changes, baseline, siblings, world, rules):
        return _changed(baseline, changes, world, is_observed)
    if baseline.details.policy != safe["digest"]:
        return Run("policy-changed", baseline, changes)
    if services and not safe["allow_connections"]:
        return Run("connected", baseline, detail=services[0])
    if not seen.observer and not 0 <= world.time - baseline.time < DAY:
        return Run("expired", baseline)
    return judge_diff(baseline, world, rules)


def _changed(baseline: Pass, changes: list[Change], world: World, is_observed: bool) -> Run:
    verdict, units = Run("changed", baseline, changes), baseline.details.units
    # To spare a unit is to reuse it. Whether the place matters is known only for the same inputs.
    if not (units and is_observed) or baseline.details.site.is_elsewhere(world.site):
        return verdict
    indexes = {item: at for at, item in enumerate(baseline.states())}
    changed = {indexes.get(change.input) if change.input else None for change in changes}
    # An input that no unit has for its own, such as a variable, is every unit's.
    is_shared = not changed <= {at for own in units.values() for at in own}
    stale = [name for name, own in units.items() if is_shared or not changed.isdisjoint(own)]
    return verdict._replace(units=stale)


def is_disproved(verdict: Verdict, is_same_tree: bool) -> bool:
    """Whether a failure contradicts the pass that has just been given this verdict.

    One that could never be reused still counts if the tree is the same, as receipts rest on it.
    """
    if isinstance(verdict, Reuse):
        return True
    left = (aspects.OUTPUT, aspects.CACHED)
    if verdict.changes and all(change.aspect in left for change in verdict.changes):
        return True  # the failed run has written over what the pass left
    return is_same_tree and verdict.reason in ("connected", "incomplete", "unobserved", "expired")
