"""From text to a validated model, or to a message that says what is wrong and how to mend it."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ValidationError

from clickgit_policy import models

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

Model = TypeVar("Model", bound=BaseModel)


class Invalid(Exception):
    """The place in the text, and the fix."""


def from_toml(text: bytes) -> object:
    return tomllib.loads(text.decode("utf-8-sig"))


def from_json(text: bytes) -> object:
    return json.loads(text, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, value in pairs:
        if name in found:
            raise Invalid(f"the key {name!r} appears twice in one object; remove one")
        found[name] = value
    return found


def parse(model: type[Model], text: bytes, read: Callable[[bytes], object], most: int = 1) -> Model:
    """Raises Invalid, which names up to `most` faults."""
    try:
        return model.model_validate(read(text))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Invalid(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        fix = "JSON needs plain double quotes, and allows no comments or trailing commas"
        raise Invalid(f"{place}: {error.msg}; {fix}") from None
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"{error}; correct the TOML there") from None
    except ValidationError as error:
        raise Invalid(describe_faults(error, most)) from None
    except (RecursionError, ValueError):
        raise Invalid("it is nested too deeply or has too long a number; simplify it") from None


def describe_faults(error: ValidationError, most: int) -> str:
    # A misspelt key also makes the right one missing, and is the more useful of the two.
    faults = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    return ". ".join(map(_describe, faults[:most]))


def _describe(error: ErrorDetails) -> str:
    steps = [f"[{s}]" if isinstance(s, int) else f".{s}" for s in error["loc"] if s != "[key]"]
    place = "".join(steps).removeprefix(".")
    message = error["msg"].removeprefix("Value error, ").replace("Input should be", "this must be")
    if error["type"] == "extra_forbidden":
        known = {name for model in _subclasses(models.Strict) for name in model.model_fields}
        close = get_close_matches(str(error["loc"][-1]), known - {error["loc"][-1]}, 1)
        message = "this key is not known here; " + (
            f"did you mean {close[0]}?" if close else "remove it"
        )
    elif error["type"] == "missing":
        message = "this key is required; add it"
    elif error["type"] == "model_type":
        message = "this must be a table of keys and values"
    elif error["type"] == "too_short":
        message = "this list is empty; add to it, or remove what holds it"
    return f"{place}: {message}" if place else message


def _subclasses(model: type[BaseModel]) -> list[type[BaseModel]]:
    return [model, *(deep for child in model.__subclasses__() for deep in _subclasses(child))]
