"""A pass's records as plain rows, which both JSON and `marshal` can hold."""

from __future__ import annotations

from clickgit.model import inputs
from clickgit.model.inputs import VALUE, CommandOutput, File, Listing, State
from clickgit.model.passes import Details, Observation, Surroundings, Ties
from clickgit.model.places import Place, Site
from clickgit_observers import aspects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from clickgit.model.inputs import Input

    Row = list[Any]

_KINDS: dict[str, Any] = {
    "file": File,
    "listing": Listing,
    "program": inputs.Program,
    "git": inputs.GitState,
    "declared": inputs.Declared,
    "command": CommandOutput,
    "port": inputs.Port,
    "stdin": inputs.Stdin,
    "date": inputs.Date,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def _state_row(state: State) -> Row:
    return [*state[:5], [(name, _state_row(member)) for name, member in state.members]]


def _state(row: Row) -> State:
    entries = tuple(map(tuple, row[4])) if row[4] else ()
    members = tuple((name, _state(member)) for name, member in row[5]) if row[5] else ()
    return State._make((*row[:4], entries, members))


def state_rows(states: Mapping[Input, State]) -> list[Row]:
    """Each is the kind of input, its state, and its fields."""
    return [
        [
            _NAMES[type(item)],
            _state_row(state),
            *(tuple(f) if isinstance(f, tuple) else f for f in item),
        ]
        for item, state in states.items()
    ]


def read_states(rows: list[Row]) -> dict[Input, State]:
    states = {}
    for name, state, *fields in rows:
        if name == "code":  # an earlier release's module, whose state is that of the whole file
            name, fields[1] = "file", aspects.READ
        kind = _KINDS[name]
        if kind in (File, Listing):
            fields[0] = Place._make(fields[0])
        if kind in (Listing, CommandOutput):
            fields[-1] = tuple(fields[-1])
        states[kind._make(fields)] = _state(state)
    return states


def details_row(details: Details) -> dict[str, object]:
    return details._asdict() | {
        "site": details.site._asdict(),
        "variables": {name: [it.content, it.portable] for name, it in details.variables.items()},
        "observation": details.observation._asdict(),
        "ties": details.ties and details.ties._asdict(),
        "read_before": [*map(tuple, details.read_before)],
        "surroundings": details.surroundings._asdict(),
    }


def read_details(row: Mapping[str, Any]) -> Details:
    variables = row["variables"].items()
    records = {
        "site": Site(**row["site"]),
        "variables": {name: State._make((VALUE, 0, *it, (), ())) for name, it in variables},
        "observation": Observation(**row["observation"]),
        "ties": row["ties"] and Ties(**row["ties"]),
        "read_before": [*map(Place._make, row["read_before"])],
        "surroundings": Surroundings(**row["surroundings"]),
    }
    return Details(**{**row, **records})
