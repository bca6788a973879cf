"""One baseline for the whole suite, made of its shards' passes.

With it a hit, a hook and a receipt need know nothing of shards. Once an input changes, the
shards are judged again one by one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from clickgit.model.inputs import FOLDER, Input, Listing, State
from clickgit.model.passes import Pass
from clickgit.model.places import Place
from clickgit.verify.observed import joined
from clickgit.verify.recording import Recording
from clickgit.verify.shards.splitter import Splitter
from clickgit_observers.listing import Entry

if TYPE_CHECKING:
    from clickgit.model.passes import Sharing


def _union(baselines: list[Pass]) -> dict[Input, State]:
    states: dict[Input, State] = {}
    listings: dict[Place, tuple[set[str], set[Entry]]] = {}
    parts = {part: it for it in baselines for part in it.input_parts}
    for part, baseline in parts.items():
        for item, state in baseline.parts.states(part).items():
            if isinstance(item, Listing) and state.kind == FOLDER:
                patterns, entries = listings.setdefault(item.place, (set(), set()))
                patterns.update(item.patterns or [""])
                entries.update(state.entries)
            else:
                states[item] = state
    for place, (patterns, entries) in listings.items():
        item = Listing(place, () if "" in patterns else tuple(sorted(patterns)))
        states[item] = State(FOLDER, entries=tuple(sorted(entries)))
    return states


def compose(
    recording: Recording,
    run_id: str,
    passes: list[Pass],
    splitter: Splitter,
    sharing: Sharing,
) -> list[str]:
    """Store it, or raise NotKept. Returns what keeps it from being reused as a whole."""
    # A written map's session is no run, and has no variables.
    runs = {id(it.details): it.details.observation for it in passes if it.details.variables}
    details = recording.first_details()._replace(
        observation=joined([*runs.values()]), shards=sharing
    )
    states = _union(passes) | recording.declared_states()
    return recording.keep_states(details, states, run_id, splitter.wall_seconds(passes), [])
