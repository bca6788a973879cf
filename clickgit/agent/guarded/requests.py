"""The JSON requests, and what their commands may not be."""

from __future__ import annotations

import json
import os
import re
import sys
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from clickgit.base.errors import Refusal
from clickgit.runners.vocabulary import our_words, unwrapped
from clickgit_policy.models import Argv, Pattern, Strict, Text, whole_number
from clickgit_policy.parsing import Invalid, Model, from_json, parse

LARGEST_REQUEST = 64 << 10
_MOST_FAULTS_NAMED = 8
_SHELLS = "sh bash dash zsh ksh ash csh tcsh fish cmd powershell pwsh"
_PROCESS_CONTROL = "kill pkill killall killall5 taskkill skill xkill"
_LAUNCHERS = "sudo doas nohup setsid nice time xargs busybox stdbuf command exec"


def _source_id(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", name):
        raise ValueError("an id is a letter and then up to 31 letters, digits, _ or -")
    return name


def _has_program(argv: list[str]) -> list[str]:
    if re.fullmatch(r"(?s)\w+=.*|", argv[0]):
        raise ValueError(
            'start with the program; to set a variable, use ["env", "NAME=value", ...]'
        )
    return argv


SourceId = Annotated[str, AfterValidator(_source_id)]
Command = Annotated[Argv, Field(max_length=128), AfterValidator(_has_program)]


class Request(Strict):
    version: Annotated[Literal[1], BeforeValidator(whole_number)]


class Inspect(Request):
    commands: Annotated[list[Command], Field(min_length=1, max_length=8)]
    fresh: bool = False


class Mutate(Request):
    argv: Command


class Service(Request):
    action: Literal["start", "stop"]
    argv: Command | None = None

    @model_validator(mode="after")
    def _fits_its_action(self) -> Self:
        if (self.action == "start") != bool(self.argv):
            raise ValueError("start takes a command, and stop takes none")
        return self


class Evidence(Request):
    evidence_id: SourceId


class LinkedCheck(Strict):
    evidence_id: SourceId
    argv: Command
    breadth: Annotated[Literal["targeted", "broad", "deep"], Field(alias="class")]
    reuse: Literal["conditional", "rerun", "always-run"] = "conditional"
    inputs: Annotated[list[Pattern], Field(max_length=32, default_factory=list)]
    outputs_required: bool = False


class Context(Strict):
    enabled: bool = False
    max_files: int = 2
    max_lines: int = 120


class Reporting(Request):
    format: Literal["raw", "actionable"] = "raw"
    max_bytes: Annotated[int, Field(ge=4 << 10, le=128 << 10)] = 64 << 10
    context: Context = Context()


class FailureCollection(Request):
    mode: Literal["off", "bounded"] = "off"
    independent_sources: list[SourceId] = Field(default_factory=list)
    max_extra_sources: Annotated[int, Field(ge=1, le=3)] = 3
    max_extra_failures: Annotated[int, Field(ge=1, le=3)] = 3
    start_window_ms: Annotated[int, Field(ge=1, le=30_000)] = 30_000


def _known_version(version: object) -> object:
    if version == 1:
        raise ValueError('use version 2, with "checks": [{"evidence_id", "argv", "class"}]')
    return whole_number(version)


class Verify(Strict):
    version: Annotated[Literal[2, 3], BeforeValidator(_known_version)]
    checks: Annotated[list[LinkedCheck], Field(min_length=1, max_length=64)]
    workdir: Text | None = None
    reporting: Reporting | None = None
    failure_collection: FailureCollection = FailureCollection(version=1)

    @model_validator(mode="after")
    def _fits_its_version(self) -> Self:
        later = {"reuse", "inputs", "outputs_required"}
        if self.version == 2 and any(later & check.model_fields_set for check in self.checks):
            raise ValueError("reuse, inputs and outputs_required need version 3")
        if self.workdir is not None and not os.path.isabs(self.workdir):
            raise ValueError("give workdir as an absolute path")
        return self


def parse_request(model: type[Model], text: str, noun: str = "request") -> Model:
    if len(data := os.fsencode(text)) > LARGEST_REQUEST:
        raise Refusal(
            f"The {noun} is over the limit of {LARGEST_REQUEST >> 10} KiB.", "Shorten it."
        )
    try:
        return parse(model, data, from_json, _MOST_FAULTS_NAMED)
    except Invalid as error:
        raise Refusal(f"The {noun} is not valid. {error}.") from None


def from_words(model: type[Model], given: list[str], **plain: object) -> Model:
    """From its JSON, or from the same thing given as plain words."""
    is_json = len(given) == 1 and given[0].lstrip().startswith("{") and "--" not in sys.argv
    return parse_request(model, given[0] if is_json else json.dumps({"version": 1} | plain))


def program_of(argv: list[str]) -> str:
    return os.path.basename("".join(unwrapped(argv)[:1])).lower().removesuffix(".exe")


def require_plain(argv: list[str]) -> None:
    """Refuse a command that hides others, or reaches processes that are not its own."""
    program = program_of(argv)
    if program in (*_SHELLS.split(), *_LAUNCHERS.split()) or " " in program:
        hint = "Give the program itself and its arguments; a script runs as ./script.sh."
        raise Refusal(f"No shell or launcher may stand here, and {program} is one.", hint)
    if program in _PROCESS_CONTROL.split():
        raise Refusal(f"{program} may not run here.", "`git click service stop` ends a service.")
    if program and our_words(unwrapped(argv)) is not None:
        raise Refusal("One command of git click may not run another.", "Run it by itself.")
