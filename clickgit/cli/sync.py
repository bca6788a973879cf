"""`sync`."""

from __future__ import annotations

from typing import Annotated

import typer

from clickgit.agent.guarded.approved_work import approved_work
from clickgit.base.console import count, emit_json, say
from clickgit.base.errors import Refusal
from clickgit.cli.coverage import judge_commits
from clickgit.cli.options import AsJson
from clickgit.git.remote import Remote, default_remote
from clickgit.git.repository import discover
from clickgit.receipts.coverage import Judge
from clickgit.receipts.sync import Sync
from clickgit.ui_facts.store import Store
from clickgit.verify.context import current_folder


def sync(
    remote: Annotated[str | None, typer.Argument(help="A remote's name or URL.")] = None,
    fetch_only: Annotated[bool, typer.Option("--fetch-only", help="Send nothing.")] = False,
    with_facts: Annotated[bool, typer.Option("--facts", help="Exchange UI facts too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Exchange receipts and shard maps with a remote; baselines too if CLICK_KEY is set."""
    repository = discover(current_folder())
    if not repository.is_writable():
        raise Refusal(
            f"Cannot write to {repository.common_dir}.", "Sync from where `git fetch` works."
        )
    judge = Judge(repository, approved_work=approved_work)
    peer = Remote(repository, judge.private, remote or default_remote(repository))

    def issue_receipts() -> None:
        """For what was pushed without the hook, as far as this clone's passes allow."""
        branches = repository.git_text(
            "for-each-ref",
            "--format=%(objectname)",
            "--sort=-committerdate",
            "--count=20",
            "refs/heads/",
        ).split()
        for oid in peer.has([repository.resolve("HEAD") or "", *branches]) if judge.context else ():
            try:
                judge_commits(judge, [oid], run=False)
            except Refusal as refusal:
                say(str(refusal))

    exchange = Sync(judge, peer)
    exchange.run(not fetch_only, issue_receipts)
    if with_facts:
        Store(repository).flush()
        exchange.exchange_facts(not fetch_only)
    received, sent = len(exchange.received), len(exchange.sent)
    if as_json:
        emit_json({"remote": peer.shown, "received": received, "sent": sent})
    else:
        print(f"Received {count(received, 'record')} and sent {sent:,}.")
