"""A module as a digest of each body of code in it, without positions.

Only the check's own version of Python can say whether a source compiles, and to what. So `main`
runs there, from sources to outlines, both in marshal's form.
"""

from __future__ import annotations

import marshal
import opcode
import sys
import warnings
from hashlib import blake2b
from types import CodeType

from .bytecode import instructions, name_of, operations, with_inner_code
from .record import MODULE_BODY

Outline = dict[str, tuple[bytes, bytes]]
"""By qualified name: a digest of the code, and one of its line numbers."""

_CONSTANT, _STORE_NAME = frozenset(opcode.hasconst), operations("STORE_NAME")
_VARIADIC, _HAS_DOCSTRING = 0x4 | 0x8, 0x4000000
_LAZY_ANNOTATIONS = 0x1000000


def signature_of(code: CodeType) -> tuple[object, ...]:
    """What a caller can tell without starting it."""
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    parameters = code.co_varnames[: counts[0] + counts[2] + (code.co_flags & _VARIADIC).bit_count()]
    return (
        code.co_qualname,
        code.co_flags & ~(_HAS_DOCSTRING | _LAZY_ANNOTATIONS),
        counts,
        parameters,
        code.co_freevars,
    )


def _constant(value: object) -> object:
    if isinstance(value, CodeType):  # its docstring is made by the code that defines it
        first = value.co_consts[0] if value.co_consts else None
        is_documented = sys.version_info < (3, 14) or value.co_flags & _HAS_DOCSTRING
        return signature_of(value), first if is_documented and isinstance(first, str) else None
    return sorted(map(ascii, value)) if isinstance(value, frozenset) else (value,)


def code_digest(code: CodeType) -> bytes:
    steps: list[object] = []
    for _, operation, argument in instructions(code):
        if operation in _STORE_NAME and name_of(code, operation, argument) == "__firstlineno__":
            steps.pop()
        is_constant = operation in _CONSTANT
        steps.append((operation, _constant(code.co_consts[argument]) if is_constant else argument))
    names = code.co_names, code.co_varnames, code.co_cellvars
    text = ascii((signature_of(code), steps, names, code.co_exceptiontable))
    return blake2b(text.encode(), digest_size=8).digest()


def outline(source: bytes) -> Outline | None:
    """None if it does not compile without a warning, as that can fail a run."""
    found: Outline = {}
    try:
        with warnings.catch_warnings(action="error"):
            module = compile(source, "", "exec", dont_inherit=True, optimize=0)
        for code in with_inner_code(module):
            # Annotations that are worked out on demand are kept from then on, as if made at import.
            name = MODULE_BODY if code.co_name == "__annotate__" else code.co_qualname
            digest, lines = found.get(name, (b"", b""))
            place = blake2b(b"%d " % code.co_firstlineno + code.co_linetable, digest_size=8)
            found[name] = digest + code_digest(code), lines + place.digest()
    except (SyntaxError, ValueError, Warning, RecursionError, MemoryError):
        return None
    return found


def main() -> None:
    sources = marshal.loads(sys.stdin.buffer.read())
    sys.stdout.buffer.write(marshal.dumps([*map(outline, sources)], 4))
