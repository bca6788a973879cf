"""clickproof's files: exports, bootstrap packs and SQLite databases."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from clickgit.base.errors import Refusal
from clickgit.ui_facts.models import FactObservation, UIFact
from clickgit.ui_facts.service import validated

LARGEST_FILE = 256 << 20
_HINT = "Give an export, a bootstrap pack or a database of clickproof's. Nothing was imported."

Fields = dict[str, object]  # not validated yet
Raw = tuple[Fields, list[Fields]]


def _from_database(path: Path) -> list[Raw]:
    with closing(sqlite3.connect(path.resolve().as_uri() + "?mode=ro", uri=True)) as database:
        database.row_factory = sqlite3.Row
        observations: dict[str, list[Fields]] = {}
        for row in database.execute("select * from fact_observations"):
            observations.setdefault(row["fact_id"], []).append(dict(row))
        facts = map(dict, database.execute("select * from ui_facts"))
        return [(fact, observations.get(fact["id"], [])) for fact in facts]


def _from_json(data: bytes) -> list[Raw]:
    items = json.loads(data)["facts"]
    return [(dict(it.get("fact", it)), [*map(dict, it.get("observations", ()))]) for it in items]


def _raw_entries(name: str) -> list[Raw]:
    try:
        with open(0 if name == "-" else name, "rb") as file:
            if file.peek(16).startswith(b"SQLite format 3\0") and name != "-":
                return _from_database(Path(name))
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise Refusal(
                f"{name} is over the limit of {LARGEST_FILE >> 20} MiB.", "Export one app."
            )
        return _from_json(data)
    except OSError as error:
        raise Refusal(f"Cannot read {name}: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise Refusal(f"Cannot read {name}: {error}.", _HINT) from None
    except json.JSONDecodeError as error:
        raise Refusal(f"{name} is not JSON (line {error.lineno}: {error.msg}).", _HINT) from None
    except UnicodeDecodeError:
        raise Refusal(f"{name} is not UTF-8 text.", _HINT) from None
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise Refusal(f"{name} holds no list of facts.", _HINT) from None


def read_entries(name: str) -> Iterator[tuple[UIFact, list[FactObservation]]]:
    for number, (fact, observations) in enumerate(_raw_entries(name), start=1):
        place = f"Nothing was imported. In fact {number} of {name}, "
        own = ({"observed_at": None, **it, "fact_id": ""} for it in observations)
        yield (
            validated(UIFact, {"recorded_at": 0.0} | fact, place),
            [validated(FactObservation, each, place) for each in own],
        )
