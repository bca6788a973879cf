"""UI facts from Python. This module is public: see docs/facts.md."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, cast

from clickgit.base.errors import Refusal
from clickgit.cli.display import show_table
from clickgit.git.repository import discover
from clickgit.ui_facts import files, formats, scoring, service
from clickgit.ui_facts.bootstrap import USUAL_VERSION, bootstrap_text
from clickgit.ui_facts.lines import observations_of
from clickgit.ui_facts.models import FactObservation, UIFact, fact_record
from clickgit.ui_facts.store import Store

if TYPE_CHECKING:
    from clickgit.ui_facts.records import Known, Score

__all__ = [
    *("FactObservation", "FactRetriever", "FactScore", "FactScorer", "FactStore", "Refusal"),
    *("UIFact", "print_facts", "to_json", "to_markdown"),
]


@dataclass(frozen=True)
class FactScore:
    fact_id: str
    app_name: str
    app_version: str
    element: str
    score: float
    observation_count: int
    confirmed_count: int
    last_observed: float
    staleness_days: float


Pairs = list[tuple[UIFact, FactScore]]


def _model(known: Known) -> UIFact:
    return UIFact.model_construct(**known[0])


class FactStore:
    """The facts of the Git repository that holds `folder`."""

    def __init__(self, folder: str | os.PathLike[str] = ".") -> None:
        if not os.path.isdir(folder):
            hint = "Give a folder of a Git repository; `import_file` reads a database into it."
            raise Refusal(f"{os.fspath(folder)} is not a folder.", hint)
        self._store = Store(discover(os.path.realpath(folder)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Each change is stored as it is made."""

    def add_fact(self, fact: UIFact) -> None:
        service.add(self._store, fact)

    def add_observation(self, observation: FactObservation) -> None:
        service.observe(self._store, observation)

    def import_file(self, path: str | os.PathLike[str]) -> int:
        return service.add_all(self._store, files.read_entries(os.fspath(path)))["facts"]

    def list_facts(
        self, app_name: str | None = None, app_version: str | None = None
    ) -> list[UIFact]:
        return [*map(_model, scoring.about(self._store.known(), app_name, app_version))]

    def _find(self, fact_id: str) -> Known | None:
        return next((it for it in self._store.known() if it[0]["id"] == fact_id), None)

    def get_fact(self, fact_id: str) -> UIFact | None:
        return _model(known) if (known := self._find(fact_id)) else None

    def get_observations(self, fact_id: str) -> list[FactObservation]:
        found = observations_of(known) if (known := self._find(fact_id)) else []
        return [FactObservation.model_construct(**fields) for fields in found]


class FactScorer:
    """`now` fixes the moment of scoring."""

    def __init__(self, now: float | None = None) -> None:
        self._now = now

    @property
    def now(self) -> float:
        return time.time() if self._now is None else self._now

    def score(self, fact: UIFact, observations: list[FactObservation]) -> FactScore:
        seen = sorted((it.observed_at, it.confirmed, it.agent_run_id) for it in observations)
        return FactScore(**scoring.score_of((fact_record(fact), seen), self.now))


class FactRetriever:
    def __init__(self, store: FactStore, scorer: FactScorer | None = None) -> None:
        self._store, self._scorer = store._store, scorer or FactScorer()

    def query(
        self,
        app_name: str,
        app_version: str | None = None,
        element: str | None = None,
        min_score: float = scoring.USUAL_MINIMUM,
    ) -> Pairs:
        """Best first. `element` is part of an element's name, in any case."""
        facts = scoring.about(self._store.known(), app_name, app_version)
        chosen = (it for it in facts if (element or "").lower() in it[0]["element"].lower())
        pairs = scoring.ranked(chosen, self._scorer.now, min_score)
        return [(_model((fact, [])), FactScore(**score)) for fact, score in pairs]

    def bootstrap_context(self, app_name: str, app_version: str = USUAL_VERSION) -> str:
        return bootstrap_text(self._store.known(), app_name, app_version)


def _plain(pairs: Pairs) -> list[scoring.Scored]:
    return [(fact_record(fact), cast("Score", vars(score))) for fact, score in pairs]


def to_json(pairs: Pairs) -> str:
    return formats.as_json(_plain(pairs))


def to_markdown(pairs: Pairs) -> str:
    return formats.as_markdown(_plain(pairs))


def print_facts(pairs: Pairs) -> None:
    show_table([formats.cells(*pair) for pair in _plain(pairs)], formats.COLUMNS)
