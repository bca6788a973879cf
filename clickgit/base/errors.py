"""Errors that a user can act on."""

from __future__ import annotations

USAGE = 2


class Refusal(Exception):
    """Something that cannot be done as asked, and what to do about it."""

    def __init__(self, message: str, hint: str = "", status: int = USAGE) -> None:
        super().__init__(f"{message} {hint}".rstrip())
        self.status = status


class GitError(Refusal):
    """The `git` program failed."""


def describe(error: Exception) -> str:
    if isinstance(error, OSError):
        cause = error.strerror or str(error)  # libgit2's have words, and no number
        return f"{error.filename}: {cause}" if error.filename else cause
    return str(error) if isinstance(error, Refusal) else f"internal error: {error!r}"
