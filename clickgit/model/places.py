"""Where a file is, said in a way that holds in any work tree."""

from __future__ import annotations

import os

from clickgit.base.records import NamedTuple

TREE, GIT, HOME, ABSOLUTE = "tree", "git", "home", "absolute"
ABOVE = "above"  # in every folder above the tree, where tools search for settings and packages
# What the work trees of a clone share of its Git folder.
_SHARED = ("config", "hooks", "info", "lfs", "objects", "packed-refs", "refs", "shallow")
_AFTER_A_NAME = "/\\\0\t\r\n:;,'\"`)]}"
_BEFORE_A_PATH = "\0\t\r\n :;,='\"`([{!"


class Place(NamedTuple):
    anchor: str
    path: str  # from the anchor, with / between names; "." is the anchor itself

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> Place:
        top = "/" if self.anchor == ABSOLUTE else "."
        return Place(self.anchor, self.path.rpartition("/")[0] or top)

    def child(self, name: str) -> Place:
        start = "" if self.path == "." else self.path.rstrip("/") + "/"
        return Place(self.anchor, start + name)


ROOT, DOT_GIT = Place(TREE, "."), Place(TREE, ".git")


class Site(NamedTuple):
    """Where the anchors are, for one work tree."""

    root: str
    home: str  # empty if there is none
    git_dir: str
    common_dir: str

    def path(self, place: Place) -> str:
        anchor, path = place
        if anchor == ABSOLUTE:
            return path
        if anchor == GIT:
            start = self.common_dir if path.partition("/")[0] in _SHARED else self.git_dir
        else:
            start = self.root if anchor == TREE else self.home
        return start if path == "." else start.rstrip(os.sep) + os.sep + path.replace("/", os.sep)

    def paths(self, place: Place) -> list[str]:
        """A place above the tree has one in each parent, the nearest first."""
        if place.anchor != ABOVE:
            return [self.path(place)]
        return [os.path.join(folder, place.path) for folder in self.parents()]

    def place(self, path: str) -> Place:
        anchors = (GIT, self.git_dir), (GIT, self.common_dir), (TREE, self.root), (HOME, self.home)
        for anchor, start in anchors:
            if path == start and anchor != GIT:
                return Place(anchor, ".")
            if start and path.startswith(start + os.sep):
                place = Place(anchor, path[len(start) + 1 :].replace(os.sep, "/"))
                if anchor != GIT or self.path(place) == path:
                    return place
        return Place(ABSOLUTE, path)

    def parents(self) -> list[str]:
        found, folder = [], self.root
        while folder != (folder := os.path.dirname(folder)):
            found.append(folder)
        return found

    def shown(self, place: Place) -> str:
        if place.anchor == ABOVE:
            return f"{place.path}, in a folder above,"
        if place.anchor == TREE:
            return place.path
        return self.path(place).removeprefix(self.root + os.sep)

    def is_elsewhere(self, other: Site) -> bool:
        return self.root != other.root or self.home != other.home

    def unspelled(self, text: str) -> str:
        """The text with the root and the home folder taken out, wherever it spells them."""
        text = _without(self.root, text, "\0tree\0")
        return _without(self.home, text, "\0home\0") if self.home else text


def _without(folder: str, text: str, mark: str) -> str:
    """`app-data` beside `app` is another path, and stays as it is.

    What may or may not be the folder gets the mark and keeps its name, so it is equal nowhere else.
    """
    first, *pieces = text.split(folder)
    done = [first]
    for before, after in zip((first, *pieces), pieces, strict=False):
        starts = before[-1:] in _BEFORE_A_PATH or before.endswith(("://", ":///", "-I", "-L"))
        if starts and (after[:1] in _AFTER_A_NAME or after.startswith((" &", " |"))):
            done += (mark, after)
        else:
            is_another = after[:1].isalnum() or after.startswith(("-", "_"))
            done += ("" if is_another else mark, folder, after)
    return "".join(done)
