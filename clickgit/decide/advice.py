"""What a user can do about a check that is not reused."""

from __future__ import annotations

from clickgit.base.console import some
from clickgit.decide.policy import is_excusable
from clickgit.decide.verdicts import Reuse, Verdict
from clickgit.model.inputs import Date, GitState, Variable
from clickgit.model.places import Site
from clickgit_observers import aspects
from clickgit_observers.trace.remembered import DOCUMENTS
from clickgit_policy.compiled import CONFIG, REUSE

_BY_REASON = {
    "connected": f"A service that cannot matter belongs in `ignore_services` in {CONFIG}.",
    "incomplete": f"An entry in {REUSE} can vouch for what was not observed.",
    "unobserved": f"Without an observer, only an entry in {REUSE} allows reuse.",
    "revoked": "Find what else the check depends on, such as the clock or random numbers.",
}


def advice_for(verdict: Verdict, site: Site) -> list[str]:
    if isinstance(verdict, Reuse):
        return []
    found = [_BY_REASON[verdict.reason]] if verdict.reason in _BY_REASON else []
    kinds = {type(change.input) for change in verdict.changes}
    if Variable in kinds:
        found.append(
            f"A variable that cannot change the result belongs in `ignore_env` in {CONFIG}."
        )
    if Date in kinds:
        found.append("The check asks for the date or time, so a pass lasts for one calendar day.")
    if GitState in kinds:
        found.append("The check asks Git about the repository, so commits and tags are inputs.")

    read, remembered, seen = set(), set(), set()
    for change in verdict.changes:
        if change.place and change.place.path.endswith(DOCUMENTS):
            path = site.shown(change.place)
            if change.aspect == aspects.READ:
                read.add(path)
            elif is_excusable(change):
                seen.add(path)
            elif change.aspect == aspects.REMEMBERED:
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
