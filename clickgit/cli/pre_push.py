"""The pre-push hook, and installing it."""

from __future__ import annotations

import os
import sys

from clickgit.cli.coverage import judge_commits, report_lines
from clickgit.console import printable, say
from clickgit.errors import Refusal, describe
from clickgit.receipts.coverage import Judge, is_covered
from clickgit.receipts.notes import RECEIPTS
from clickgit.repository import discover
from clickgit.store.evidence import MANIFESTS, NOTES
from clickgit.workspace import current_folder

_WAY_OUT = "`git push --no-verify` goes ahead without this check."


def pre_push_command(arguments: list[str], run: bool) -> int:
    from clickgit.remote import Remote
    from clickgit.sync import Sync
    from clickgit_hooks.pre_push import is_dry_run, read_push

    push = read_push(arguments, os.environ, sys.stdin.buffer)
    judge = Judge(discover(current_folder()))
    judge.published = list(push.replaced)
    # A tag may name a blob or a tree, which no check is about.
    tips = tuple(
        {oid: 0 for it in push.objects if (oid := judge.repository.resolve(it + "^{commit}"))}
    )
    try:
        results = judge_commits(judge, list(tips), run) if tips else []
    except Refusal as refusal:
        raise Refusal(str(refusal), _WAY_OUT) from None
    if not {NOTES, MANIFESTS}.isdisjoint(push.refs):
        say("this push includes your baselines, which are encrypted but of use to no other clone")
    if not any(findings for _, findings in results):
        return 0
    for line in report_lines(results):
        say(line)
    if not is_covered(results):
        if not run:
            say("`git click install pre-push --run` has the hook run what is missing")
        say(f"the push is refused. {_WAY_OUT}")
        return 1
    # If the push carries the receipts itself, moving that ref now would make it fail.
    if push.remote and RECEIPTS not in push.refs and not is_dry_run():
        try:
            Sync(judge, Remote(judge.repository, judge.state, push.remote, push.url, tips)).run()
        except Exception as error:  # evidence that cannot travel must not hold the code back
            say(f"the receipts were not sent, and the push goes on. {describe(error)}")
    return 0


def pre_push_setup(installing: bool, run: bool) -> None:
    from clickgit import push_hook

    repository = discover(current_folder())
    try:
        if installing:
            print(printable(f"Installed in {push_hook.install(repository, run)}."))
        else:
            removed = push_hook.uninstall(repository)
            print(printable(f"Removed from {removed}.") if removed else "It was not installed.")
    except OSError as error:
        raise Refusal(f"Cannot change {describe(error)}.") from None
