"""Committed settings that are valid, and yet do nothing."""

from __future__ import annotations

import os

from clickgit_policy.compiled import CONFIG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.git.repository import Repository
    from clickgit_policy.compiled import Pattern, Policy


def idle_settings(repository: Repository, policy: Policy, names: list[str]) -> list[str]:
    """A line for each, as far as it concerns these named checks."""
    found = [f"no suite is split: {policy['plans_problem']}"] if policy["plans_problem"] else []
    for name in names if repository.root else ():
        safe = (it for it in policy["safe_changes"] if it["name"] == name)
        patterns = policy["checks"][name]["inputs"] + [it for e in safe for it in e["inputs"]]
        for pattern in _unmatched(repository, patterns) if patterns else ():
            fix = f"correct it in {os.path.dirname(CONFIG)}/, unless the file is yet to be made"
            found.append(f"the input {pattern} of the check {name} matches no file; {fix}")
    return found


def _unmatched(repository: Repository, patterns: list[Pattern]) -> list[str]:
    from unicodedata import normalize

    from clickgit.inputs.declared import matching_paths

    matched: dict[str, bool] = {}  # an accent's two spellings are one pattern
    for pattern, expression in patterns:
        is_folder = pattern.endswith("/") and os.path.isdir(repository.absolute(pattern))
        found = is_folder or any(
            map(os.path.lexists, matching_paths(repository, pattern, expression))
        )
        spelling = normalize("NFC", pattern)
        matched[spelling] = found or matched.get(spelling, False)
    return [pattern for pattern, found in matched.items() if not found]
