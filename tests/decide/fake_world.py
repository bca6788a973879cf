"""A world and passes that are held in memory, and random ones."""

from clickgit.model import inputs
from clickgit.model.inputs import ABSENT, FILE, FOLDER, File, Listing, State, value
from clickgit.model.passes import Damaged, Details, Observation, Pass, Ties
from clickgit.model.places import ABOVE, ABSOLUTE, HOME, TREE, Place, Site
from clickgit_observers import aspects
from clickgit_policy.compiled import no_policy, rules_for
from clickgit_policy.patterns import expression

NOW = 2_000_000_000.0
COMPLETE = Observation("ptrace")


def site(root, home="/home/ann"):
    return Site(root, home, f"{root}/.git", f"{root}/.git")


HERE, THERE = site("/src/one"), site("/src/two")


def rules(*safe_paths, allow_connections=False, **settings):
    paths = [(it, expression(it)) for it in safe_paths]
    safe = {"paths": paths, "digest": "safe", "allow_connections": allow_connections}
    return rules_for(no_policy(), "", []) | {"safe_changes": safe if paths else None} | settings


def file(path, aspect=aspects.READ):
    return File(Place(TREE, path), aspect)


def listing(path, *patterns):
    return Listing(Place(TREE, path), patterns)


def text(content, portable=""):
    return State(FILE, 0o644, content, portable)


def folder(**kinds):
    return State(FOLDER, entries=tuple(sorted(kinds.items())))


class FakeWorld:
    def __init__(self, states=(), site=HERE, variables=(), diff=(), work="", spelled="", time=NOW):
        self.states, self.site, self.time = dict(states), site, time
        self.variables = None if variables is None else dict(variables)
        self.diff, self.work, self.spelled = diff, work, spelled

    def state(self, item):
        return self.states.get(item, ABSENT)

    def suspects(self, baseline, part):
        return baseline.parts.states(part).items()

    def changed_paths(self, baseline):
        return None if self.diff is None else dict.fromkeys(self.diff, (text("a"), text("b")))

    def same_work(self, baseline):
        return self.work

    def spelled_place(self, baseline):
        return self.spelled


class FakeParts:
    def __init__(self, parts):
        self._parts = parts

    def states(self, name):
        if name not in self._parts:
            raise Damaged
        return self._parts[name]

    details = states


def a_pass(states=(), seen=COMPLETE, time=NOW - 60, lost="", **fields):
    """Its inputs are shared out between two parts."""
    usual = {"site": HERE, "definition": "", "variables": {}, "ties": Ties(), "policy": "safe"}
    details = Details(observation=seen, **usual | {"tree": {"dirty": {}, "tree": "t"}} | fields)
    items = list(dict(states).items())
    parts = {"details": details, "own": dict(items[:2]), "outside": dict(items[2:])}
    kept = FakeParts({name: it for name, it in parts.items() if name != lost})
    return Pass(f"run-{id(kept)}", time, "commit", 1.0, "check", "command", [*parts], kept)


def random_states(chance):
    """Inputs of every kind, to which none of the ladder's excuses applies."""
    states = {}
    for number in range(chance.randint(1, 12)):
        name = f"n{number}"
        place = Place(chance.choice((TREE, TREE, HOME, ABOVE, ABSOLUTE)), f"d{number}/{name}")
        aspect = chance.choice((*aspects.OF_CONTENT, aspects.MODE, aspects.TYPE, aspects.MTIME))
        group = State(inputs.GROUP, members=((name, text("1")), (name + "x", text("2"))))
        item, state = chance.choice(
            [
                *[(File(place, aspect), text(name))] * 3,
                (File(place, aspects.TYPE), ABSENT),
                (File(place, aspect), State(inputs.LINK, content=name)),
                (Listing(place), folder(a=FILE, b=FOLDER)),
                (inputs.Declared(name, name), group),
                (inputs.Program(name), value(f"/bin/{name}")),
                (inputs.CommandOutput((name, "-v")), value("1")),
                (inputs.Port("tcp", "", number), value("closed")),
                (inputs.REFS, value("1")),
                (inputs.Stdin("read"), value("empty")),
                (inputs.Date(""), value("2033-05-18")),
            ]
        )
        states[item] = state
    return states


def altered(state, chance):
    """Another state that the same input could be in."""
    options = [inputs.unknown("who knows"), text("new") if state == ABSENT else ABSENT]
    if entries := state.entries:
        retyped = ((entries[0][0], inputs.LINK), *entries[1:])
        others = (entries[1:], entries[:-1], (*entries, ("z", FILE)), retyped)
        options += (state._replace(entries=it) for it in others)
    elif members := state.members:
        edited = ((members[0][0], text("new")), *members[1:])
        others = (members[1:], (*members, ("z", text("3"))), edited)
        options += (state._replace(members=it) for it in others)
    elif state != ABSENT:
        options += (state._replace(content="new"), state._replace(mode=0o755))
    return chance.choice(options)
