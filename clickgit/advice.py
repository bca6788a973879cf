"""What a user can do about a check that is not reused."""

from __future__ import annotations

from clickgit.console import some
from clickgit.decision import Reuse
from clickgit.snapshot import ENTRY, GIT, VARIABLE
from clickgit.verify import Assessment
from clickgit_observers import inputs
from clickgit_policy.compiled import CONFIG, REUSE

DOCUMENTS = (".md", ".rst", ".adoc")

_BY_REASON = {
    "connected": f"A service that cannot matter belongs in `ignore_services` in {CONFIG}.",
    "incomplete": f"An entry in {REUSE} can vouch for what was not observed.",
    "unobserved": f"Without an observer, only an entry in {REUSE} allows reuse.",
    "revoked": "Find what else the check depends on, such as the clock or random numbers.",
}


def advice_for(assessment: Assessment) -> list[str]:
    verdict, repository = assessment.verdict, assessment.now.workspace.repository
    if isinstance(verdict, Reuse):
        return []
    found = [_BY_REASON[verdict.reason]] if verdict.reason in _BY_REASON else []
    kinds = {change.kind for change in verdict.changes}
    if VARIABLE in kinds:
        found.append(
            f"A variable that cannot change the result belongs in `ignore_env` in {CONFIG}."
        )
    if GIT in kinds:
        found.append("The check asks Git about the repository, so commits and tags are inputs.")

    def documents(*wanted: str) -> str:
        changes = (change for change in verdict.changes if change.kind in wanted)
        paths = {repository.relative(c.subject) for c in changes if c.subject.endswith(DOCUMENTS)}
        return some(sorted(paths))

    if read := documents(inputs.READ):
        found.append(f"The check really reads {read}, so no policy can excuse that change.")
    if seen := documents(inputs.STAT, ENTRY):
        if verdict.baseline and verdict.baseline.facts["warm"]:
            remedy = "With a tool's cache in use that may stand for a read, so no policy applies."
        else:
            remedy = f"If that cannot change the result, call it safe in {REUSE}."
        found.append(f"The check lists or stats {seen} without reading it. {remedy}")
    return found
