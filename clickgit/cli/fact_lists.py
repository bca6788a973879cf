"""`facts query` and `facts log`. `entry` calls the first without typer, which takes longer."""

from __future__ import annotations

import os
import time

from clickgit.base.console import say, write_all
from clickgit.cli.display import show_table
from clickgit.git.repository import discover
from clickgit.ui_facts import formats, scoring
from clickgit.ui_facts.store import Store


def store_here() -> Store:
    return Store(discover(os.getcwd()))


def show_best(app_name: str, version: str | None, min_score: float, form: str) -> None:
    facts = scoring.about(store_here().known(), app_name, version)
    _show(scoring.ranked(facts, time.time(), min_score), form)


def show_newest(app_name: str | None, form: str) -> None:
    facts, now = scoring.about(store_here().known(), app_name), time.time()
    _show([(it[0], scoring.score_of(it, now)) for it in facts], form)


def _show(pairs: list[scoring.Scored], form: str) -> None:
    if form in ("json", "markdown"):
        text = formats.as_json(pairs) if form == "json" else formats.as_markdown(pairs)
        write_all(1, text.encode() + b"\n")
    elif pairs:
        rows = [[*formats.cells(fact, score), fact["id"]] for fact, score in pairs]
        show_table(rows, (*formats.COLUMNS, "Id"))
    else:
        say("There is no such fact.")
