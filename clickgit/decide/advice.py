"""What a user can do about a check that is not reused."""

from __future__ import annotations

from clickgit.base.console import some
from clickgit.decide.ladder import Reuse
from clickgit.decide.safe_changes import is_excusable
from clickgit.inputs.work_tree import GIT, VARIABLE
from clickgit.verify.plan import Assessment
from clickgit_observers import inputs
from clickgit_observers.trace.remembered import DOCUMENTS
from clickgit_policy.compiled import CONFIG, REUSE

_BY_REASON = {
    "connected": f"A service that cannot matter belongs in `ignore_services` in {CONFIG}.",
    "incomplete": f"An entry in {REUSE} can vouch for what was not observed.",
    "unobserved": f"Without an observer, only an entry in {REUSE} allows reuse.",
    "revoked": "Find what else the check depends on, such as the clock or random numbers.",
}


def advice_for(assessment: Assessment) -> list[str]:
    verdict, repository = assessment.verdict, assessment.now.context.repository
    if isinstance(verdict, Reuse):
        return []
    found = [_BY_REASON[verdict.reason]] if verdict.reason in _BY_REASON else []
    kinds = {change.kind for change in verdict.changes}
    if VARIABLE in kinds:
        found.append(
            f"A variable that cannot change the result belongs in `ignore_env` in {CONFIG}."
        )
    if inputs.DATE in kinds:
        found.append("The check asks for the date or time, so a pass lasts for one calendar day.")
    if GIT in kinds:
        found.append("The check asks Git about the repository, so commits and tags are inputs.")

    read, remembered, seen = set(), set(), set()
    for change in verdict.changes:
        if change.subject.endswith(DOCUMENTS):
            path = repository.relative(change.subject)
            if change.kind == inputs.READ:
                read.add(path)
            elif is_excusable(change):
                seen.add(path)
            elif change.kind == inputs.STAT:
                remembered.add(path)
    if read:
        found.append(
            f"The check really reads {some(sorted(read))}, so no policy can excuse that change."
        )
    if remembered:
        found.append(
            f"The check stats {some(sorted(remembered))}. With a tool's cache in use that may "
            "stand for a read, so no policy applies."
        )
    if seen := seen - read - remembered:
        found.append(
            f"The check lists or stats {some(sorted(seen))} without reading it. "
            f"If that cannot change the result, call it safe in {REUSE}."
        )
    return found
