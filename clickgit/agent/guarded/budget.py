"""What a check costs against a contract's scale, judged from its command."""

from __future__ import annotations

import os
import re

from clickgit.runners.vocabulary import is_check, unwrapped

CEILINGS = {"quick": 1, "focused": 4, "full": 10}
UNITS = {"targeted": 1, "broad": 3, "deep": 5}
_COSTLY = re.compile(r"(?i)(?<![a-z])(?:integration|e2e|security|acceptance|system|smoke)(?![a-z])")
_CHECK_LIKE = re.compile(r"(?i)test|check|verify|lint|spec|validate")
_FILTERS = ("-k", "-m", "-t", "-run", "--grep", "--testNamePattern", "--test-name-pattern")
_ONE_TEST = re.compile(r"[^*]+\.(?:[cm]?[jt]sx?|pyi?|rb|php|go|rs)(?:::.+)?")
_DOTTED_TEST = re.compile(r"(?:\w+\.)*test\w*\.[A-Z]\w*(?:\.\w+)?|(?:\w+\.)*test_\w+")


def runs_inline_code(argv: list[str]) -> bool:
    program, *rest = unwrapped(argv) or [""]
    if re.fullmatch(r"python[\d.]*|py", program):
        return "-c" in rest
    return program == "node" and not {"-e", "-p", "--eval", "--print"}.isdisjoint(rest)


def inferred_class(argv: list[str]) -> str | None:
    """None if it does not look like a check at all."""
    program, *rest = unwrapped(argv) or [""]
    is_bounded = [program, *rest[:2]] == ["npm", "run", "build"] or program == "coverage"
    if not (is_check(argv) or is_bounded or [program, *rest[:1]] == ["node", "--check"]):
        return "deep" if _CHECK_LIKE.search(os.path.basename(program)) else None
    names = [word for word in rest if not word.startswith("-") and word not in ("check", "run")]
    form = _DOTTED_TEST if program == "unittest" and "/" not in "".join(names) else _ONE_TEST
    is_exact = len(names) == 1 and bool(form.fullmatch(names[0]) or _ONE_TEST.fullmatch(names[0]))
    is_exact &= not any(word.partition("=")[0] in _FILTERS for word in rest)
    if _COSTLY.search(" ".join(rest)) or program in ("tox", "nox"):
        return "broad" if is_exact else "deep"
    return "targeted" if is_exact else "broad"


def units(argv: list[str], declared: str) -> int:
    return max(UNITS[declared], UNITS[inferred_class(argv) or "deep"])
