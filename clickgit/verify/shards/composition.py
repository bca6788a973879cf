"""One baseline for the whole suite, made of its shards' passes.

With it a hit, a hook and a receipt need know nothing of shards. It binds every file whole, as it is
now; once one changes, the shards are judged again one by one.
"""

from __future__ import annotations

from clickgit.verify.observed import describe_observation
from clickgit_observers import inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from clickgit.model.passes import Pass
    from clickgit.runners.whole import Execution
    from clickgit.verify.recording import Recording
    from clickgit.verify.shards.judging import Moment
    from clickgit.verify.shards.splitter import Splitter
    from clickgit_observers.inputs import Input


def _union(baselines: list[Pass], present: set[str], moment: Moment) -> dict[Input, str]:
    """`present` are those that were found to apply at this moment."""
    states: dict[Input, str] = {}
    listings: dict[str, tuple[set[str], set[str]]] = {}
    parts = {(part, it.id in present): it for it in baselines for part in it.input_parts}
    for (part, applies), baseline in parts.items():
        for item, state in baseline.inputs(part).items():
            kind, path, detail = item
            if kind == inputs.CODE:
                states[inputs.READ, path, ""] = moment.content(path) if applies else state
            elif kind == inputs.NAMES and state.startswith("folder"):
                patterns, entries = listings.setdefault(path, (set(), set()))
                patterns.update(detail.split("/"))
                entries.update(state.split("/")[1:])
            else:
                states[item] = state
    for path, (patterns, entries) in listings.items():
        detail = "" if "" in patterns else "/".join(sorted(patterns))
        states[inputs.NAMES, path, detail] = "/".join(["folder", *sorted(entries)])
    return states


def compose(
    recording: Recording,
    execution: Execution,
    run_id: str,
    passes: list[Pass],
    present: set[str],
    splitter: Splitter,
    provenance: dict[str, Any],
) -> list[str]:
    """Store it, or raise NotKept. Returns what keeps it from being reused as a whole."""
    facts = recording.first_facts(execution)
    seen: list[Any] = list({id(it.facts): it.facts for it in passes if "gaps" in it.facts}.values())
    describe_observation(facts, seen)
    facts["observer"] = min(each["observer"] for each in seen) if seen else ""
    facts["shards"] = provenance
    states = _union(passes, present, splitter.moment)
    seconds = splitter.wall_seconds(passes)
    return recording.keep_states(facts, states | recording.declared_states(), run_id, seconds, [])
