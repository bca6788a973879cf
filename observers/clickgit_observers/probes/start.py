"""Starts the probe: all of it, or none. Importing its modules changes nothing."""

import os
import sys

from . import date_watch, import_watch, library_patches, pytest_patches
from .calls import tell
from .patching import PATCHES, restore_all
from .protocol import EXCHANGE_VARIABLE

_words = sys.orig_argv[len(sys.orig_argv) - len(sys.argv) :]  # the script or module first
_runner = os.path.basename("".join(_words[:1])).removeprefix("-m")
if EXCHANGE_VARIABLE in os.environ and _runner in ("pytest", "py.test"):
    from .pytest_shards import install as install_shards
elif EXCHANGE_VARIABLE in os.environ and _runner == "unittest":
    from .unittest_shards import install as install_shards
else:

    def install_shards() -> None:
        """This run has none."""


def start() -> None:
    try:
        listed = import_watch.listed_so_far()
        import_watch.install()
        library_patches.install()
        pytest_patches.install()
        for name, patch in PATCHES.items():
            if name in sys.modules:
                patch(sys.modules[name])
        install_shards()
    except BaseException:
        restore_all()
        raise
    # What cannot be taken back comes last.
    date_watch.install()
    for folder in listed:
        tell("listed", import_watch.MODULES, folder)
    tell("watching")
