"""The user's permission rules, as far as a rewrite has to know them.

Hosts apply their rules to the rewritten command. So a rewrite is safe exactly if no rule can tell
it from the original, and whether a rule allows, asks or denies does not matter. Each test here
errs toward matching more than the host's does.
"""

from __future__ import annotations

import os

from clickgit_hooks import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    Rule = Callable[[str], bool]


def leave_alike(rules: Iterable[Rule], originals: list[str], rewritten: str) -> bool:
    """`originals` are the ways in which a host might spell the command that was asked for."""
    try:
        return all(any(map(rule, originals)) == rule(rewritten) for rule in rules)
    except Exception:  # rules that cannot be read might say anything
        return False


def any_is_about(rules: Iterable[Rule], spellings: list[str]) -> bool | None:
    """None if they cannot be read."""
    try:
        return any(rule(spelling) for rule in rules for spelling in spellings)
    except Exception:
        return None


def pattern(text: str) -> Rule:
    """A command's start, where * stands for anything."""
    first, *later = text.replace(":*", "*").replace(" *", "*").replace(":", "*").split("*")

    def matches(command: str) -> bool:
        rest = command.removeprefix(first)
        if not command.startswith(first):
            return False
        for piece in filter(None, later):
            _, found, rest = rest.partition(piece)
            if not found:
                return False
        return True

    return matches


def words(choices: list[str | list[str]]) -> Rule:
    """A command's first words, each of which may have alternatives."""
    wanted = [[each] if isinstance(each, str) else each for each in choices]

    def matches(command: str) -> bool:
        rests = [command + " "]
        for options in wanted:  # a word may itself hold spaces
            rests = [
                r.removeprefix(o + " ") for r in rests for o in options if r.startswith(o + " ")
            ]
        return bool(rests)

    return matches


def expression(text: str) -> Rule:
    """A regular expression over the call's arguments as JSON, where a NUL marks a key."""
    import re

    search = re.compile(text).search
    return lambda command: bool(search(f'{{\0"command":{wire.dumps(command)}\0}}'))


def called(entries: Iterable[object], tool: str) -> Iterator[Rule]:
    """Entries such as `Bash(pytest *)`."""
    for entry in entries:
        if isinstance(entry, str) and entry.startswith(tool + "("):
            yield pattern(entry[len(tool) + 1 :].removesuffix(")"))


def permission_lists(table: dict[str, Any], tool: str, allowing: bool) -> Iterator[Rule]:
    for name in ("ask", "deny", "allow") if allowing else ("ask", "deny"):
        yield from called(table.get("permissions", {}).get(name, ()), tool)


def starlark_prefixes(text: bytes, allowing: bool) -> Iterator[Rule]:
    """Codex's rules. They are a program, and anything but plain calls raises."""
    try:
        import _ast as ast  # `ast` itself would double the time of this event
    except ImportError:
        import ast  # type: ignore[no-redef]

    def literal(node: Any) -> Any:
        return [*map(literal, node.elts)] if isinstance(node, ast.List) else node.value + ""

    module: Any = compile(text, "rules", "exec", ast.PyCF_ONLY_AST)
    for call in (statement.value for statement in module.body):
        if call.func.id == "prefix_rule":
            given = dict(zip(("pattern", "decision"), call.args, strict=False))
            given |= {each.arg: each.value for each in call.keywords}
            if allowing or ("decision" in given and literal(given["decision"]) != "allow"):
                yield words(literal(given["pattern"]))


def paths_in(place: str, ending: str) -> list[str]:
    if os.path.isfile(place):
        return [place]
    names = os.listdir(place) if os.path.isdir(place) else ()
    return [os.path.join(place, name) for name in names if name.endswith(ending)]


def _text(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def texts_in(place: str, ending: str) -> Iterator[bytes]:
    return map(_text, paths_in(place, ending))


def tables(*paths: str) -> Iterator[dict[str, Any]]:
    for path in filter(os.path.exists, dict.fromkeys(paths)):
        if path.endswith(".toml"):
            import tomllib

            yield tomllib.loads(_text(path).decode("utf-8-sig"))
        else:
            yield wire.loads(_text(path))


def refuse_launch_options(*options: str) -> None:
    """Raise if the host was started with rules of its own. Only Linux shows that cheaply."""
    from clickgit_hooks.ancestry import ancestors, command_of

    sought = tuple(option.encode() for option in options)
    if any(word.startswith(sought) for process in ancestors() for word in command_of(process)):
        raise LookupError(options)
