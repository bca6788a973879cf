"""When a suite goes unrecorded for a while, because recording it costs more than it saves."""

from __future__ import annotations

from clickgit.verify.selection.suite import Habits

SHORTEST, LONGEST = 4, 80  # runs
_LEAST_SHARE_SAVED, _MOST_UNPAID = 0.15, 4
_MOST_WASTED = 0.1  # the share of the resting runs' time that the next trial may cost


def after_recorded(habits: Habits, share_saved: float) -> Habits:
    unpaid = 0 if share_saved > _LEAST_SHARE_SAVED else habits.unpaid + 1
    return habits._replace(unpaid=unpaid, rest=SHORTEST if unpaid >= _MOST_UNPAID else 0)


def after_unrecorded(habits: Habits, seconds: float | None) -> Habits:
    """The first that passes shows what recording costs, and so how long to go without."""
    rest = habits.rest
    if rest and habits.unpaid and seconds:
        trial = (_MOST_UNPAID + 1) * (habits.whole_seconds / seconds - 1)
        rest = min(max(rest, round(trial / _MOST_WASTED)), LONGEST)
    is_undecided = rest > 1 and not seconds
    return habits._replace(unpaid=habits.unpaid * is_undecided, rest=max(rest - 1, 0))
