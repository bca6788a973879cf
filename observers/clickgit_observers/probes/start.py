"""Starts the probe: all of it, or none. Importing its modules changes nothing."""

import os
import sys

from . import date_watch, import_watch, library_patches, pytest_patches
from .calls import tell
from .patching import PATCHES, restore_all
from .protocol import DEAL_VARIABLE

if _is_dealing := DEAL_VARIABLE in os.environ:
    from . import dealing


def start() -> None:
    try:
        listed = import_watch.listed_so_far()
        import_watch.install()
        library_patches.install()
        pytest_patches.install()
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
        tell("listed", import_watch.MODULES, folder)
    tell("watching")
