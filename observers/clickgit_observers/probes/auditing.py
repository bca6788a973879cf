"""One audit hook for the whole probe. Every `id()` in the check calls each hook that there is."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# By event: what takes its arguments, and the frame that raised it.
LISTENERS: "dict[str, Callable[[tuple[Any, ...], Any], None]]" = {}
_frame = sys._getframe


def _hear(event: str, arguments: "tuple[Any, ...]") -> None:
    if event in LISTENERS:
        LISTENERS[event](arguments, _frame().f_back)


def install() -> None:
    sys.addaudithook(_hear)
