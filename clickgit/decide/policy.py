"""The policy authority: does a safe-change entry cover everything that has changed?"""

from __future__ import annotations

from clickgit.decide.changes import Change
from clickgit.decide.verdicts import Reuse, Run, Verdict
from clickgit.model.inputs import FOLDER, File, Listing
from clickgit.model.passes import POLICY
from clickgit.model.places import TREE, Place
from clickgit_observers import aspects
from clickgit_policy.fit import safety_test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from clickgit.model.passes import Pass
    from clickgit.model.world import World
    from clickgit_policy.compiled import Rules


def is_excusable(change: Change) -> bool:
    """Whether the check only listed or stat-ed the path."""
    return change.is_entry or change.aspect == aspects.STAT


def are_excused(
    changes: list[Change], baseline: Pass, siblings: Sequence[Pass], world: World, rules: Rules
) -> bool:
    """Whether every observed change is to a safe path that the check never read."""
    is_safe = safety_test(rules)
    statted = {change.place for change in changes if change.aspect in aspects.STATTED}
    # An edit moves the file's mtime too, which is bound if it was ever set back.
    changes = [it for it in changes if it.aspect != aspects.MTIME or it.place not in statted]
    places = []
    for change in changes:
        if not (change.place and change.place.anchor == TREE and is_excusable(change)):
            return False
        is_new_folder = change.is_entry and change.now.kind == FOLDER  # as safe as what it holds
        files = _files_in(change.place, world) if is_new_folder else [change.place]
        if not all(is_safe(place.path) for place in files):
            return False
        places.append(change.place)
    read = {File(place, aspects.READ) for place in places}
    return set(baseline.details.read_before).isdisjoint(places) and all(
        it.parts.states(part).keys().isdisjoint(read) for it in siblings for part in it.input_parts
    )


def _files_in(folder: Place, world: World) -> Iterator[Place]:
    listed = world.state(Listing(folder))
    for name, kind in listed.entries if listed else ():
        yield from _files_in(folder.child(name), world) if kind == FOLDER else [folder.child(name)]


def judge_diff(baseline: Pass, world: World, rules: Rules) -> Verdict:
    if baseline.details.tree is None:
        return Run("policy-changed", baseline)
    changed, is_safe = world.changed_paths(baseline), safety_test(rules)
    if changed is None:
        return Run("commit-gone", baseline)
    unsafe = [
        Change(None, before, now, Place(TREE, path))
        for path, (before, now) in changed.items()
        if not is_safe(path)
    ]
    if unsafe:
        return Run("not-safe", baseline, unsafe)
    seen = baseline.details.observation
    unchecked = [*seen.connections]
    if not seen.observer:
        unchecked.append("ignored files, installed packages and outside services")
    elif seen.gaps:
        unchecked.append(f"what went unobserved because {seen.gaps[0]}")
    return Reuse(baseline, POLICY, [*changed], unchecked)
