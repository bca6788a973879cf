"""UI facts in Git: lines that are only ever added."""

from __future__ import annotations

from clickgit.git.objects import Unreadable
from clickgit.git.refs import FACTS
from clickgit.git.repository import Repository
from clickgit.store.line_set import LineSet, Rule


class FactRule(Rule):
    ref = FACTS

    def on_unreadable(self, _key: str, error: Unreadable) -> None:
        raise error  # no run can earn a fact again, so none is written over


def fact_lines(repository: Repository) -> LineSet:
    return LineSet(repository, FactRule())
