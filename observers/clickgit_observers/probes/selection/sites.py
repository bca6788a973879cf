"""The places in some code where it asks for an attribute that its bytecode does not name."""

from __future__ import annotations

import dis
import opcode
from types import CodeType
from typing import NamedTuple

from .bytecode import GLOBAL_LOADS, Instruction, instructions, name_of, operations

POSITIONS = frozenset(
    """f_lineno tb_lineno co_firstlineno co_code co_lines co_positions co_lnotab co_linetable
    co_consts co_names co_nlocals co_stacksize""".split()
)
SPECIAL_ATTRIBUTES = POSITIONS | {"__doc__", "__annotations__", "__dict__", "__subclasses__"}
_LOAD_ATTRIBUTE, _CONSTANT = (
    operations("LOAD_ATTR"),
    operations("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"),
)
_LOCAL = operations("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_DEREF")
_TWO_LOCALS = operations("LOAD_FAST_LOAD_FAST", "LOAD_FAST_BORROW_LOAD_FAST_BORROW")
_BINDS = frozenset(it for name, it in opcode.opmap.items() if name.startswith("STORE_FAST"))
_BINDS |= operations("STORE_DEREF", "STORE_NAME")
_CALL = operations("CALL")
_JUMPS = frozenset(opcode.hasjrel)
_EMPTY = operations("BUILD_LIST", "BUILD_MAP", "BUILD_TUPLE")


class Operand(NamedTuple):
    """A constant, or a variable and the attributes that are taken from it."""

    constant: object = None
    variable: str = ""
    attributes: tuple[str, ...] = ()


class Read(NamedTuple):
    attribute: str
    receiver: Operand | None  # None if only running the line would tell
    key: Operand | None = None  # the one name that is looked up in a `__dict__`


def _operands(code: CodeType, steps: list[Instruction], most: int) -> list[Operand]:
    """What the last of these steps leave on the stack, the top first, as far as that is plain."""
    found: list[Operand] = []
    attributes: tuple[str, ...] = ()
    local = code._varname_from_oparg  # type: ignore[attr-defined]
    for at in reversed(range(len(steps))):
        _, operation, argument = steps[at]
        if len(found) >= most:
            break
        if operation in _LOAD_ATTRIBUTE:
            attributes = name_of(code, operation, argument), *attributes
            continue
        if operation in _LOCAL:
            found.append(Operand(None, local(argument), attributes))
        elif operation in _TWO_LOCALS:
            found += (
                Operand(None, local(argument & 15), attributes),
                Operand(None, local(argument >> 4)),
            )
        elif operation in GLOBAL_LOADS:
            found.append(Operand(None, name_of(code, operation, argument), attributes))
        elif operation in _CONSTANT or (operation in _EMPTY and not argument):
            found.append(
                Operand(code.co_consts[argument] if operation in opcode.hasconst else None)
            )
        elif operation in _CALL and argument == 1 and (inner := _type_call(code, steps[:at])):
            found.append(inner._replace(attributes=(*inner.attributes, "__class__", *attributes)))
            break
        else:
            break
        attributes = ()
    return found


def _type_call(code: CodeType, steps: list[Instruction]) -> Operand | None:
    """The `x` of a call `type(x)` that follows these steps."""
    operands = _operands(code, steps, 2)
    return operands[0] if operands[1:2] == [Operand(None, "type")] else None


def _lines(code: CodeType) -> dict[int, int | None]:
    return {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}


def name_argument(code: CodeType, offset: int) -> Operand | None:
    """The second argument of the call to `getattr` or `hasattr` at this offset."""
    steps = [it for it in instructions(code) if it[0] <= offset]
    _, operation, count = steps.pop()
    if opcode.opname[operation] != "CALL" or count < 2:
        return None
    operands = _operands(code, steps, count - 1)
    if len(operands) < count - 1:
        return None
    start = max(
        (
            n
            for n, it in enumerate(steps)
            if it[1] in GLOBAL_LOADS and name_of(code, *it[1:]).endswith("attr")
        ),
        default=0,
    )
    return None if any(it[1] in _JUMPS for it in steps[start:]) else operands[count - 2]


def _key(code: CodeType, steps: list[Instruction], at: int) -> Operand | None:
    """The `k` of `k in x.__dict__`, `x.__dict__[k]` or `x.__dict__.get(k)`."""
    after = [(opcode.opname[it[1]], it) for it in steps[at + 1 : at + 4]]
    if after and after[0][0] == "CONTAINS_OP":
        return next(iter(_operands(code, steps[:at], 2)[1:2]), None)
    is_get = (
        after and after[0][1][1] in _LOAD_ATTRIBUTE and name_of(code, *after[0][1][1:]) == "get"
    )
    if len(after) < 2 + bool(is_get):
        return None
    (_, key), (following, _) = after[bool(is_get) :][:2]
    ends = ("CALL", "LOAD_CONST", "BUILD_MAP", "BUILD_LIST") if is_get else ("BINARY_SUBSCR",)
    return (
        next(iter(_operands(code, [key], 1)), None)
        if following in ends and key[1] not in _TWO_LOCALS
        else None
    )


def special_reads(code: CodeType) -> dict[int, list[Read]]:
    """By line."""
    steps, lines = instructions(code), _lines(code)
    targets = dis.findlabels(code.co_code)  # type: ignore[arg-type]
    found: dict[int, list[Read]] = {}
    for at, (offset, operation, argument) in enumerate(steps):
        if operation not in _LOAD_ATTRIBUTE:
            continue
        if (name := name_of(code, operation, argument)) in SPECIAL_ATTRIBUTES:
            line = lines[offset]
            operands = _operands(code, steps[:at], 1)
            receiver = operands[0] if operands else None
            # The line itself may bind the variable, or choose between two, as in `(a or b).x`.
            is_plain = not any(op in _BINDS for it, op, _ in steps[:at] if lines[it] == line)
            is_plain = is_plain and offset not in targets
            key = _key(code, steps, at) if name == "__dict__" else None
            is_idle = name == "__dict__" and receiver and receiver[1:] in _INSTANCES
            # A constant is among the names that the code mentions.
            if not (is_idle or (key and not key.variable)):
                read = Read(name, receiver, key) if is_plain else Read(name, None)
                found.setdefault(line or 0, []).append(read)
    return found


_INSTANCES = (("self", ()), ("instance", ()))  # an instance's dict holds no root of a class
