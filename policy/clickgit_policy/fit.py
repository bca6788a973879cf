"""Does a change to this path fit the policy?"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from clickgit_policy.compiled import Pattern, Rules


def matcher(patterns: list[Pattern]) -> Callable[[str], object]:
    return re.compile("|".join(f"(?:{expression})" for _, expression in patterns) or "(?!)").match


def safety_test(rules: Rules) -> Callable[[str], bool]:
    """Whether a path, as Git names it, may change without the check running again."""
    safe = rules["safe_changes"]
    is_listed = matcher(safe["paths"] if safe else [])
    is_declared = matcher([*rules["dependencies"], *rules["inputs"]])
    return lambda path: bool(
        is_listed(path) and not is_declared(path) and not path.startswith(("/", ".click/"))
    )
