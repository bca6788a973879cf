"""The commands of Guarded work."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from clickgit.agent.guarded import claims, requests, service, words
from clickgit.agent.guarded import contract as contracts
from clickgit.agent.guarded import ledger as ledgers
from clickgit.agent.guarded.claims import Taken
from clickgit.agent.guarded.diff import present_work
from clickgit.agent.guarded.ledger import APPROVED, STAGED, contract_in
from clickgit.agent.guarded.progress import Progress, assurance
from clickgit.agent.guarded.runner import required_claim, run_apart
from clickgit.base.console import emit_json, printable, say, shell_status, some
from clickgit.base.errors import Refusal
from clickgit.cli.options import Request
from clickgit.git.work_tree import tree_state
from clickgit.runners.vocabulary import after_run, unwrapped
from clickgit.store.tasks import latest_task
from clickgit.verify.context import Context, open_context

if TYPE_CHECKING:
    from clickgit.agent.guarded.ledger import Ledger, SourceUpdate

_AGENTS = ("CLAUDECODE", "CODEX_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_CLI", "CURSOR_AGENT")
_SERVERS = ("http.server", "uvicorn", "gunicorn", "runserver", "serve", "dev", "http-server")


@contextmanager
def _claimed(context: Context) -> Iterator[Taken]:
    with required_claim(context, sys.argv[1:]) as taken:
        if why := ledgers.objection(taken.ledger, taken.claim["verb"], context.policy["guarded"]):
            raise Refusal(why)
        yield taken


def stage(contract: Annotated[str, typer.Argument(metavar="JSON", help="The contract.")]) -> None:
    """Propose a contract, and print its id and plain explanation. For an agent."""
    context, staged = open_context(), contracts.staged(contract)
    if not context.commit:
        hint = "Ask the user to make the first one, or to say `@Click bypass`."
        raise Refusal("A contract needs a commit to compare with.", hint)
    with _claimed(context) as taken:
        earlier = contract_in(taken.ledger, STAGED)
        if earlier and earlier["digest"] == staged["digest"]:
            raise Refusal(f"This very contract is staged already, as {earlier['id']}.")
        taken.result["contract"] = staged
    how = "with `@Click approve`"
    is_explicit = context.policy["guarded"]["require_explicit_approval"]
    how = f"only {how}" if is_explicit else f"{how}, or in their own words"
    print(f"CLICK_CONTRACT_ID={staged['id']}\n\n{contracts.explanation(staged)}\n")
    print(
        "Show the user that explanation and the id, not the JSON, and end your turn. Tell them "
        f"that they can approve it ({how}), ask for changes, see the original, "
        "or cancel it with `@Click cancel`."
    )


def pass_(contract_id: Annotated[str, typer.Argument(metavar="ID", help="From stage.")]) -> None:
    """Relay the user's approval, in a later turn that they started. For an agent."""
    context = open_context()
    with _claimed(context) as taken:
        contract = taken.ledger["contract"]
        assert contract is not None
        if contract_id != contract["id"]:
            hint = f"Give only the id, if that is what the user approved: {contract['id']}"
            raise Refusal("That is not the id of the staged contract.", hint)
        if contract["status"] == STAGED and (problem := context.policy["problems"].get("config")):
            raise Refusal(f"{problem}.", "Until that is mended, only `@Click approve` counts.")
        taken.result |= {"id": contract_id, "base": tree_state(context.repository)}
    print(f"{contract_id} is approved. Finish it without asking again.\n{words.HOW_TO_WORK}")


def _switch(said: str) -> None:
    """Using the claim is the whole of the work: the next hook event applies it."""
    with _claimed(open_context()):
        pass
    print(said)


def arm() -> None:
    """Choose Guarded mode for this task. For an agent; a user says @Click."""
    _switch(f"Guarded mode is on for this task. {words.HOW_TO_STAGE}")


def review() -> None:
    """Make the rest of this turn read-only. For an agent."""
    _switch(words.REVIEWING)


def bypass() -> None:
    """Set Guarded mode aside for one turn. For an agent, after `@Click bypass`."""
    _switch("Guarded mode is set aside for this turn. Any contract stays as it is.")


def _is_users_terminal() -> bool:
    return os.isatty(0) and not any(name in os.environ for name in _AGENTS)


@contextmanager
def _own_ledger(context: Context, session: str) -> Iterator[Ledger]:
    """For the user, who may write it as a hook does."""
    private = context.private
    with private.lock(session):
        ledger = ledgers.read(private, session)
        assert ledger is not None
        folded = claims.fold(private, ledger)
        yield ledger
        ledgers.save(private, ledger)
        claims.clear(private, folded)


def approve(
    contract_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="Without it, you are asked.")
    ] = None,
) -> None:
    """Approve the staged contract explicitly. For you, at your own terminal."""
    if not _is_users_terminal():
        raise Refusal(
            "Only the user can approve, at a terminal of their own or with `@Click approve`."
        )
    context = open_context()
    waiting = {
        staged["id"]: (ledger["session"], staged)
        for ledger in claims.views(context.private, context.repository.root)
        if (staged := contract_in(ledger, STAGED)) and contract_id in (None, staged["id"])
    }
    if len(waiting) != 1:
        hint = f"Name one of {some(list(waiting))}." if waiting else ""
        raise Refusal(
            f"{'More than one' if waiting else 'No such'} contract is waiting here.", hint
        )
    ((session, shown),) = waiting.values()
    print(f"{shown['id']}\n\n{contracts.explanation(shown)}\n")
    if not contract_id:
        print("Approve it? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refusal("It is not approved.", status=1)
    with _own_ledger(context, session) as ledger:
        if not (staged := contract_in(ledger, STAGED)) or staged["id"] != shown["id"]:
            raise Refusal("That contract has been replaced meanwhile.", "Run this again.")
        ledgers.approve(ledger, staged, ledgers.AT_TERMINAL, tree_state(context.repository))
    print("Approved. Tell the agent to go on.")


def cancel() -> None:
    """Discard the contract. For you at your terminal, or an agent after `@Click cancel`."""
    if not _is_users_terminal():
        _switch("The contract is cancelled. Its edits stay in the work tree.")
        return
    context, cancelled = open_context(), 0
    state, root = context.private, context.repository.root
    for session in ledgers.sessions(state):
        try:
            with _own_ledger(context, session) as ledger:
                if ledger["root"] == root and (ledger["chosen"] or ledger["reviewing"]):
                    ledgers.cancel(ledger)
                    cancelled += 1
        except ledgers.Damaged:
            ledgers.save(state, ledgers.new_ledger(session, root))
            cancelled += 1
    print("Cancelled. The edits stay in the work tree." if cancelled else "Nothing is to cancel.")


def show_contract(
    as_json: Annotated[bool, typer.Option("--json", help="Print the original.")] = False,
) -> None:
    """Show the latest contract's plain explanation. Changes nothing."""
    context = open_context()
    task = latest_task(context.private, context.repository.root)
    ledger = task and claims.view(context.private, task["session"])
    if not (contract := ledger and ledger["contract"]):
        raise Refusal("The latest agent session here has no contract.", status=1)
    if as_json:
        emit_json(contract["document"])
    else:
        print(f"{contract['id']} ({contract['status']})\n\n{contracts.explanation(contract)}")


def _is_server(argv: list[str]) -> bool:
    program, *rest = unwrapped(argv) or [""]
    if rest[:1] == ["manage.py"]:
        script = rest[1:2]
    else:
        script = after_run(rest)[:1] if program in ("npm", "pnpm", "yarn", "bun", "next") else []
    return not {program, *script}.isdisjoint(_SERVERS)


def mutate(request: Request) -> None:
    """Run one program that may change files, without a shell. For an agent."""
    context, argv = open_context(), requests.from_words(requests.Mutate, request, argv=request).argv
    with _claimed(context) as taken:
        requests.require_plain(argv)
        if _is_server(argv):
            raise Refusal("That looks like a server.", "Use: git click service start -- COMMAND")
        taken.result["status"] = status = shell_status(run_apart(argv, context.env))
        if contract := contract_in(taken.ledger, APPROVED):
            work = present_work(context.repository, context.private, contract)
            taken.result |= {"contract": contract["id"], "changes": work.changes}
            if beyond := work.outside(contract):
                say(f"these changed outside the approved paths; put them back: {some(beyond, 10)}")
    raise typer.Exit(status)


def start_or_stop(
    request: Annotated[
        list[str], typer.Argument(metavar="JSON | start -- CMD | stop", help="What to do.")
    ],
) -> None:
    """Start or stop the task's one long-running program. For an agent."""
    context = open_context()
    action, *argv = request
    asked = requests.from_words(requests.Service, request, action=action, argv=argv or None)
    with _claimed(context) as taken:
        taken.result["action"] = asked.action
        if asked.argv:
            requests.require_plain(asked.argv)
            log = service.start(context, taken, asked.argv)
            print(printable(f"The service is running. Its output goes to {log}"))
            return
    if not (token := taken.ledger["service"]):
        print("No service was running.")
    elif service.wait_for_end(context.private, token):
        print("The service has stopped.")
    else:
        raise Refusal("The service was told to stop, and has not yet.", status=1)


def evidence(
    source: Annotated[str, typer.Argument(metavar="JSON | ID", help="A source of the contract.")],
) -> None:
    """Finalise browser work, or attest a hosted, manual or existing source. For an agent."""
    context = open_context()
    name = requests.from_words(requests.Evidence, [source], evidence_id=source).evidence_id
    with _claimed(context) as taken:
        contract = taken.ledger["contract"]
        assert contract is not None
        if (found := contract["sources"].get(name)) is None:
            known = some(list(contract["sources"]), 9)
            raise Refusal(f"The contract has no source {name}.", f"It has {known}.")
        if found["kind"] == ledgers.ARGV:
            raise Refusal(f"{name} completes only through its check.", words.HOW_TO_VERIFY)
        if found["kind"] == ledgers.BROWSER and found["observed"] != taken.claim["revision"]:
            raise Refusal(f"No browser call has succeeded since the last edit, so {name} is open.")
        work = present_work(context.repository, context.private, contract).digest
        found["proof"] = proof = ledgers.new_proof(taken.claim, time.time(), work, True)
        update: SourceUpdate = {"reserved": "", "proof": proof}
        taken.result |= {"contract": contract["id"], "sources": {name: update}}
    print(f"{name} is recorded as {assurance(found)}.")
    say(Progress(context.repository, context.private, taken.ledger, contract).summary())
