"""What makes a collected test the one that it is, apart from the code that it runs."""

from __future__ import annotations

from typing import Any

from .arrangement import Found
from .code import Fact
from .holding import Holding
from .identity import identity
from .origins import RUNNER
from .record import Holds, Owner, Root
from .recorder import Recorder
from .walker import digest_of

_PARAMETERS = "(parameters)"  # in place of a class, for the root that holds a test's


class Items:
    def __init__(self, recorder: Recorder, pytest: Any) -> None:
        self._recorder, self._roots, self._pytest = recorder, recorder.roots, pytest
        self._functions: dict[tuple[int, str], tuple[bytes, list[Fact]]] = {}
        self._digests: dict[int, tuple[Any, bytes, Holds]] = {}
        self._files: dict[Any, str] = {}
        self.unread: set[str] = set()  # files whose tests stand for whatever their collection read
        self.facts: dict[str, list[Fact]] = {}  # by test

    def file_of(self, node: Any) -> str:
        if node.path not in self._files:
            self._files[node.path] = self._recorder.origins.in_tree(str(node.path)) or str(
                node.path
            )
        return self._files[node.path]

    def group_of(self, item: Any) -> str:
        is_method = isinstance(item.parent, self._pytest.Class)
        return str(item.parent.nodeid if is_method else item.nodeid.partition("[")[0])

    def find(self, item: Any) -> Found:
        file = self.file_of(item)
        if isinstance(item, self._pytest.Function):
            digest, facts = self._of_function(item, file)
            parameters = item.callspec.params if hasattr(item, "callspec") else {}
            own: Any = tuple(parameters.values())
            facts = [
                *facts,
                *(("attributes", it) for it in own if type(it) is str and it.isidentifier()),
            ]
            dotted = (
                it
                for it in own
                if type(it) is str and "." in it and it.replace(".", "").isidentifier()
            )
            facts += (
                (table, word)
                for it in dotted
                for word in it.split(".")
                for table in ("attributes", "imported")
            )
            own = (*parameters, *own)
        elif type(item).__name__ == "DoctestItem":
            (digest, facts), own = self._of_fixtures(item), item.dtest.docstring
            facts.append(("live", (file, "")))
        else:  # nothing tells what it was made from
            digest, own, facts = b"", None, [("sources", file)]
            self.unread.add(file)
        holding = Holding((file, _PARAMETERS, item.nodeid), own)
        self._roots.watch(holding)
        marks = [
            self._digest(it, (it.name, it.args, *it.kwargs.items()))
            for it in item.iter_markers()
            if it.name != "parametrize"
        ]
        holds = [*holding.holds, *(it for _, _, held in marks for it in held)]
        holds += [holding.root] if holding.owned else []
        self.facts[item.nodeid] = [
            *facts,
            *map(_reaching, holds),
        ]
        identity = digest_of([digest, holding.digest, holding.notes, *(it[1] for it in marks)])
        return Found(item.nodeid, identity, file, self.group_of(item), item)

    def _of_function(self, item: Any, file: str) -> tuple[bytes, list[Fact]]:
        if (key := (identity(item.parent), item.originalname)) not in self._functions:
            owners = [(file, ""), *(self._roots.owners_of(item.cls) if item.cls else ())]
            facts: list[Fact] = [("live", it) for it in owners]
            facts += (("roots", (*it, item.originalname)) for it in owners)
            digest, held = self._of_fixtures(item)
            self._functions[key] = digest, facts + held
        return self._functions[key]

    def _of_fixtures(self, item: Any) -> tuple[bytes, list[Fact]]:
        definitions = item._fixtureinfo.name2fixturedefs
        found = [
            self._of_fixture(it) for name in item.fixturenames for it in definitions.get(name, ())
        ]
        digest = digest_of([list(item.fixturenames), [it[1] for it in found]])
        return digest, [_reaching(it) for _, _, holds in found for it in holds]

    def _of_fixture(self, definition: Any) -> tuple[Any, bytes, Holds]:
        # A method's instance is made for it alone, and pytest's own closures hold its state.
        function = getattr(definition.func, "__func__", definition.func)
        file = getattr(getattr(function, "__code__", None), "co_filename", "")
        is_own = self._recorder.origins[file].kind != RUNNER
        facts = definition.argname, definition.baseid, definition.scope, definition.argnames
        return self._digest(definition, (*facts, function if is_own else function.__qualname__))

    def _digest(self, subject: Any, value: Any) -> tuple[Any, bytes, Holds]:
        """Of something that many tests share."""
        if identity(subject) not in self._digests:
            self._roots.walker.walk(holding := Holding(("", _PARAMETERS, ""), value), watches=False)
            self._digests[identity(subject)] = subject, holding.digest, holding.holds
        return self._digests[identity(subject)]


def _reaching(held: Root | Owner) -> Fact:
    return "live" if len(held) == 2 else "roots", held


def is_ordered_across_files(item: Any) -> bool:
    """pytest brings together the tests that share a parameter of so wide a fixture."""
    scopes = item.callspec._arg2scope.values() if hasattr(item, "callspec") else ()
    return any(it.value in ("session", "package") for it in scopes)
