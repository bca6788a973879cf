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
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, Refusal) else f"internal error: {error!r}"
