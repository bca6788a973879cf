"""Path patterns: the whole path is compared, segment by segment, from the repository's root.

pathspec translates the wildcards. Its gitignore habits would all widen a pattern (a bare name at
any depth, a folder with all below it), so they are taken out here.
"""

from __future__ import annotations

import re

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

LONGEST = 1_024
_MOST_STARS = 8
# Stands for the end of a path while pathspec works, so that it never sees a final wildcard.
_END = "ENDOFPATH"


def check_pattern(pattern: str) -> str:
    """Return the pattern, or raise ValueError with the remedy."""
    segments = pattern.removesuffix("/").split("/")
    faults = {
        "it is empty; remove it": not pattern,
        f"it is longer than {LONGEST:,} characters": len(pattern) > LONGEST,
        f"it has more than {_MOST_STARS} wildcards": len(re.findall(r"\*+", pattern)) > _MOST_STARS,
        "it has a backslash; separate folders with /": "\\" in pattern,
        "?, [ and ] are not supported; use * or list the names": bool(
            re.search(r"[?\[\]\0]", pattern)
        ),
        "patterns cannot be negated; list only what is meant": pattern.startswith("!"),
        "patterns start at the root already; drop the leading / or ./": pattern.startswith(
            ("/", "./")
        ),
        "it has an empty, . or .. segment; spell the path out": bool(
            {"", ".", ".."} & set(segments)
        ),
        "** must be a whole segment, as in **/*.md": any("**" in s and s != "**" for s in segments),
    }
    for fault, found in faults.items():
        if found:
            raise ValueError(f"{pattern[:80]!r} is not a valid pattern: {fault}")
    return pattern


def expression(pattern: str) -> str:
    """A regular expression, for `re.match`, that accepts just the paths that the pattern does."""
    if pattern.endswith("/"):
        return re.escape(pattern)
    stem = pattern
    while stem.endswith("/**"):
        stem = stem.removesuffix("/**")
    if stem == "**":
        return ""
    translated, _ = GitIgnoreBasicPattern.pattern_to_regex(f"/{stem}{_END}")
    body = str(translated).removeprefix("^").rpartition(_END)[0]
    return f"(?s:{body})" + (r"\Z" if stem == pattern else r"(?:/|\Z)")
