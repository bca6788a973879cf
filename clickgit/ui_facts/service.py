"""What can be done with facts, whichever way the request came."""

from __future__ import annotations

import time
from collections.abc import Iterable
from math import inf, nextafter
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from clickgit.base.errors import Refusal
from clickgit.ui_facts.bootstrap import bootstrap_text
from clickgit.ui_facts.lines import IDENTITY, fact_line, observation_line
from clickgit.ui_facts.models import (
    Bootstrap,
    FactObservation,
    NewFact,
    NewObservation,
    Query,
    UIFact,
)
from clickgit.ui_facts.scoring import about, ranked, rounded
from clickgit.ui_facts.store import Store, shelf_key
from clickgit_policy.parsing import describe_faults

if TYPE_CHECKING:
    from clickgit.ui_facts.store import Json

Model = TypeVar("Model", bound=BaseModel)


class UnknownFact(Refusal):
    def __init__(self, fact_id: str) -> None:
        hint = "Give the whole id, as `git click facts log` shows it."
        super().__init__(f"No fact has the id {fact_id[:64]!r}.", hint, status=1)


def validated(model: type[Model], fields: object, place: str = "") -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise Refusal(f"{place}{describe_faults(error, 3)}.") from None


def _standing(store: Store) -> dict[str, Json]:
    return {fact["id"]: fact for fact, _ in reversed(store.known())}


def _require_own_id(fact: Json, standing: Json | None) -> None:
    if standing and any(fact[name] != standing[name] for name in IDENTITY):
        hint = "Ids join the fields with |, so move or drop that sign."
        raise Refusal(f"Another fact has the id {fact['id']} already.", hint)


def add(store: Store, given: NewFact) -> tuple[Json, str]:
    """The fact that now stands, and whether it was `added`, `replaced` or `known`."""
    fact = UIFact(**vars(given)).model_dump()
    _require_own_id(fact, old := _standing(store).get(fact["id"]))
    if old and old["outcome"] == fact["outcome"]:
        return old, "known"
    if old:  # it must win even if the other's clock was ahead
        fact["recorded_at"] = max(fact["recorded_at"], nextafter(old["recorded_at"], inf))
    store.post({shelf_key(fact["id"]): [fact_line(fact)]})
    return {"id": fact["id"]} | fact, "replaced" if old else "added"


def observe(store: Store, given: NewObservation) -> Json:
    if not (fact := _standing(store).get(given.fact_id)):
        raise UnknownFact(given.fact_id)
    observation = FactObservation(**vars(given)).model_dump()
    store.post({shelf_key(fact["id"]): [observation_line(fact, observation)]})
    return {"id": observation["id"]} | observation


def query(store: Store, asked: Query) -> list[dict[str, Any]]:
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
        fact = given.model_dump()
        _require_own_id(fact, standing.setdefault(fact["id"], fact))
        own = [fact_line(fact), *(observation_line(fact, vars(it)) for it in observations)]
        lines.setdefault(shelf_key(fact["id"]), []).extend(own)
        counts["facts"] += 1
        counts["observations"] += len(observations)
    store.post(lines)
    return counts
