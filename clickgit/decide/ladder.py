"""Would this check pass here, now? One ladder answers, and gives its reason."""

from __future__ import annotations

from clickgit.base.console import DAY
from clickgit.base.environment import GIT_IDENTITY, Names, is_proxy
from clickgit.inputs.work_tree import COMMAND, GIT, VARIABLE, Change, Snapshot
from clickgit.model.passes import Damaged, Pass
from clickgit_observers import inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

OBSERVED, POLICY, SAME_REVISION = "observed", "policy", "same-revision"
# These inputs belong to whoever asks, so only the one who would run the check can compare them.
CALLERS = (inputs.PROGRAM, inputs.STDIN, COMMAND)


class Reuse:
    def __init__(
        self,
        baseline: Pass,
        authority: str,
        safe_changes: Sequence[str] = (),
        unchecked: Sequence[str] = (),
    ) -> None:
        self.baseline = baseline
        self.authority = authority
        self.safe_changes = list(safe_changes)
        self.unchecked = list(unchecked)


class Run:
    """`reason` is a key of `explain.REASONS`."""

    def __init__(
        self,
        reason: str,
        baseline: Pass | None = None,
        changes: Sequence[Change] = (),
        detail: str = "",
    ) -> None:
        self.reason = reason
        self.baseline = baseline
        self.changes = list(changes)
        self.detail = detail


Verdict = Reuse | Run


def judge(baselines: list[Pass], now: Snapshot) -> Verdict:
    """The newest baseline that applies; else why the nearest one does not.

    `baselines` are those of one command, folder and platform that nothing has revoked.
    """
    if problems := now.context.policy["problems"]:
        return Run("invalid-policy", detail=next(iter(problems.values())))
    if not now.check.rules["reuse"]:
        return Run("never-reuse")
    misses = []
    for baseline in baselines:
        verdict = judge_one(baseline, baselines, now)
        if isinstance(verdict, Reuse):
            return verdict
        misses.append(verdict)
    return min(misses, key=_distance, default=Run("never-passed"))


def _distance(miss: Run) -> tuple[bool, int]:
    return miss.reason in ("damaged", "definition-changed", "policy-changed"), len(
        {c.subject for c in miss.changes}
    )


def judge_one(baseline: Pass, siblings: list[Pass], now: Snapshot) -> Verdict:
    try:
        return _climb(baseline, siblings, now)
    except (Damaged, KeyError):
        return Run("damaged", baseline)


def is_disproved(baseline: Pass, siblings: list[Pass], now: Snapshot) -> bool:
    """Whether a failure now contradicts this pass.

    One that could never be reused still counts if the tree is the same, as receipts rest on it.
    """
    verdict = judge_one(baseline, siblings, now)
    if isinstance(verdict, Reuse):
        return True
    if verdict.changes and all(change.kind == inputs.OUTPUT for change in verdict.changes):
        return True  # the failed run has written over what the pass left
    unchanged = verdict.reason in ("connected", "incomplete", "unobserved", "expired")
    return unchanged and baseline.facts["tree"] is not None and baseline.facts["tree"] == now.tree()


def _climb(baseline: Pass, siblings: list[Pass], now: Snapshot) -> Verdict:
    facts, rules, mode = baseline.facts, now.check.rules, now.context.mode
    if facts["definition"] != rules["digest"]:
        return Run("definition-changed", baseline)
    changes = input_changes(baseline, now)
    if now.context.knows_environment:
        changes = variable_changes(baseline, now) + changes
    else:
        changes = [change for change in changes if change.kind not in CALLERS]
    outside = unignored(facts["connections"], rules["ignore_services"])
    complete = bool(facts["observer"]) and not facts["gaps"] and not outside
    if complete and mode != "off" and not changes:
        return Reuse(baseline, OBSERVED, unchecked=facts["connections"])
    if not changes and mode != "authoritative" and _is_same_revision(baseline, now):
        return Reuse(baseline, SAME_REVISION, unchecked=["whatever changed outside this task"])

    safe = rules["safe_changes"] if mode != "authoritative" else None
    if changes and (safe is None or not _are_excused(changes, baseline, siblings, now)):
        return Run("changed", baseline, changes)
    if safe is None:
        if outside:
            return Run("connected", baseline, detail=outside[0])
        if facts["gaps"] and facts["observer"]:
            return Run("incomplete", baseline, detail=facts["gaps"][0])
        return Run("unobserved", baseline, detail="".join(facts["gaps"]) or "the observer is off")
    if facts["policy"] != safe["digest"]:
        return Run("policy-changed", baseline, changes)
    if outside and not safe["allow_connections"]:
        return Run("connected", baseline, detail=outside[0])
    if not facts["observer"] and not 0 <= now.time - baseline.time < DAY:
        return Run("expired", baseline)
    from clickgit.decide.safe_changes import judge_diff

    return judge_diff(baseline, now, safe, complete)


def _is_same_revision(baseline: Pass, now: Snapshot) -> bool:
    facts = baseline.facts
    if facts["observer"] or not facts["revision"] or not 0 <= now.time - baseline.time < DAY:
        return False
    return facts["revision"] == now.context.revision() and facts["tree"] == now.tree()


def _are_excused(
    changes: list[Change], baseline: Pass, siblings: list[Pass], now: Snapshot
) -> bool:
    from clickgit.decide.safe_changes import are_excused

    return are_excused(changes, baseline, siblings, now)


def variable_changes(baseline: Pass, now: Snapshot) -> list[Change]:
    facts = baseline.facts
    before, after = facts["variables"], now.variables
    offline = not facts["networked"] and not facts["connections"]
    bound, changes = Names(now.check.rules["bind_env"]), []
    for name in sorted({name for name, _ in before.items() ^ after.items()}):
        idle = (name == "PATH" and not facts["binds_path"]) or (offline and is_proxy(name))
        idle = idle or (name in GIT_IDENTITY and not _may_have_used_git(baseline))
        if name in bound or not idle:
            states = before.get(name, "absent"), after.get(name, "absent")
            changes.append(Change((VARIABLE, name, ""), *states))
    return changes


def _may_have_used_git(baseline: Pass) -> bool:
    """A library that stands in for the program still looks for the user's Git settings."""
    if not baseline.facts["observer"] or baseline.facts["gaps"]:
        return True
    return any(
        kind == GIT
        or subject.endswith(("/.gitconfig", "/.git/config"))
        or (kind == inputs.READ and subject.endswith("/git"))
        for kind, subject, _ in baseline.all_inputs()
    )


def input_changes(baseline: Pass, now: Snapshot) -> list[Change]:
    return [change for part in baseline.input_parts for change in now.changes(baseline, part)]


def unignored(connections: list[str], patterns: list[str]) -> list[str]:
    if not (connections and patterns):
        return connections
    from fnmatch import fnmatchcase

    literal = [pattern.replace("[", "[[]") for pattern in patterns]  # as in [::1]:5432
    return [name for name in connections if not any(fnmatchcase(name, p) for p in literal)]
