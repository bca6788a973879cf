"""Starts the probe: all of it, or none. Importing its modules changes nothing."""

import os
import sys

from . import date_watch, import_watch, library_patches, pytest_patches
from .calls import tell
from .patching import PATCHES, attempt, restore_all, wrap
from .protocol import DEAL_VARIABLE, EXCHANGE_VARIABLE, MODULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

if _is_dealing := DEAL_VARIABLE in os.environ:
    from . import dealing


def _select_in_first_session(config: "Any", folder: str, load: "Callable[[str], Any]") -> None:
    folders = [folder]

    @wrap(config, "get_config")
    def get_config(original: "Any", *args: "Any", **keywords: "Any") -> "Any":
        made = original(*args, **keywords)
        if folders:
            attempt(lambda: load("selection.pytest_hooks").install(made, folders.pop()))
        return made


def _offer_selection(load: "Callable[[str], Any]") -> None:
    """It is loaded only into pytest, and late, so that it imports nothing ahead of the check."""
    earlier = PATCHES["_pytest.config"]

    def patch(module: "Any") -> None:
        earlier(module)
        folder, version = (
            os.environ.pop(EXCHANGE_VARIABLE, ""),
            sys.modules["_pytest"].version_tuple,
        )
        if folder and sys.version_info >= (3, 12) and version >= (8,):
            _select_in_first_session(module, folder, load)

    PATCHES["_pytest.config"] = patch


def start(load: "Callable[[str], Any]") -> None:
    """`load` imports one more of the probe's modules."""
    try:
        listed = import_watch.listed_so_far()
        import_watch.install()
        library_patches.install()
        pytest_patches.install()
        if EXCHANGE_VARIABLE in os.environ:
            _offer_selection(load)
        if _is_dealing:
            dealing.install()
        for name, patch in PATCHES.items():
            if name in sys.modules:
                patch(sys.modules[name])
    except BaseException:
        restore_all()
        raise
    # What cannot be taken back comes last.
    date_watch.install()
    for folder in listed:
        tell("listed", MODULES, folder)
    tell("watching")
