"""The shapes of facts. They are plain values, so the index and JSON hold them as they are."""

from __future__ import annotations

from typing import Literal, TypedDict


class Fact(TypedDict):
    id: str
    app_name: str
    app_version: str
    element: str
    action: str
    outcome: str
    context: str
    confidence: float
    recorded_at: float


class Observation(TypedDict):
    id: str
    fact_id: str
    observed_at: float
    confirmed: bool
    agent_run_id: str


class Score(TypedDict):
    fact_id: str
    app_name: str
    app_version: str
    element: str
    score: float
    observation_count: int
    confirmed_count: int
    last_observed: float
    staleness_days: float


class Decay(TypedDict):
    fact_id: str
    element: str
    current_score: float
    score_in_7_days: float
    score_in_30_days: float
    days_until_threshold: float
    recommendation: Literal["archive", "re-validate", "ok"]


Sighting = tuple[float, bool, str]
"""An observation in brief: when, whether it confirms, and by which run."""
Known = tuple[Fact, list[Sighting]]
Scored = tuple[Fact, Score]
