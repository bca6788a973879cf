"""From a suite's files to its shards. Both `git click` and the runner's own process use this."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Part = dict[str, Any]  # its files, and the tests that it runs `only` or leaves to others

_USUAL_SECONDS = 0.1


def parts_of(inventory: "list[str]", plan: "dict[str, Any]") -> "dict[str, Part]":
    """Each file is a shard, unless the plan keeps it with others or splits it."""
    groups = {path: group[0] for group in plan["together"] for path in group}
    members: dict[str, list[str]] = {}
    for path in inventory:
        members.setdefault(groups.get(path, path), []).append(path)
    found: dict[str, Part] = {}
    for paths in members.values():
        name = paths[0] + (f"+{len(paths) - 1}" if paths[1:] else "")
        pieces = [] if paths[1:] else plan["split"].get(name, [])
        found[name] = {"files": paths, "only": [], "leaves": [t for it in pieces for t in it]}
        for number, tests in enumerate(pieces, start=1):
            found[f"{name}#{number}"] = {"files": paths, "only": tests, "leaves": []}
    return found


def cost_of(name: str, seconds: "dict[str, float]") -> float:
    return seconds.get(name, _USUAL_SECONDS)


def share_of(names: "list[str]", seconds: "dict[str, float]", share: "list[int]") -> "list[str]":
    """The I-th of N shares of about equal cost. Every clone of a commit comes to the same ones."""
    if not share:
        return names
    loads, own = [0.0] * share[1], set()
    for name in sorted(names, key=lambda name: (-cost_of(name, seconds), name)):
        lightest = loads.index(min(loads))
        loads[lightest] += max(cost_of(name, seconds), 0.001)
        if lightest == share[0] - 1:
            own.add(name)
    return [name for name in names if name in own]
