"""The simple commands in a shell line, if all of it is clear."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tree_sitter import Node

OPAQUE = "?"
LONGEST_LINE = 128 << 10
_PLAIN = str.maketrans("", "", " -_./:,+@%=")
_REVISION = str.maketrans("", "", "@{}.-^/")
_JOINS = ("program", "list", "pipeline", "redirected_statement")
_HARMLESS_REDIRECTS = (b"2>&1", b"2>/dev/null")


class Command:
    def __init__(self, words: list[str], start: int, text: str) -> None:
        self.words = words
        self.start = start  # of its first word, in the line's bytes; assignments come before
        self.text = text
        self.piped_to: list[Command] = []
        self.is_fed = False  # by a pipe
        self.writes_file = False
        self.has_assignments = False
        self.stderr = b""  # where it is sent, if elsewhere


class _Unclear(Exception):
    pass


def commands_in(line: str) -> list[Command] | None:
    """None if it has subshells, loops, background jobs or input redirection.

    A command with an expansion among its words has the one word OPAQUE.
    """
    words = line.split()
    if not words or len(line) > LONGEST_LINE:
        return None
    if "=" not in words[0] and line.translate(_PLAIN).isalnum():
        return [Command(words, len(line) - len(line.lstrip()), line.strip())]
    parser = _extension("tree_sitter")
    language = parser.Language(_extension("tree_sitter_bash").language())
    source = line.encode("utf-8", "surrogatepass")
    root = parser.Parser(language).parse(source).root_node
    try:
        return None if root.has_error or _is_split_unlike_bash(root, source) else _commands(root)
    except (_Unclear, UnicodeDecodeError, RecursionError):
        return None


def _is_split_unlike_bash(root: Node, source: bytes) -> bool:
    """The grammar skips escaped blanks, odd spaces and some newlines, and ends words too soon."""
    end, was_word = 0, False
    for token in _tokens(root):
        gap = source[end : token.start_byte].replace(b"\\\n", b"")
        is_word = token.is_named and token.type != "file_redirect"
        if gap.strip(b" \t\n") or (was_word and is_word and not gap):
            return True
        if b"\n" in gap and token.prev_sibling and token.parent and token.parent.type not in _JOINS:
            return True
        end, was_word = token.end_byte, token.is_named
    return bool(source[end:].replace(b"\\\n", b"").strip(b" \t\n"))


def _tokens(node: Node) -> list[Node]:
    if node.type not in (*_JOINS, "command", "declaration_command"):
        return [node]
    return [token for child in node.children for token in _tokens(child)]


def _extension(package: str) -> Any:
    """A package's compiled part alone: its `__init__` would take longer than the whole event."""
    if (name := f"{package}._binding") not in sys.modules:
        try:
            from _frozen_importlib_external import PathFinder
        except ImportError:
            from importlib.machinery import PathFinder

        outer: Any = PathFinder.find_spec(package)
        spec: Any = PathFinder.find_spec(name, outer.submodule_search_locations)
        # It takes `re.compile` for queries, which we never make; `re` is a fifth of an event.
        stand_in: Any = type(sys)("re")
        stand_in.compile = lambda *arguments: __import__("re").compile(*arguments)
        sys.modules.setdefault("re", stand_in)
        try:
            module = spec.loader.create_module(spec)
            spec.loader.exec_module(module)
        finally:
            if sys.modules["re"] is stand_in:
                del sys.modules["re"]
        sys.modules[name] = module
    return sys.modules[name]


def _commands(node: Node) -> list[Command]:
    if node.type in ("command", "declaration_command"):
        try:
            return [_simple(node)]
        except _Unclear:
            return [Command([OPAQUE], node.start_byte, "")]
    if node.type not in _JOINS:
        raise _Unclear
    found: list[Command] = []
    piping = False
    for child in node.children:
        if child.type in ("&&", "||", ";", "comment", "|", "|&"):
            piping = child.type[0] == "|" and child.type != "||"
        elif child.type == "file_redirect" and found:
            _redirect(found[-1], child)
        else:
            later = _commands(child)
            if piping:
                later[0].is_fed = True
                for earlier in found:
                    if earlier is found[-1] or found[-1] in earlier.piped_to:
                        earlier.piped_to.append(later[0])
            found += later
    return found


def _redirect(command: Command, node: Node) -> None:
    text = node.text or b""
    if b"<" in text or len(targets := node.children_by_field_name("destination")) != 1:
        raise _Unclear
    _word(targets[0])
    if (plain := text.replace(b" ", b"")) in _HARMLESS_REDIRECTS:
        command.stderr = plain[2:]
    elif plain.lstrip(b"1&") != b">/dev/null":
        command.writes_file = True


def _simple(node: Node) -> Command:
    words: list[str] = []
    start = 0
    for child in node.children:
        if child.type == "variable_assignment":
            if any(mark in (child.text or b"") for mark in (b"(", b"`")):
                raise _Unclear
        else:
            start = start if words else child.start_byte
            words.append(_word(child))
    if not words:
        raise _Unclear
    command = Command(words, start, (node.text or b"").decode())
    command.has_assignments = start != node.start_byte
    return command


def _word(node: Node) -> str:
    text = (node.text or b"").decode()
    if (
        "@{" in text
        and text.translate(_REVISION).isalnum()
        and ".." not in text.partition("{")[2].partition("}")[0]
    ):
        return text  # as in @{u}, which no shell expands
    if node.type in ("command_name", "concatenation"):
        if b"".join(child.text or b"" for child in node.children) != node.text:
            raise _Unclear
        return "".join(map(_word, node.children))
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "string":
        inner = text[1:-1].removesuffix("$") if not text.endswith('\\$"') else text[1:-1]
        return _unescaped(inner, '$`"\\', "$`") + ("$" if len(inner) + 2 < len(text) else "")
    if node.type in ("word", "number"):
        return _unescaped(text, text, "{$` \t\n")
    raise _Unclear


def _unescaped(text: str, escapable: str, expanding: str) -> str:
    plain, letters = [], iter(text)
    for letter in letters:
        if letter in expanding:
            raise _Unclear
        if letter == "\\":
            if (escaped := next(letters, "\n")) == "\n":
                raise _Unclear
            letter = escaped if escaped in escapable else letter + escaped
        plain.append(letter)
    return "".join(plain)
