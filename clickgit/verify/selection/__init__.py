"""Running only the tests that a change can reach. `probes/selection` does it inside pytest."""

from __future__ import annotations

from clickgit.runners.vocabulary import runner_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.model.check import Check
    from clickgit.verify.context import Context


def may_select(context: Context, check: Check) -> bool:
    rules = check.rules
    is_allowed = rules["select"] and rules["reuse"] and rules["observe"] and context.mode != "off"
    is_plain = not (check.is_split or check.shard or context.moved or context.policy["problems"])
    return is_allowed and is_plain and runner_name(check.argv) == "pytest"
