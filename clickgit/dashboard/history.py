"""Time run, which is measured, and time avoided, which is what each reused pass once took."""

from __future__ import annotations

import time
from typing import TypedDict

from clickgit.base.console import DAY, command_line
from clickgit.store.journal import Event, Ran, Reused, runs
from clickgit.verify.known import KnownChecks, result_of

_STEPS = (60, 600, 3_600, 6 * 3_600, DAY)  # seconds that a bar may stand for
_BARS, _RECENT = 30, 12


class Bar(TypedDict):
    time: float
    run: float
    avoided: float


class Shadow(TypedDict):
    predicted_reuses: int
    wrong: int
    predicted_seconds: float


class Recent(TypedDict):
    time: float
    label: str
    name: str | None
    state: str
    seconds: float


class History(TypedDict):
    runs: int
    reuses: int
    measured_seconds: float
    estimated_seconds_avoided: float
    shadow: Shadow
    step: int
    bars: list[Bar]
    recent: list[Recent]


def _seconds(event: Event) -> tuple[float, float]:
    return (event.seconds, event.avoided) if isinstance(event, Ran) else (0, event.seconds)


def history_of(known: KnownChecks) -> History:
    # A shard's own run is part of its suite's.
    events = [event for event in known.events if not known.subjects[event.check].shard]
    now, offset = time.time(), time.localtime().tm_gmtoff
    span = now - events[0].time if events else 0
    step = next((it for it in _STEPS if span < (_BARS - 1) * it), _STEPS[-1])
    first = ((now + offset) // step - _BARS + 1) * step - offset
    bars = [Bar(time=first + at * step, run=0.0, avoided=0.0) for at in range(_BARS)]
    for event in events:
        if 0 <= (at := int((event.time - first) // step)) < _BARS:
            run, avoided = _seconds(event)
            bars[at]["run"] += run
            bars[at]["avoided"] += avoided
    predicted = [event for event in runs(events) if event.predicted]
    return {
        "runs": sum(isinstance(event, Ran) for event in events),
        "reuses": sum(isinstance(event, Reused) for event in events),
        "measured_seconds": sum(_seconds(event)[0] for event in events),
        "estimated_seconds_avoided": sum(_seconds(event)[1] for event in events),
        "shadow": {
            "predicted_reuses": len(predicted),
            "wrong": sum(bool(event.status) for event in predicted),
            "predicted_seconds": sum(event.seconds for event in predicted),
        },
        "step": step,
        "bars": bars,
        "recent": [_row(event, known.subjects[event.check]) for event in events[::-1][:_RECENT]],
    }


def _row(event: Event, run: Event) -> Recent:
    return {
        "time": event.time,
        "label": run.name or command_line(list(run.argv)),
        "name": run.name or None,
        "state": result_of(event),
        "seconds": event.seconds,
    }
