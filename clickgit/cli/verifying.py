"""`verify`: one command, or named checks, of which the stale ones run side by side."""

from __future__ import annotations

from clickgit.base.console import emit_json
from clickgit.base.errors import describe
from clickgit.decide.verdicts import Reuse
from clickgit.receipts.aftermath import verify_and_settle
from clickgit.verify.assessment import Assessment
from clickgit.verify.context import Context, current_folder, open_context
from clickgit.verify.plan import mention_policy, reuse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from clickgit.model.check import Check
    from clickgit.verify.options import Options
    from clickgit.verify.workers import Result


def verify_command(argv: list[str], options: Options, session: str) -> int:
    try:
        context = open_context(session=session)
        context.require_commit()
        check = context.check(argv, current_folder())
    except Exception as error:  # a fault of ours must never keep the check from running
        from clickgit.verify.bare import run_bare

        return run_bare(argv, options, describe(error))
    mention_policy(context, [check])
    outcome = verify_and_settle(context, check, options)
    if options.as_json:
        emit_json(outcome.as_json())
    return outcome.status


def verify_named(names: list[str], options: Options, session: str) -> int:
    context = open_context(session=session)
    context.require_commit()
    checks = context.named_checks(names)
    mention_policy(context, checks)
    if options.share:
        checks = _share(context, checks, options.share, dealt=not names)
    if len(checks) == 1:
        outcome = verify_and_settle(context, checks[0], options)
        results: list[Result] = [outcome.as_json()] if options.as_json else []
        status = outcome.status
    else:
        results = verify_all(context, checks, options)
        status = next((result["exit_status"] for result in results if result["exit_status"]), 0)
    if options.as_json:
        emit_json({"checks": results})
    return status


def _share(context: Context, checks: list[Check], share: Sequence[int], dealt: bool) -> list[Check]:
    """Of every named check, those that have no parts are dealt out whole among the shares."""
    from clickgit.verify.dealing import has_parts

    unsplit = [check for check in checks if not has_parts(check)]
    own = unsplit[share[0] - 1 :: share[1]] if dealt else unsplit
    return [
        it if it in own else context.share_of(it, share)
        for it in checks
        if it in own or it not in unsplit
    ]


def verify_all(context: Context, checks: list[Check], options: Options) -> list[Result]:
    context = context._replace(hands_on_stdin=False)
    results: dict[str, Result] = {}
    unrun = checks
    # A check that runs may change what another depends on, so those judged current wait, and are
    # judged again once the rest have finished.
    while True:
        verdicts = {check.name: Assessment(context, check).usable(options) for check in unrun}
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
        results[check.name] = reuse(context, check, verdict, options).as_json()
    ordered = [results[check.name] for check in checks]
    if anything_ran:
        from clickgit.cli.progress import show_results

        show_results(ordered)
    return ordered
