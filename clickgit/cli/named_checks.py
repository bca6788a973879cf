"""Verifying named checks: the stale ones run, side by side where they may."""

from __future__ import annotations

from clickgit.base.console import emit_json
from clickgit.decide.ladder import Reuse
from clickgit.verify.context import Context, open_context
from clickgit.verify.plan import Assessment, Options, Outcome, mention_policy, reuse, usable, verify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.model.check import Check

    Result = dict[str, Any]


def verify_named(names: list[str], options: Options) -> int:
    context = open_context()
    context.require_commit()
    checks = context.named_checks(names)
    mention_policy(context, checks)
    options.brief = True
    if options.share:
        checks = _share(context, checks, options.share, dealt=not names)
    if len(checks) == 1:
        outcome = verify(context, checks[0], options)
        results, status = [outcome.as_json(context)], outcome.status
    else:
        results = verify_all(context, checks, options)
        status = next((result["exit_status"] for result in results if result["exit_status"]), 0)
    if options.as_json:
        emit_json({"checks": results})
    return status


def _share(context: Context, checks: list[Check], share: list[int], dealt: bool) -> list[Check]:
    """Of every named check, those that are not split are dealt out among the shares."""
    unsplit = [check for check in checks if not check.rules["plan"]]
    own = unsplit[share[0] - 1 :: share[1]] if dealt else unsplit
    return [
        it if it in own else context.share_of(it, share)
        for it in checks
        if it in own or it.rules["plan"]
    ]


def verify_all(context: Context, checks: list[Check], options: Options) -> list[Result]:
    context = context._replace(hands_on_stdin=False)
    results: dict[str, Result] = {}
    unrun = checks
    # A check that runs may change what another depends on, so those judged current wait, and are
    # judged again once the rest have finished.
    while True:
        verdicts = {check.name: usable(Assessment(context, check), options) for check in unrun}
        stale = [check for check in unrun if not isinstance(verdicts[check.name], Reuse)]
        if not stale:
            break
        from clickgit.cli.progress import run_with_progress

        results |= run_with_progress(context, stale, options)
        unrun = [check for check in unrun if check not in stale]
    anything_ran = bool(results)
    for check in unrun:
        verdict = verdicts[check.name]
        assert isinstance(verdict, Reuse)
        reuse(context, check, verdict, options)
        results[check.name] = Outcome(check, verdict).as_json(context)
    ordered = [results[check.name] for check in checks]
    if anything_ran:
        from clickgit.cli.progress import show_results

        show_results(ordered)
    return ordered
