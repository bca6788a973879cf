"""What can be done with facts, whichever way the request came."""

from __future__ import annotations

import time
from collections.abc import Iterable
from math import inf, nextafter
from typing import Literal, TypedDict, TypeVar

from pydantic import BaseModel, ValidationError

from clickgit.base.errors import Refusal
from clickgit.ui_facts.bootstrap import bootstrap_text
from clickgit.ui_facts.lines import fact_line, identity, observation_line
from clickgit.ui_facts.models import (
    Bootstrap,
    FactObservation,
    NewFact,
    NewObservation,
    Query,
    UIFact,
    fact_record,
    observation_record,
)
from clickgit.ui_facts.records import Fact, Observation, Score
from clickgit.ui_facts.scoring import about, ranked, rounded
from clickgit.ui_facts.store import Store, note_key
from clickgit_policy.parsing import describe_faults

Model = TypeVar("Model", bound=BaseModel)


class Answer(TypedDict):
    fact: Fact
    score: Score


class UnknownFact(Refusal):
    def __init__(self, fact_id: str) -> None:
        hint = "Give the whole id, as `git click facts log` shows it."
        super().__init__(f"No fact has the id {fact_id[:64]!r}.", hint, status=1)


def validated(model: type[Model], fields: object, place: str = "") -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise Refusal(f"{place}{describe_faults(error, 3)}.") from None


def _standing(store: Store) -> dict[str, Fact]:
    return {fact["id"]: fact for fact, _ in reversed(store.known())}


def _require_own_id(fact: Fact, standing: Fact | None) -> None:
    if standing and identity(fact) != identity(standing):
        hint = "Ids join the fields with |, so move or drop that sign."
        raise Refusal(f"Another fact has the id {fact['id']} already.", hint)


def add(store: Store, given: NewFact) -> tuple[Fact, Literal["added", "replaced", "known"]]:
    """The fact that now stands, and how it came to."""
    fact = fact_record(UIFact(**vars(given)))
    _require_own_id(fact, old := _standing(store).get(fact["id"]))
    if old and old["outcome"] == fact["outcome"]:
        return old, "known"
    if old:  # it must win even if the other's clock was ahead
        fact["recorded_at"] = max(fact["recorded_at"], nextafter(old["recorded_at"], inf))
    store.add({note_key(fact["id"]): [fact_line(fact)]})
    return fact, "replaced" if old else "added"


def observe(store: Store, given: NewObservation) -> Observation:
    if not (fact := _standing(store).get(given.fact_id)):
        raise UnknownFact(given.fact_id)
    observation = observation_record(FactObservation(**vars(given)))
    store.add({note_key(fact["id"]): [observation_line(fact, observation)]})
    return observation


def query(store: Store, asked: Query) -> list[Answer]:
    facts = about(store.known(), asked.app_name, asked.app_version)
    pairs = ranked(facts, time.time(), asked.min_score)
    return [{"fact": fact, "score": rounded(score)} for fact, score in pairs]


def bootstrap(store: Store, asked: Bootstrap) -> str:
    return bootstrap_text(store.known(), asked.app_name, asked.app_version)


def add_all(
    store: Store, entries: Iterable[tuple[UIFact, list[FactObservation]]]
) -> dict[str, int]:
    """All of them or, if one is refused, none. Their own times decide which outcome stands."""
    standing, counts = _standing(store), {"facts": 0, "observations": 0}
    lines: dict[str, list[bytes]] = {}
    for given, observations in entries:
        fact = fact_record(given)
        _require_own_id(fact, standing.setdefault(fact["id"], fact))
        seen = (observation_line(fact, observation_record(it)) for it in observations)
        lines.setdefault(note_key(fact["id"]), []).extend([fact_line(fact), *seen])
        counts["facts"] += 1
        counts["observations"] += len(observations)
    store.add(lines)
    return counts
