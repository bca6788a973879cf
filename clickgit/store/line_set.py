"""A ref of notes whose values are sets of lines. Passes, receipts, maps and facts are each one.

Adding, expiring and both directions of a sync are one merge, which a `Rule` steers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from clickgit.git.notes_tree import Keep, Notes, NotesTree, read_trees, update_trees
from clickgit.git.objects import FILE, FOLDER, Item, Objects, Unreadable
from clickgit.git.repository import Repository

Trees = Sequence[NotesTree]
"""One side's copy of a set: a tree for each of its `refs`."""
Parts = dict[str, Item]


class Rule:
    """What tells one kind of line set from another. `LARGEST_BLOB` has each ref's size limit."""

    ref: str
    parts_ref = ""  # beside each note, a folder of the files that its lines name
    spans_notes = False  # whether `kept` judges the lines of all notes together
    drops_unreadable = False  # otherwise such a note stays until a line is added to it

    def kept(self, old: set[bytes], offered: set[bytes]) -> set[bytes]:
        """Every peer applies this, so that merging cannot grow a note for ever."""
        return old | offered

    def kept_on_remote(self, old: set[bytes], offered: set[bytes]) -> set[bytes]:
        kept = self.kept(old, offered)
        return kept if kept - old else old

    def sound(self, _key: str, lines: set[bytes], /) -> set[bytes]:
        """Those of a peer's lines that may be taken."""
        return lines

    def sent(
        self, _key: str, ours: set[bytes], _theirs: set[bytes], is_public: bool, /
    ) -> set[bytes]:
        """`is_public` says whether the remote has the commit that the note is on."""
        return ours if is_public else set()

    def named_parts(self, _lines: set[bytes], /) -> set[str] | None:
        """None if that cannot be told, so that all are kept."""
        return None

    def on_unreadable(self, _key: str, _error: Unreadable, /) -> None:
        """The note then counts as empty, unless this raises."""


class LineSet:
    def __init__(self, repository: Repository, rule: Rule, objects: Objects | None = None) -> None:
        self._repository, self._rule = repository, rule
        self.objects = objects or Objects(repository)
        # In this order, so that no line reaches a remote before its parts.
        self.refs = (rule.parts_ref, rule.ref) if rule.parts_ref else (rule.ref,)

    def read(self) -> Trees:
        return read_trees(self._repository, self.objects, *self.refs)

    def lines(self, trees: Trees, key: str) -> set[bytes]:
        return trees[-1].lines(key, self._rule.on_unreadable)

    def all_lines(self) -> set[bytes]:
        trees = self.read()
        return {line for key in trees[-1].names() for line in self.lines(trees, key)}

    def parts(self, trees: Trees, key: str) -> Parts:
        item = trees[0].get(key) if self._rule.parts_ref else None
        try:
            return self.objects.tree(item[1]) if item else {}
        except Unreadable:
            return {}

    def add(self, notes: Notes, parts: Parts | None = None) -> None:
        self._update(lambda _: notes, parts or {})

    def expire(self) -> None:
        self._update(lambda ours: {key: set() for key in ours[-1].names()}, {})

    def take(self, theirs: Trees) -> set[bytes]:
        """Merge a remote's copy into ours. Returns the lines that were new here."""
        keys = theirs[-1].differing(self.read()[-1])
        offered = {key: self._rule.sound(key, self.lines(theirs, key)) for key in keys}
        return self._update(lambda _: offered, self._parts_for(theirs, offered))

    def give(self, theirs: Trees, public_among: Callable[[list[str]], set[str]]) -> set[bytes]:
        """Merge ours into a remote's copy, for the caller to push. Returns the lines new there."""
        ours, rule = self.read(), self._rule
        keys = list({*ours[-1].differing(theirs[-1]), *theirs[-1].differing(ours[-1])})
        public = public_among(keys)
        offered = {
            key: rule.sent(key, self.lines(ours, key), self.lines(theirs, key), key in public)
            for key in keys
        }
        return self._merge(theirs, offered, self._parts_for(ours, offered), rule.kept_on_remote)

    def _parts_for(self, source: Trees, offered: Notes) -> Parts:
        folders = (self.parts(source, key) for key, lines in offered.items() if lines)
        return {name: item for it in folders for name, item in it.items() if item[0] == FILE}

    def _update(self, offer: Callable[[Trees], Notes], parts: Parts) -> set[bytes]:
        added: set[bytes] = set()

        def edit(*ours: NotesTree) -> None:
            added.update(self._merge(ours, offer(ours), parts, self._rule.kept))

        update_trees(self._repository, self.objects, self.refs, edit)
        return added

    def _merge(self, target: Trees, offered: Notes, parts: Parts, keep: Keep) -> set[bytes]:
        rule, added = self._rule, set[bytes]()
        groups: Iterable[Notes] = ({key: lines} for key, lines in offered.items())
        if rule.spans_notes:
            groups = [{key: set() for tree in target for key in tree.names()} | offered]
        for group in groups:
            for key, old, kept in target[-1].merge(group, keep, rule.on_unreadable):
                added |= kept - old
                if not kept and rule.drops_unreadable:
                    target[-1].put(key, None)
                if rule.parts_ref and (kept != old or not kept):
                    self._put_parts(target, key, kept, parts)
        return added

    def _put_parts(self, target: Trees, key: str, lines: set[bytes], offered: Parts) -> None:
        parts = self.parts(target, key) | offered
        if (named := self._rule.named_parts(lines)) is not None:
            parts = {name: parts[name] for name in named if name in parts}
        target[0].put(key, (FOLDER, self.objects.write_tree(parts)) if parts else None)
