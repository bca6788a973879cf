"""What a run used around its work tree, said so that it can be judged in another.

A tool that searches upward for a name gets one input for all the parents, however many there are.
Anything else beside the tree may have been found by a relative path, and ties the pass to it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from clickgit.inputs.work_tree import WorkTree
from clickgit.model.inputs import ABSENT, LINK, File, Input, Listing, Placed, State
from clickgit.model.passes import Ties
from clickgit.model.places import ABOVE, ABSOLUTE, HOME, TREE, Place
from clickgit.runners.vocabulary import runner_name
from clickgit_observers import aspects
from clickgit_observers.files import SIZE, is_under, read_small, signature
from clickgit_observers.trace.caches import cache_of
from clickgit_observers.trace.record import Trace

_SYSTEM = ("/", "/usr", "/usr/local", "/var")
_LARGEST_SETTINGS = 1 << 18
_NOT_SETTINGS = ("PWD", "OLDPWD", "_")


class Anchoring:
    def __init__(self, now: WorkTree, states: dict[Input, State], trace: Trace) -> None:
        self._now, self._site, self._parents = now, now.site, now.site.parents()
        self._temporary = {"/tmp", os.path.realpath(now.setting.env.get("TMPDIR") or "/tmp")}
        self._named = {self._beside(path)[:2] for path in self._named_paths(states)}
        self._heights = [
            at for at, it in enumerate([self._site.root, *self._parents], 1) if it in trace.climbed
        ]
        self.states = self._anchored(states)
        sockets = (len(it) for it in trace.socket_paths if is_under(it, self._site.root))
        self.ties = Ties(
            min((it for it in self._heights if it <= len(self._parents)), default=0),
            max(sockets, default=len(self._site.root)) - len(self._site.root),
            runner_name(now.setting.check.argv) in ("pytest", "unittest") or _ran_pytest(states),
            self._fixed_by(states, trace),
        )

    def _fixed_by(self, states: dict[Input, State], trace: Trace) -> str:
        if self._site.common_dir in trace.climbed:
            return "it went up from Git's folder, which leads to that tree"
        if self._came_through_a_link(states):
            return "it reached that tree through a link"
        # Elsewhere the tool would do the work, and read files that this run never saw.
        entries = (it.place for it in _files(states) if it.aspect == aspects.CACHED)
        if any((cache := cache_of(f"/{it.path}")) and cache.warm for it in entries):
            return "a tool took some of its results from a cache for that tree"
        return ""

    def _came_through_a_link(self, states: dict[Input, State]) -> bool:
        """Whether it reached the tree under another name, which would still lead here."""
        env, site = self._now.setting.env, self._site
        for item in _files(states):
            if item.place.anchor not in (HOME, ABSOLUTE) or states[item].kind != LINK:
                continue
            link = site.path(item.place)
            if not is_under(site.root, target := os.path.realpath(link)):
                continue
            # A shell or a tool follows these two for its own ends, so look for the name itself.
            if not any(is_under(env.get(name, "") + os.sep, link) for name in ("PWD", "HOME")):
                return True
            alias = os.fsencode(link + site.root[len(target) :])
            read = (site.path(it.place) for it in _files(states) if it.aspect == aspects.READ)
            texts = (read_small(it) for it in read if signature(it)[SIZE] < _LARGEST_SETTINGS)
            if alias in os.fsencode(self._told()) or any(alias in text for text in texts):
                return True
        return False

    def _told(self) -> str:
        env, argv = self._now.setting.env, self._now.setting.check.argv
        return " ".join([*argv, *(text for name, text in env.items() if name not in _NOT_SETTINGS)])

    def _named_paths(self, states: dict[Input, State]) -> Iterator[str]:
        """Those that the run was told of, so that it did not have to find them from the tree."""
        texts = [self._told(), *(state.content for state in states.values() if state.kind == LINK)]
        for word in re.split(r"[:=\s]", " ".join([*texts, self._site.common_dir])):
            yield from (word, os.path.realpath(word)) if word.startswith("/") else ()

    def _beside(self, path: str) -> tuple[int, str, str]:
        """How far up its branch leaves the way to the tree, that branch's name, and its path."""
        for height, folder in enumerate(self._parents, 1):
            if is_under(path, folder):
                rest = path[len(folder) :].lstrip("/")
                return height, rest.partition("/")[0], rest
        return 0, "", ""

    def _is_absolute(self, height: int, branch: str, state: State) -> bool:
        folder = self._parents[height - 1]
        return (
            folder in _SYSTEM
            or (height, branch) in self._named
            or (folder == self._site.home and branch.startswith("."))
            or (folder in self._temporary and state == ABSENT)
        )

    def _anchored(self, states: dict[Input, State]) -> dict[Input, State]:
        kept = dict(states)
        outside: dict[File, tuple[int, str, str]] = {}
        for item, state in states.items():
            if not (isinstance(item, Placed) and item.place.anchor in (HOME, ABSOLUTE)):
                continue
            path = self._site.path(item.place)
            if path in self._parents:
                self._heights += [self._parents.index(path) + 1] * isinstance(item, Listing)
            elif isinstance(item, File):
                outside[item] = self._beside(path)
            elif not self._is_absolute(*(where := self._beside(path))[:2], state):
                self._heights.append(where[0])
        sought = self._sought(states, outside)
        for item, (height, branch, rest) in outside.items():
            held = ABSENT if item.aspect == aspects.WRITABLE else states[item]
            is_absolute = self._is_absolute(height, branch, held)
            if rest in sought and item.aspect in (*_LOOKS, aspects.TYPE):
                if not is_absolute:
                    del kept[item]
                    # What it found, it may as well have gone straight to.
                    self._heights += [height] if held != ABSENT else []
                sought[rest] = min(sought[rest], item.aspect, key=_strength)
            elif not is_absolute:
                self._heights.append(height)
        for rest, aspect in sought.items():
            item = File(Place(ABOVE, rest), aspect)
            kept[item] = self._now.state(item) or ABSENT
        return kept

    def _sought(
        self, states: dict[Input, State], outside: dict[File, tuple[int, str, str]]
    ) -> dict[str, str]:
        """What was looked for in the nearest parent, and in the tree or a further parent too."""
        elsewhere = {rest for height, _, rest in outside.values() if height > 1}
        elsewhere.update(it.place.path for it in _files(states) if it.place.anchor == TREE)
        return {
            rest: aspects.TYPE
            for item, (height, branch, rest) in outside.items()
            if height == 1
            if rest in elsewhere
            or (states[item] == ABSENT and not self._is_absolute(height, branch, ABSENT))
        }


_LOOKS = (aspects.READ, *aspects.STATTED, aspects.MODE)


def _strength(aspect: str) -> int:
    return (*_LOOKS, aspects.TYPE).index(aspect)


def _files(items: Iterable[Input]) -> Iterator[File]:
    return (item for item in items if isinstance(item, File))


def _ran_pytest(states: dict[Input, State]) -> bool:
    """Under a launcher such as a shell line, with no tool beside it that minds dot folders."""
    paths = [item.place.path for item in _files(states) if item.aspect == aspects.READ]
    has_pytest = any(path.endswith(("/_pytest/main.py", "/unittest/main.py")) for path in paths)
    return has_pytest and not any(path.endswith(("/node", "/go", "/ruff")) for path in paths)
