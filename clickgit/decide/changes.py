"""How a world differs from what a pass recorded, less what the check cannot have noticed."""

from __future__ import annotations

from clickgit.base.environment import GIT_IDENTITY, Names, binding, is_proxy
from clickgit.base.records import NamedTuple
from clickgit.model.inputs import (
    ABSENT,
    FOLDER,
    GROUP,
    LINK,
    Declared,
    File,
    GitState,
    Listing,
    Placed,
    State,
    Variable,
)
from clickgit.model.places import ABOVE, ABSOLUTE, DOT_GIT, GIT, HOME, ROOT, TREE, Place, Site
from clickgit_observers import aspects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from clickgit.model.inputs import Input
    from clickgit.model.passes import Pass
    from clickgit.model.world import World
    from clickgit_observers.listing import Entry
    from clickgit_policy.compiled import Rules

_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")


class Change(NamedTuple):
    input: Input | None  # None if only Git shows it
    before: State
    now: State
    place: Place | None = None  # for a listing or a pattern, that of the one name which differs

    @property
    def aspect(self) -> str:
        return self.input.aspect if isinstance(self.input, File) else ""

    @property
    def is_entry(self) -> bool:
        """Whether it is one name in a listed folder."""
        return isinstance(self.input, Listing) and self.place != self.input.place


def variable_changes(baseline: Pass, world: World, rules: Rules) -> list[Change]:
    if world.variables is None:
        return []
    details, bound, changes = baseline.details, Names(rules["bind_env"]), []
    seen, is_elsewhere = details.observation, details.site.is_elsewhere(world.site)
    is_offline = not seen.is_networked and not seen.connections
    for name in sorted({name for name, _ in details.variables.items() ^ world.variables.items()}):
        before, now = details.variables.get(name, ABSENT), world.variables.get(name, ABSENT)
        is_idle = (
            (name == "PATH" and not seen.binds_path)
            or name not in dict(binding({name: ""}, (), ()))  # noise, which an old pass may hold
            or (is_offline and is_proxy(name))
            or (name in GIT_IDENTITY and not _may_have_used_git(baseline))
        )
        may_move = is_elsewhere and not (name == "HOME" and name in bound)
        if (name in bound or not is_idle) and not before.is_same(now, may_move):
            changes.append(Change(Variable(name), before, now))
    return changes


def _may_have_used_git(baseline: Pass) -> bool:
    """A library that stands in for the program still looks for the user's Git settings."""
    if not baseline.details.observation.observer or baseline.details.observation.gaps:
        return True
    for item in baseline.states():
        if isinstance(item, GitState) or (
            isinstance(item, File)
            and (
                item.place.name == ".gitconfig"
                or item.place == (GIT, "config")
                or (item.place.name, item.aspect) == ("git", aspects.READ)
            )
        ):
            return True
    return False


def input_changes(baseline: Pass, world: World) -> list[Change]:
    is_elsewhere = baseline.details.site.is_elsewhere(world.site)
    found: list[Change] = []
    for part in baseline.input_parts:
        for item, before in world.suspects(baseline, part):
            now = world.state(item)
            if now is not None and not before.is_same(now, is_elsewhere):
                found += _itemised(Change(item, before, now), world, is_elsewhere)
    if is_elsewhere:
        found = [
            it
            for it in found
            if not (
                _comes_with_the_move(it, baseline.details.site) or _is_twin(it, baseline, world)
            )
        ]
    if any(it.now == ABSENT and it.place and it.place.anchor == TREE for it in found):
        search = _Search(baseline, world)
        found = [it for it in found if not (it.now == ABSENT and search.passed_over(it.place))]
    return found


def _itemised(change: Change, world: World, is_elsewhere: bool) -> Iterator[Change]:
    item, before, now, _ = change
    if isinstance(item, Listing) and before.kind == now.kind == FOLDER:
        from clickgit_observers.listing import differences

        def list_below(path: str) -> Sequence[Entry] | None:
            found = world.state(Listing(item.place.child(path)))
            return found.entries if found and found.kind == FOLDER else None

        old, new = dict(before.entries), dict(now.entries)
        for name in dict(differences(item.patterns, before.entries, now.entries, list_below)):
            states = (State(it[name]) if name in it else ABSENT for it in (old, new))
            yield Change(item, next(states), next(states), item.place.child(name))
    elif isinstance(item, Declared) and before.kind == now.kind == GROUP:
        had, has = dict(before.members), dict(now.members)
        for path in sorted(had | has):
            first, second = had.get(path, ABSENT), has.get(path, ABSENT)
            if not first.is_same(second, is_elsewhere):
                yield Change(item, first, second, Place(TREE, path.rstrip("/")))
    else:
        yield change._replace(place=item.place) if isinstance(item, Placed) else change


def _comes_with_the_move(change: Change, there: Site) -> bool:
    is_above = change.place and change.place.anchor in (HOME, ABSOLUTE) and change.place.path != "."
    if is_above and change.place and there.path(change.place) in there.parents():
        return change.now == ABSENT  # it was only on the way to that tree
    if change.place and change.aspect == aspects.OUTPUT and change.now == ABSENT:
        return f"/{change.place.path}".endswith(aspects.PROGRESS_ENDINGS)
    if change.place == DOT_GIT:
        # In a linked work tree it is a file. Code that names it is caught by its spelling.
        return change.is_entry or ABSENT not in (change.before, change.now)
    return change.place == ROOT and change.aspect == aspects.MODE


def _is_twin(change: Change, baseline: Pass, world: World) -> bool:
    """Whether pytest finds above a nested work tree only what it has already passed over in it."""
    place, ties = change.place, baseline.details.ties
    if not (place and place.anchor == ABOVE and place.path in _PYTEST_SETTINGS):
        return False
    own = baseline.states().get(File(Place(TREE, place.path), aspects.READ))
    above = world.state(File(place, aspects.READ))
    is_new = bool(ties and ties.allows_dot_folders and not change.before.members)
    return is_new and above is not None and all(it == own for _, it in above.members)


class _Search:
    """A search for modules or tests looks at every name, and has a use for few of them."""

    def __init__(self, baseline: Pass, world: World) -> None:
        states, self._world = baseline.states(), world
        self._sought = {it.place: it.patterns for it in states if isinstance(it, Listing)}
        self._used: set[Place] = set()  # with every folder above
        for item, state in states.items():
            if isinstance(item, Placed) and item.place.anchor == TREE and _is_use(item, state):
                place = item.place
                while place not in self._used:
                    self._used.add(place)
                    place = place.parent
            elif isinstance(item, Declared):
                self._used.update(Place(TREE, path) for path, _ in state.members)

    def passed_over(self, place: Place | None) -> bool:
        """Whether it is gone along with something that such a search did nothing with."""
        from clickgit_observers.listing import CACHE_NAMES, matcher

        if place is None or place.anchor != TREE:
            return False
        while place != ROOT and self._world.state(File(place.parent, aspects.TYPE)) == ABSENT:
            place = place.parent
        patterns = self._sought.get(place.parent)
        if patterns is None or place in self._used:
            return False
        return place.name in CACHE_NAMES or bool(patterns and not matcher(patterns)(place.name))


def _is_use(item: Placed, state: State) -> bool:
    from clickgit_observers.listing import matcher

    if isinstance(item, Listing):
        wanted = matcher(item.patterns)
        return not item.patterns or any(k != FOLDER or wanted(name) for name, k in state.entries)
    return not isinstance(item, File) or item.aspect != aspects.TYPE or state.kind == LINK
