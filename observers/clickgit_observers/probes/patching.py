"""Replacing functions in the check's own Python.

Each patch wraps one function whose use of its result is known; a version that lacks the function
goes unpatched, and costs reruns, never soundness. A wrapper passes on whatever arguments it gets,
and looks into a tool's objects only inside `attempt`.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Function = Callable[..., Any]

# By the name of a module: what patches it, once it is loaded.
PATCHES: "dict[str, Callable[[Any], None]]" = {}
_frame = sys._getframe
_replaced: "list[tuple[object, str, object]]" = []


def replace(owner: object, name: str, value: object) -> None:
    original = vars(owner).get(name)  # None if it is inherited
    setattr(owner, name, value)
    _replaced.append((owner, name, original))


def restore_all() -> None:
    for owner, name, original in reversed(_replaced):
        if original is None:
            delattr(owner, name)
        else:
            setattr(owner, name, original)


def attempt(explain: "Callable[[], Any]") -> "Any":
    """A tool's internals differ between versions, and a surprise must not fail the check."""
    try:
        return explain()
    except Exception:
        return None


def wrap(owner: "Any", name: str) -> "Callable[[Function], None]":
    """Replace `owner.name` by a function that gets the original as its first argument."""

    def decorate(wrapper: "Function") -> None:
        original = getattr(owner, name, None)
        if original is None:
            return

        def patched(*args: "Any", **keywords: "Any") -> "Any":
            __tracebackhide__ = True
            return wrapper(original, *args, **keywords)

        for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
            setattr(patched, attribute, getattr(original, attribute))
        patched.__wrapped__ = original  # type: ignore[attr-defined]
        replace(owner, name, patched)

    return decorate


def calling_frame() -> "Any":
    """The frame that called the patched function."""
    return _frame(2).f_back
