"""Telling objects apart without calling their code."""

from collections.abc import Callable

# Unlike `id`, this raises no audit event, which would cost ten times as much as the call.
identity: Callable[[object], int] = object.__hash__
