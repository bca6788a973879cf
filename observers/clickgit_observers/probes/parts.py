"""From a suite's files to its shards, and to the shares of `verify --part`.

Both `git click` and the runner's own process use this.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    Part = dict[str, Any]  # its files, and for a piece of one the tests that it runs `only`

    class DealOrders(TypedDict):
        runner: str
        arguments: list[str]  # the runner's own
        folder: str
        root: str
        share: list[int]
        together: list[list[str]]
        split: dict[str, list[list[str]]]
        seconds: dict[str, float]

    class DealResult(TypedDict):
        files: list[str]  # of all the tests
        collected: int
        own: int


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
        found[name] = {"files": paths, "only": []}
        for number, tests in enumerate(pieces, start=1):
            found[f"{name}#{number}"] = {"files": paths, "only": tests}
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


def deal(tests: "list[tuple[str, str]]", orders: "DealOrders") -> "list[bool]":
    """For each test, given by file and name, whether it falls to the share that was ordered."""
    parts = parts_of(sorted({path for path, _ in tests}), dict(orders))
    own = set(share_of(list(parts), orders["seconds"], orders["share"]))
    # A test that the map names goes with its piece, and any other with its file.
    owners = {
        (path, test): name
        for name, part in parts.items()
        for path in part["files"]
        for test in part["only"] or [None]
    }
    return [owners.get(test, owners[test[0], None]) in own for test in tests]
