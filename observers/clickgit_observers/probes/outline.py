"""A module as its skeleton and the bodies of its functions, each as a digest.

Only the check's own version of Python can say whether a source compiles, and to what. So this file
also runs there, from sources to outlines, both in marshal's form.
"""

import marshal
import sys
import warnings

try:
    from _blake2 import blake2b
except ImportError:  # it is private, so a later Python may drop it
    from hashlib import blake2b

TYPE_CHECKING = False
if not TYPE_CHECKING:
    try:
        import _ast as ast  # an edit waits for this, and `ast` or `re` would double its start
    except ImportError:
        import ast
else:
    import ast
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any, TypedDict

    Definition = ast.FunctionDef | ast.AsyncFunctionDef

    class Outline(TypedDict):
        statements: list[tuple[str, str]]  # each with its name, if it only defines a function
        bodies: dict[str, str]
        starts: dict[int, list[str]]  # each line where some code begins, and the bodies that do


_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_BUILT_IN_TYPES = "int str bytes float bool list dict set tuple frozenset object complex type"
_LAZY_ANNOTATIONS = 0x1000000
_ONLY_TREE = 0x400
_APART = {code: " " for code in range(128) if not (chr(code).isalnum() or chr(code) == "_")}


def _digest(*values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=10).hexdigest()


def _codes(code: "CodeType") -> "Iterator[CodeType]":
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from _codes(constant)


def _first_line(node: ast.stmt) -> int:
    return min(it.lineno for it in (node, *getattr(node, "decorator_list", ())))


def _hints(node: "Definition") -> "list[ast.expr | None]":
    given = node.args
    parameters = (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg)
    return [node.returns, *(it.annotation for it in parameters if it)]


def _definitions(node: ast.AST, scope: str) -> "Iterator[tuple[str, Definition]]":
    """The outermost functions in a statement."""
    if isinstance(node, _DEFINITIONS):
        yield scope + node.name, node
        return
    scope += f"{node.name}." if isinstance(node, ast.ClassDef) else ""
    for block in _BLOCKS:
        for inner in getattr(node, block, ()):
            yield from _definitions(inner, scope)


class _Outliner:
    def __init__(self, source: bytes) -> None:
        lines = source.removeprefix(b"\xef\xbb\xbf").splitlines()
        self._lines = ["", *(line.decode("utf-8") for line in lines)]
        self._head = [line for line in self._lines[1:3] if "coding" in line]
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always")
            self._tree: Any = compile(source, "", "exec", _ONLY_TREE, dont_inherit=True)
            code = compile(self._tree, "", "exec", dont_inherit=True, optimize=0)
        # A project may have made these errors.
        self._warnings = sorted((it.category.__name__, str(it.message)) for it in heard)
        self._is_lazy = bool(code.co_flags & _LAZY_ANNOTATIONS) or sys.version_info >= (3, 14)
        self._traits: dict[int, list[object]] = {}
        for each in _codes(code):
            traits = self._traits.setdefault(each.co_firstlineno, [])
            traits.append((each.co_name, each.co_flags, each.co_freevars))
        self._plain = {it.name for it in self._tree.body if self._is_plain(it)}
        self._bodies: dict[str, str] = {}
        self._starts: dict[int, list[str]] = {line: [] for line in self._traits}

    def _is_plain(self, node: ast.stmt) -> bool:
        """Whether running the statement can do nothing but bind one ordinary name."""
        if not isinstance(node, _DEFINITIONS) or node.decorator_list or "__" in node.name:
            return False
        given, hints = node.args, [] if self._is_lazy else _hints(node)
        return node.name.isascii() and all(
            it is None
            or isinstance(it, ast.Constant)
            or (it in hints and isinstance(it, ast.Name) and it.id in _BUILT_IN_TYPES.split())
            for it in (*given.defaults, *given.kw_defaults, *hints)
        )

    def _is_blank(self, line: int) -> bool:
        return self._lines[line].lstrip()[:1] in ("", "#")

    def _body_start(self, node: "Definition") -> int:
        """The first line after its header and docstring; 0 if the body shares a line with them."""
        opening = node.body[0].value if isinstance(node.body[0], ast.Expr) else None
        has_doc = isinstance(opening, ast.Constant) and isinstance(opening.value, str)
        if not (statements := node.body[has_doc:]):
            return 0
        if self._lines[statements[0].lineno].encode()[: statements[0].col_offset].strip():
            return 0
        line = _first_line(statements[0])
        if self._is_blank(line - 1):  # it may be the last line of a string, and only look blank
            header = (
                *node.body[:has_doc],
                *_hints(node),
                *node.args.defaults,
                *node.args.kw_defaults,
            )
            last = max(getattr(it, "end_lineno", 0) for it in (*header, None))
            while line - 1 > last and self._is_blank(line - 1):
                line -= 1
        return line

    def _own_digest(self, first: int, last: int, nodes: list[ast.stmt], scope: str) -> str:
        """Of these lines, less the bodies of the functions in them, which get their own."""
        kept: list[str] = []
        traits = []
        for name, node in (found for it in nodes for found in _definitions(it, scope)):
            begins, start, end = _first_line(node), self._body_start(node), node.end_lineno or 0
            # A lost `yield` or a new `super()` matters even if the body never runs.
            traits.append((self._traits.get(begins) or [])[:] if start else None)
            if start:
                kept += [*self._lines[first:start], "\0"]
                while name in self._bodies:
                    name += "'"
                self._bodies[name] = ""
                self._bodies[name] = self._own_digest(start, end, node.body, f"{name}.")
                self._starts.setdefault(begins, []).append(name)
                first = end + 1
        text = "\n".join([*kept, *self._lines[first : last + 1]])
        # So that a new function is noticed by whatever has its name, even in a string.
        spelled = text if text.isascii() else __import__("unicodedata").normalize("NFKC", text)
        words = spelled.encode("ascii", "replace").decode().translate(_APART).split()
        return _digest(text, traits, sorted(self._plain.intersection(words)))

    def outline(self) -> "Outline":
        statements, line = [("", _digest(self._warnings, self._head))], 1
        for node in self._tree.body:
            while line < node.lineno and self._is_blank(line):
                line += 1
            last = node.end_lineno or 0
            digest = self._own_digest(min(line, node.lineno), last, [node], "")
            statements.append((getattr(node, "name", "") if self._is_plain(node) else "", digest))
            line = last + 1
        return {"statements": statements, "bodies": self._bodies, "starts": self._starts}


def outline(source: bytes) -> "Outline | None":
    """None if it does not compile, or is not UTF-8."""
    try:
        return _Outliner(source).outline()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def main() -> None:
    __import__("gc").disable()
    sources = marshal.loads(sys.stdin.buffer.read())
    sys.stdout.buffer.write(marshal.dumps([*map(outline, sources)], 4))
