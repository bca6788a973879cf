"""Places in a file, and edits as replacements of its bytes."""

import ast
import re
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Splice(NamedTuple):
    start: int
    end: int
    new: bytes


@dataclass(frozen=True)
class Edit:
    path: str
    splices: tuple[Splice, ...]
    is_in_code_that_ran: bool = True
    acts_at_import: bool = True

    def overlaps(self, other):
        return self.path == other.path and any(
            one.start < two.end and two.start < one.end
            for one in self.splices
            for two in other.splices
        )


def spliced(content, edits):
    """Insertions at one place keep the order that their edit gives them."""
    splices = dict.fromkeys(it for edit in edits for it in edit.splices)
    for start, end, new in sorted(splices, key=lambda it: (it.start, it.end))[::-1]:
        content = content[:start] + new + content[end:]
    return content


def first_line(node):
    return min(it.lineno for it in (node, *getattr(node, "decorator_list", ())))


class Module:
    """A parsed file. `started` holds the first lines of its functions that the run started."""

    def __init__(self, path, content, started):
        self.path, self.content, self.started = path, content, started
        self.tree = ast.parse(content)
        self.offsets = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
        self.parents, self.enclosing = {}, {self.tree: None}
        self._walk(self.tree)

    def _walk(self, node):
        if isinstance(node, ast.JoinedStr):  # positions inside are wrong before Python 3.12
            return
        for child in ast.iter_child_nodes(node):
            is_in_body = isinstance(node, FUNCTIONS) and isinstance(child, ast.stmt)
            self.parents[child] = node
            self.enclosing[child] = node if is_in_body else self.enclosing[node]
            self._walk(child)

    def nodes(self, *types):
        return [it for it in self.parents if isinstance(it, types)]

    def span(self, node):
        """Decorators included."""
        return (
            self.offsets[first_line(node) - 1] + node.col_offset,
            self.offsets[node.end_lineno - 1] + node.end_col_offset,
        )

    def text(self, node):
        return self.content[slice(*self.span(node))].decode()

    def replace(self, node, new):
        return Splice(*self.span(node), new.encode())

    def swap(self, one, other):
        return self.replace(one, self.text(other)), self.replace(other, self.text(one))

    def insert(self, line, new, indent=0):
        """`new` as whole lines, above that line."""
        start = self.offsets[line - 1]
        lines = "".join(f"{' ' * indent}{it}\n" for it in new.splitlines())
        return Splice(start, start, lines.encode())

    def above(self, statement, new):
        return self.insert(first_line(statement), new, statement.col_offset)

    def below(self, statement, new):
        return self.insert(statement.end_lineno + 1, new, statement.col_offset)

    def at_top(self, new):
        """At the first place where an import may stand."""
        first = next(
            it
            for it in self.tree.body
            if not is_docstring(it) and getattr(it, "module", "") != "__future__"
        )
        return self.above(first, new)

    def edit(self, node, *splices):
        function = node if isinstance(node, FUNCTIONS) else self.enclosing[node]
        ran = function is None or first_line(function) in self.started
        return Edit(self.path, splices, ran, self.enclosing[node] is None)

    def rewrite(self, node, new):
        return self.edit(node, self.replace(node, new))


def is_docstring(statement):
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def replaced_names(content, edit):
    """The names on the first line of what the edit takes away."""
    heads = (content[it.start : it.end].partition(b"\n")[0] for it in edit.splices)
    return set(re.findall(r"[A-Za-z_]\w+", b" ".join(heads).decode(errors="replace")))
