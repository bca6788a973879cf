"""Numbered edits of the files that a run uses. The seed and the number alone decide each."""

import difflib
import random
import warnings
from collections import defaultdict
from dataclasses import dataclass

from edit_kinds import CODE_KINDS, data_edits
from edit_sites import Edit, Module, spliced

SHARE_IN_CODE_THAT_RAN = 0.85
TRIES = 200


@dataclass(frozen=True)
class Drawn:
    number: int
    kind: str
    edit: Edit


class Deck:
    def __init__(self, seed, originals, started):
        """`started` gives, for each Python file, the first lines of the functions that ran."""
        self.seed, self.originals = seed, originals
        self.edits = defaultdict(dict)
        for path, content in sorted(originals.items()):
            if path in started:
                module = Module(path, content, started[path])
                found = {kind: list(find(module)) for kind, find in CODE_KINDS.items()}
            else:
                found = {"data file": list(data_edits(path, content))}
            for kind, edits in found.items():
                if edits:
                    self.edits[kind][path] = edits

    def draw(self, number):
        """Each round of numbers has every kind once."""
        kinds = sorted(self.edits)
        turn, place = divmod(number - 1, len(kinds))
        random.Random(f"{self.seed} round {turn}").shuffle(kinds)
        dice = random.Random(f"{self.seed} edit {number}")
        for kind in kinds[place:] + kinds[:place]:
            if edit := self._pick(list(self.edits[kind].values()), dice):
                return Drawn(number, kind, edit)
        raise SystemExit("The run uses no file that can be edited.")

    def _pick(self, by_file, dice):
        if dice.random() < SHARE_IN_CODE_THAT_RAN:
            ran = ([it for it in edits if it.is_in_code_that_ran] for edits in by_file)
            by_file = list(filter(None, ran)) or by_file
        weights = [len(it) ** 0.5 for it in by_file]  # so that no one large table takes them all
        picks = (dice.choice(it) for it in dice.choices(by_file, weights, k=TRIES))
        return next((it for it in picks if self.is_valid(it.path, [it])), None)

    def is_valid(self, path, edits):
        """Together they change the file, and it still compiles."""
        content = spliced(self.originals[path], edits)
        if path.endswith(".py"):
            try:
                with warnings.catch_warnings(action="ignore"):
                    compile(content, path, "exec", dont_inherit=True)
            except SyntaxError:
                return False
        return content != self.originals[path]

    def fits(self, drawn, batch):
        path = drawn.edit.path
        others = [it.edit for it in batch if it.edit.path == path]
        return not others or (
            not any(it == drawn.edit or it.overlaps(drawn.edit) for it in others)
            and self.is_valid(path, [*others, drawn.edit])
        )

    def files(self, batch):
        """What the edited files hold."""
        by_path = defaultdict(list)
        for drawn in batch:
            by_path[drawn.edit.path].append(drawn.edit)
        return {path: spliced(self.originals[path], edits) for path, edits in by_path.items()}

    def diff(self, drawn):
        path = drawn.edit.path
        sides = self.originals[path], self.files([drawn])[path]
        old, new = (it.decode(errors="replace").splitlines(keepends=True) for it in sides)
        return "".join(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", n=2))
