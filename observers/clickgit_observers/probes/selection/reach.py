"""Which steps reach each root: by naming it, or through a value that they reach."""

from __future__ import annotations

from .record import (
    ANY_MODULE,
    ATTRIBUTE,
    DOTTED,
    EVERY_STEP,
    IMPORT,
    IMPORTS,
    LIBRARY,
    NAME,
    NATIVE,
    NOTES,
    OPAQUE,
    OPENS_ALL,
    ORDER,
    PROCESS,
    READS_NOTES,
    SEEDED,
    SEES_COLLECTION,
    SUBCLASSES,
    SUBMODULE,
    TRAIT,
    Holds,
    Owner,
    Record,
    Root,
    Steps,
    union,
)

# C code asks any object for these, and no bytecode shows that.
_ASKED_FROM_C = frozenset(
    """keys items values get read readinto readline readlines read1 peek write writelines
    flush close closed seek tell truncate fileno isatty readable writable seekable
    encoding errors buffer name mode send throw append extend add update encode decode
    utcoffset dst tzname fromutc persistent_id persistent_load find_class reducer_override
    find_spec create_module exec_module as_integer_ratio numerator denominator step
    finalize inverse value mro""".split()
)
_MODULE_HOOKS = ("__getattr__", "__dir__", "__path__", "__name__")
_ONLY_IF_NAMED = ("__all__", *NOTES)


class Reach:
    def __init__(self, record: Record) -> None:
        self._record, self._uses, self._values = record, record.uses, record.values
        uses = record.uses
        self._opens_all = uses.traits.get(OPENS_ALL, 0)
        self._imports = uses.traits.get(IMPORTS, 0)
        self._live, self._opened, self._held = dict(uses.live), dict(uses.opened), dict(uses.roots)
        self._last_names: dict[str, str] = {}
        for path, module in record.modules.items():
            package, _, name = module.name.rpartition(".")
            self._last_names[path] = name
            naming = uses.imported.get(name, 0) | (0 if package else uses.installed.get(name, 0))
            self._live[path, ""] = self._live.get((path, ""), 0) | naming
        for subject, library in record.kept:
            if not isinstance(subject, str):
                table: dict = self._opened if len(subject) == 2 else self._held  # type: ignore[type-arg]
                table[subject] = table.get(subject, 0) | uses.libraries.get(library, 0)
        self._edges: dict[Owner, dict[Root, Holds]] = {
            owner: {(*owner, name): value[2] for name, value in members.items() if value[2]}
            for owner, members in record.values.items()
        }
        for root, holds in record.left.items():
            edges = self._edges.setdefault(root[:2], {})
            edges[root] = edges.get(root, ()) + holds
        self._spread()

    def _spread(self) -> None:
        live, held, edges = self._live, self._held, self._edges
        passed_on: dict[Root, Steps] = {}
        pending = {root: None for roots in edges.values() for root in roots}
        while pending:
            waiting, pending = pending, {}
            for root in waiting:
                steps = self.of(root)
                if steps == passed_on.get(root, 0):
                    continue
                passed_on[root] = steps
                for it in edges[root[:2]][root]:
                    if len(it) == 2:
                        if steps & ~(before := live.get(it, 0)):
                            live[it] = before | steps
                            pending.update(dict.fromkeys(edges.get(it, ())))
                    elif steps & ~(before := held.get(it, 0)):
                        held[it] = before | steps
                        if it in edges.get(it[:2], ()):
                            pending[it] = None
            names = (it for it in held.items() if it[0][1] in (NAME, DOTTED) and not it[0][0])
            if named := {root[2] for root, steps in names if steps != passed_on.get(root)}:
                passed_on.update(
                    (it, held[it])
                    for n in named
                    for it in (("", NAME, n), ("", DOTTED, n))
                    if it in held
                )
                for (path, _), roots in edges.items():
                    is_named = self._last_names.get(path) in named
                    pending.update((it, None) for it in roots if is_named or it[2] in named)

    def of(self, root: Root) -> Steps:
        path, class_name, name = root
        owner, uses = (path, class_name), self._uses
        steps = self._held.get(root, 0)
        if not path:
            return steps
        if name == SUBCLASSES:
            return uses.subclasses.get(owner, 0) | uses.traits.get(SEES_COLLECTION, 0)
        live, dotted = self._live.get(owner, 0), self._held.get(("", DOTTED, name), 0)
        named = uses.attributes.get(name, 0) | self._held.get(("", NAME, name), 0) | dotted
        steps |= self._opened.get(owner, 0) | live & self._opens_all
        if name == ORDER:
            return steps | (live & self._imports if class_name else 0)
        if name in NOTES:
            return steps | live & (uses.traits.get(READS_NOTES, 0) | self._imports)
        if not class_name:
            if name in _MODULE_HOOKS:
                return steps | live
            unaimed = 0 if path in self._record.files else uses.traits.get(ANY_MODULE, 0)
            dotted &= self._held.get(("", DOTTED, self._last_names.get(path, "")), 0)
            return steps | dotted | named & unaimed | live & (named | uses.installed.get(name, 0))
        is_dunder = name[:2] == "__" == name[-2:] and name not in _ONLY_IF_NAMED
        if is_dunder or name in _ASKED_FROM_C or NATIVE in self._values.get(owner, ()):
            return steps | live
        named |= uses.installed.get(name, 0) | uses.standard.get(name, 0)
        return steps | live & (named | self._imports)

    def of_notes(self, root: Root) -> Steps:
        """Those that read the docstring or annotations of a function in it."""
        unaimed = self._uses.traits.get(READS_NOTES, 0) | self._imports
        return self._uses.notes.get(root, 0) | self.of(root) & unaimed

    def of_module(self, path: str) -> Steps:
        """Those that use anything in it."""
        owners = [owner for owner in self._values if owner[0] == path]
        roots = ((*owner, name) for owner in owners for name in self._values[owner])
        return union(map(self.of, roots)) | self._live.get((path, ""), 0)

    def _naming(self, name: str) -> Steps:
        """Those whose own code has this name in any way."""
        uses = self._uses
        return uses.attributes.get(name, 0) | union(
            it for root, it in uses.roots.items() if root[2] == name
        )

    def readers(self, cell: Root) -> Steps:
        """Of a root, or of state outside the project."""
        path, kind, name = cell
        uses = self._uses
        if path:
            return self.of(cell)
        if kind == PROCESS:
            return EVERY_STEP
        if kind == IMPORT:
            return self.of_module(name)
        if kind == TRAIT:
            return uses.traits.get(name, 0)
        if kind == SUBMODULE:  # those that take it from its package without importing it
            *_, package, last = name.split(".")
            taking = uses.attributes.get(last, 0) & ~uses.imported.get(last, 0)
            return taking and taking & self._naming(package)
        if kind == LIBRARY:
            return uses.libraries.get(name, 0) | (0 if "." in name else self._naming(name))
        if kind in (ATTRIBUTE, SEEDED):
            steps = self._naming(name)
            by_libraries = uses.installed.get(name, 0) | uses.standard.get(name, 0)
            return steps if kind == SEEDED else steps | by_libraries
        return self.of(cell)

    def opaque_users(self) -> dict[Root, Steps]:
        """For each root with state that cannot be seen, the steps that name it or hold it."""
        found, uses = {}, self._uses
        for roots in self._edges.values():
            for root in (
                it for it, holds in roots.items() if OPAQUE in holds and it[:2] != ("", PROCESS)
            ):
                is_global = root[0] and not root[1]
                naming = self._held.get(root, 0) | uses.attributes.get(root[2], 0)
                found[root] = self.of(root) & (naming if is_global else EVERY_STEP)
        return found
