"""The statements that a module runs at import, less the bodies of its functions."""

from __future__ import annotations

import ast
import warnings
from collections import Counter
from typing import NamedTuple

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Statement(NamedTuple):
    lines: range
    class_name: str  # of the class whose body it is in
    text: str
    binds: set[str]
    names: set[str]
    attributes: set[str]  # with its strings


def _statement(node: ast.stmt, class_name: str) -> Statement:
    first = min(it.lineno for it in (node, *getattr(node, "decorator_list", ())))
    lines = range(first, (node.end_lineno or first) + 1)
    found = Statement(lines, class_name, ast.dump(node), set(), set(), set())
    is_class = isinstance(node, ast.ClassDef)
    for it in ast.walk(node):
        if isinstance(it, ast.Name):
            found.names.add(it.id)
            found.binds.update(() if is_class or isinstance(it.ctx, ast.Load) else [it.id])
        elif isinstance(it, (*_FUNCTIONS, ast.ClassDef)) and (it is node or not is_class):
            found.names.add(it.name)
            found.binds.add(it.name)
        elif isinstance(it, ast.alias) and not is_class:
            found.binds.add(it.asname or it.name.partition(".")[0])
        elif isinstance(it, ast.Attribute):
            found.attributes.add(it.attr)
        elif isinstance(it, ast.Constant) and isinstance(it.value, str):
            found.attributes.add(it.value)
    return found


def _in_block(block: list[ast.stmt], class_name: str) -> list[Statement]:
    found = []
    for node in block:
        if isinstance(node, ast.ClassDef):
            found += _in_block(node.body, f"{class_name}.{node.name}".lstrip("."))
        found.append(_statement(node, class_name))
    return found


def statements(source: bytes) -> list[Statement]:
    """A class comes after its members. Raises SyntaxError or ValueError."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _FUNCTIONS):
            node.body = []
    return _in_block(tree.body, "")


def at_line(module: list[Statement], line: int) -> Statement | None:
    return next((it for it in module if line in it.lines), None)


def definitions(source: bytes) -> dict[tuple[str, str], str]:
    """For each global and member, by its class and name: the text that binds it."""
    found: dict[tuple[str, str], str] = {}
    for it in statements(source):
        # A class's members are judged one by one.
        text = it.text.partition(", body=[")[0] if it.text.startswith("ClassDef") else it.text
        for name in it.binds:
            found[it.class_name, name] = found.get((it.class_name, name), "") + text
    return found


def with_its_helpers(module: list[Statement], statement: Statement) -> list[Statement]:
    """It, and the statements that bind a name in it whose last value may not be the one it saw."""
    times = Counter((it.class_name, name) for it in module for name in it.binds)
    found = [statement]
    for each in found:
        scopes = {"", each.class_name}
        rebound = {
            (scope, name) for scope in scopes for name in each.names if times[scope, name] > 1
        }
        found += [
            it
            for it in module
            if it not in found and any((it.class_name, name) in rebound for name in it.binds)
        ]
    return found
