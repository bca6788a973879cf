"""Other checkouts of a project, and whether an environment leads into one."""

from __future__ import annotations

import os
import re
from glob import escape, glob

from clickgit.base.environment import programs
from clickgit.git.repository import checkout_of
from clickgit_observers.files import read_small
from clickgit_policy.compiled import CONFIG

_ABSOLUTE_PATH = re.compile(r"""(?m)(?:^|['"])((?:/|[A-Za-z]:\\)[^'"\r\n]+)""")


def paths_named_in(path: str) -> list[str]:
    """Where an editable install's file leads."""
    return _ABSOLUTE_PATH.findall(os.fsdecode(read_small(path)))


def linked_checkout(root: str, folder: str, argv: list[str], env: dict[str, str]) -> str:
    """Another checkout that a command's imports may reach, judged from its set-up alone.

    This is for runs that were not observed. It knows search paths, Python's editable installs and
    Node's workspace links.
    """
    leads = [p for name in ("PYTHONPATH", "NODE_PATH") for p in env.get(name, "").split(os.pathsep)]
    for program in (
        p for name in (argv[0], "python", "python3") for p in programs(name, env, folder)
    ):
        prefix = escape(os.path.dirname(os.path.dirname(program)))
        for site in ("lib/python*/site-packages", "Lib/site-packages"):
            for name in ("*.pth", "*.egg-link", "_*editable*.py"):
                for path in glob(f"{prefix}/{site}/{name}"):
                    leads += paths_named_in(path)
    for place in map(escape, (root, os.path.dirname(root))):
        packages = glob(f"{place}/node_modules/*") + glob(f"{place}/node_modules/@*/*")
        leads += (
            p for p in packages if os.path.islink(p) and "node_modules" not in os.path.realpath(p)
        )
    checkouts = {checkout_of(os.path.realpath(os.path.join(folder, p))) for p in leads if p}
    return next((c for c in sorted(checkouts - {"", root}) if _is_same_project(root, c)), "")


def _is_same_project(root: str, other: str) -> bool:
    if not os.path.exists(os.path.join(other, CONFIG)) or other.startswith(root + os.sep):
        return False
    first, second = ({n for n in os.listdir(each) if n[0] != "."} for each in (root, other))
    return 2 * len(first & second) > len(first)
