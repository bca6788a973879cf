"""`hook pre-push`. `entry` takes the events of agents' hosts."""

from __future__ import annotations

import os
import sys
from typing import Annotated

import typer

from clickgit.agent.guarded.approved_work import approved_work
from clickgit.base.console import say
from clickgit.base.errors import Refusal
from clickgit.cli.coverage import judge_commits, report_lines
from clickgit.cli.options import RunMissing, TargetArgument
from clickgit.git.refs import MANIFESTS, NOTES
from clickgit.git.repository import discover
from clickgit.inputs.commit import Commit
from clickgit.receipts import push_hook
from clickgit.receipts.coverage import Judge, is_covered
from clickgit.receipts.push_evidence import Courier
from clickgit.verify.context import current_folder
from clickgit_hooks.pre_push import FILE, JUDGE, SEND, STEP, TRIAL, read_push

_WAY_OUT = "`git push --no-verify` goes ahead without this check."


def hook(
    target: TargetArgument,
    arguments: Annotated[list[str] | None, typer.Argument(help="What Git gave the hook.")] = None,
    run: RunMissing = False,
) -> None:
    """Handle one event from standard input. Installed hooks call this."""
    step, agreed = os.environ.pop(STEP, ""), os.environ.pop(FILE, "")
    push = read_push(arguments or [], os.environ, sys.stdin.buffer)
    repository = discover(current_folder())
    if TRIAL in os.environ:
        print(os.environ[TRIAL], *push.refs)
        raise typer.Exit(1)  # so that no later hook runs
    judge = Judge(repository, approved_work=approved_work)
    judge.published = list(push.replaced)
    # A tag may name a blob or a tree, which no check is about.
    tips = list({oid: 0 for it in push.objects if (oid := repository.resolve(it + "^{commit}"))})
    if step != SEND and not {NOTES, MANIFESTS}.isdisjoint(push.refs):
        say("this push includes your baselines, which are encrypted but of use to no other clone")
    courier = Courier(judge, push, tips)
    try:
        commits = judge.commits(tips) if tips else []
        if step != SEND and not _is_allowed(judge, courier, tips, run, _has_policy(commits)):
            raise typer.Exit(1)
    except Refusal as refusal:
        raise Refusal(str(refusal), _WAY_OUT) from None
    if step != JUDGE and _has_policy(commits):
        if push_hook.is_last(repository, agreed):
            courier.send()
        else:
            courier.send_after_the_push()


def _has_policy(commits: list[Commit]) -> bool:
    return any(it.policy["checks"] or it.policy["guarded"]["paths"] for it in commits)


def _is_allowed(judge: Judge, courier: Courier, tips: list[str], run: bool, fetch: bool) -> bool:
    if fetch:
        courier.fetch_and_revoke()
    results = judge_commits(judge, tips, run) if tips else []
    findings = [found for _, of_commit in results for found in of_commit]
    if run and any(found.failed for found in findings):  # which may have revoked a pass
        courier.fetch_and_revoke()
    for line in report_lines(results) if findings else ():
        say(line)
    if not is_covered(results):
        if not run:
            say("`git click install pre-push --run` has the hook run what is missing")
        say(f"the push is refused. {_WAY_OUT}")
    return is_covered(results)
