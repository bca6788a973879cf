"""`mcp`: the read-only questions, and UI facts, for agents that prefer tools to commands."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter, Signature
from threading import Lock
from typing import Annotated, Any, TypeVar

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from clickgit import __version__
from clickgit.agent.guarded.approved_work import approved_work
from clickgit.agent.reports import status_report, why_report
from clickgit.base.errors import Refusal, describe
from clickgit.git.repository import Repository, discover
from clickgit.receipts.coverage import Judge, coverage_report
from clickgit.ui_facts import models, service
from clickgit.ui_facts.store import Store
from clickgit.verify.context import files_only

server = MCPServer("git-click", version=__version__, log_level="WARNING")
Asked = TypeVar("Asked", bound=models.Model)
_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# The store's locks keep processes apart, not threads.
_one_at_a_time = Lock()


@contextmanager
def _repository(folder: str) -> Iterator[Repository]:
    try:
        with _one_at_a_time:
            yield discover(os.path.realpath(folder))
    except (Refusal, OSError) as error:
        raise ToolError(describe(error)) from None


@server.tool(annotations=_READ_ONLY)
def status(folder: str = ".") -> dict[str, object]:
    """Which checks are current, stale or failed, and the agent's task. Compares files only."""
    with _repository(folder) as repository:
        return dict(status_report(files_only(repository), []))


@server.tool(annotations=_READ_ONLY)
def why(check: str = "", folder: str = ".") -> dict[str, object]:
    """Each input that made a check stale. `check` is a name or a command; empty means all."""
    with _repository(folder) as repository:
        return dict(why_report(files_only(repository), [check] if check else []))


@server.tool(annotations=_READ_ONLY)
def check(revision: str = "HEAD", base: str = "", folder: str = ".") -> dict[str, object]:
    """Whether the required checks passed on the content of a commit or range. Runs nothing."""
    with _repository(folder) as repository:
        judge = Judge(repository, base or None, read_only=True, approved_work=approved_work)
        results = [(it, judge.findings(it)) for it in judge.commits([revision])]
        return dict(coverage_report(judge, results))


def _fact_tool(name: str, model: type[Asked], answer: Callable[[Store, Asked], object]) -> None:
    """Its arguments are the model's fields."""

    def tool(**fields: Any) -> Any:
        with _repository(".") as repository:
            return json.dumps(answer(Store(repository), service.validated(model, fields)))

    parameters = [
        Parameter(
            key,
            Parameter.KEYWORD_ONLY,
            annotation=Annotated[field.annotation, Field(description=field.description)],
            default=Parameter.empty if field.is_required() else field.default,
        )
        for key, field in model.model_fields.items()
    ]
    tool.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    hints = _READ_ONLY if model in (models.Query, models.Bootstrap) else None
    server.add_tool(
        tool, name, description=model.__doc__, annotations=hints, structured_output=False
    )


_fact_tool("add_ui_fact", models.NewFact, lambda store, fact: service.add(store, fact)[0])
_fact_tool("record_observation", models.NewObservation, service.observe)
_fact_tool("query_facts", models.Query, service.query)
_fact_tool("bootstrap_context", models.Bootstrap, service.bootstrap)
