"""What follows a run: a receipt for a pass, revocations for a failure, and clean-up."""

from __future__ import annotations

from clickgit.base.console import say
from clickgit.base.errors import describe
from clickgit.verify.plan import verify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.model.check import Check
    from clickgit.verify.context import Context
    from clickgit.verify.options import Options
    from clickgit.verify.outcome import Outcome

_UPKEEP, _EARNING = "clickgit.store.upkeep", "clickgit.receipts.earning"


def verify_and_settle(
    context: Context, check: Check, options: Options, tells_of_receipts: bool = True
) -> Outcome:
    """A hit loads none of what only a run needs."""
    needed = (_UPKEEP, _EARNING) if check.name else (_UPKEEP,)
    outcome = verify(context, check, options._replace(needed_after=needed))
    if (attempt := outcome.attempt) is None:
        return outcome
    try:
        for each in filter(None, (attempt.whole, attempt) if check.name else ()):
            from clickgit.receipts.earning import settle_receipts

            settle_receipts(context, each)
        if attempt.ran:
            from clickgit.store.upkeep import collect_if_due

            collect_if_due(context)
    except Exception as error:  # a fault of ours must never fail the check
        attempt.remark = f"the evidence could not be stored: {describe(error)}"
        say(attempt.remark)
    if attempt.no_receipt and tells_of_receipts and not attempt.remark:
        say(f"passed; {attempt.no_receipt}")
    return outcome
