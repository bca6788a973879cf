"""How a command gets its claim, and how it runs a program without a shell."""

from __future__ import annotations

import os

from clickgit.agent.guarded import claims
from clickgit.agent.guarded.claims import Taken
from clickgit.agent.guarded.ledger import APPROVED, contract_in
from clickgit.base.errors import Refusal
from clickgit.runners.capture import Capture
from clickgit.runners.whole import execute, find_executable
from clickgit.verify.context import Context, current_folder
from clickgit_observers.launch import Launch


def required_claim(context: Context, words: list[str]) -> Taken:
    if taken := claims.take(context.private, context.repository.root, words):
        return taken
    raise Refusal(
        f"No hook has admitted this `{words[0]}`, or its claim has been used.",
        "An agent with git click's hooks runs it in the work tree of its task, not in a submodule, "
        "and with no wildcard or variable for the shell to expand.",
    )


def optional_claim(context: Context, words: list[str]) -> Taken | None:
    """For what anyone may run, except while a contract is being worked on here."""
    state, root = context.private, context.repository.root
    if any(contract_in(ledger, APPROVED) for ledger in claims.views(state, root)):
        return required_claim(context, words)
    return claims.take(state, root, words)


def run_apart(argv: list[str], env: dict[str, str]) -> int:
    """In a process group of its own, so that its signals cannot reach the agent's host."""
    folder = current_folder()
    with open(os.devnull, "rb") as nothing:
        executable, streams = find_executable(argv, env, folder), (nothing.fileno(), 1, 2)
        launch = Launch(executable, argv, folder, env, streams, observers=(), own_group=True)
        return execute(launch, Capture(None, (1, 2), False), os.fspath).status
