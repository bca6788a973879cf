"""The policy authority: does a safe-change entry cover everything that has changed?"""

from __future__ import annotations

from clickgit.decide.changes import Change
from clickgit.decide.verdicts import Reuse, Run, Verdict
from clickgit.model.inputs import ABSENT, FOLDER, File, Listing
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
    places: set[Place] = set()
    for change in changes:
        if not (change.place and change.place.anchor == TREE and is_excusable(change)):
            return False
        is_new_folder = change.is_entry and change.now.kind == FOLDER  # as safe as what it holds
        files = [*_files_in(change.place, world)] if is_new_folder else []
        if not is_new_folder or change.before != ABSENT:
            files.append(change.place)
        if not all(is_safe(place.path) for place in files):
            return False
        places.update((change.place, *files))
    return places.isdisjoint(baseline.details.read_before) and all(
        places.isdisjoint(_read_by(it)) for it in siblings
    )


def _read_by(baseline: Pass) -> Iterator[Place]:
    for item in baseline.states():
        if isinstance(item, File) and item.aspect == aspects.READ:
            yield item.place


def _files_in(folder: Place, world: World) -> Iterator[Place]:
    """A folder that cannot be listed stands for itself."""
    listed = world.state(Listing(folder))
    if listed is None or listed.kind != FOLDER:
        yield folder
        return
    for name, kind in listed.entries:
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
