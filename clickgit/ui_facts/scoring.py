"""How far a fact can be trusted now."""

from __future__ import annotations

from math import exp, log

from clickgit.base.console import DAY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from clickgit.ui_facts.records import Decay, Known, Score
    from clickgit.ui_facts.records import Scored as Scored

USUAL_MINIMUM = 0.5
_DECAY_PER_DAY = 0.1
_FULL_WEIGHT_AT = 10  # observations


def score_of(known: Known, now: float) -> Score:
    """Age counts from the last confirmation, so that a refutation can only lower a score."""
    fact, observations = known
    confirmations = [moment for moment, confirmed, _ in observations if confirmed]
    days = max(0.0, now - (confirmations[-1] if confirmations else fact["recorded_at"])) / DAY
    trust = fact["confidence"]
    if total := len(observations):
        weight = min(1.0, 0.5 + 0.5 * log(1 + total) / log(1 + _FULL_WEIGHT_AT))
        trust = len(confirmations) / total * weight
    return {
        "fact_id": fact["id"],
        "app_name": fact["app_name"],
        "app_version": fact["app_version"],
        "element": fact["element"],
        "score": trust * exp(-_DECAY_PER_DAY * days),
        "observation_count": total,
        "confirmed_count": len(confirmations),
        "last_observed": observations[-1][0] if observations else fact["recorded_at"],
        "staleness_days": days,
    }


def rounded(score: Score) -> Score:
    return score | {
        "score": round(score["score"], 4),
        "staleness_days": round(score["staleness_days"], 2),
    }


def about(facts: Iterable[Known], app: str | None, version: str | None = None) -> list[Known]:
    return [
        it
        for it in facts
        if app in (None, it[0]["app_name"]) and version in (None, it[0]["app_version"])
    ]


def ranked(facts: Iterable[Known], now: float, minimum: float) -> list[Scored]:
    pairs = ((known[0], score_of(known, now)) for known in facts)
    return sorted((it for it in pairs if it[1]["score"] >= minimum), key=lambda it: -it[1]["score"])


def decay_of(known: Known, now: float, minimum: float) -> Decay:
    score = score_of(known, now)["score"]
    in_a_week, in_a_month = (score * exp(-_DECAY_PER_DAY * days) for days in (7, 30))
    days = 9999.0 if minimum <= 0 else log(max(score / minimum, 1)) / _DECAY_PER_DAY
    return {
        "fact_id": known[0]["id"],
        "element": known[0]["element"],
        "current_score": round(score, 6),
        "score_in_7_days": round(in_a_week, 6),
        "score_in_30_days": round(in_a_month, 6),
        "days_until_threshold": round(days, 2),
        "recommendation": "archive"
        if score < minimum
        else "re-validate"
        if in_a_week < minimum
        else "ok",
    }
