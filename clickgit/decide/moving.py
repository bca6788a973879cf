"""Could a check tell this work tree from the one where it passed?

Asking for the working directory cannot be observed, so the place counts where it might matter.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clickgit.model.passes import Details
    from clickgit.model.places import Site
    from clickgit_policy.compiled import Rules

_LONGEST_SOCKET = 107
# Past this, a `#!` line that names the tree's interpreter nears the kernel's limit.
_LONG_ROOT = 100
_TELLING_NAMES = {
    *("node_modules", "site-packages", "dist-packages", "vendor", "bower_components"),
    *("__tests__", "__mocks__", "testdata", "dist"),
}
_SPOKEN = {" ": "a space", ".": "a dot inside a name"}


def tie_to_its_place(details: Details, here: Site, rules: Rules) -> str:
    """Why a pass does not hold here; nothing if it may."""
    ties, there = details.ties, details.site
    if not details.observation.is_complete(rules):
        return "only a pass that was observed in full holds elsewhere"
    if ties is None or ties.fixed:
        return ties.fixed if ties else "a pass of its kind holds only there"
    if there.home != here.home and (ties.height or there.root == here.root):
        return "$HOME has changed"
    if new := _unusual(here.home) - _unusual(there.home):
        return f"this home folder's path has {min(new)}, and that one's has none"
    up = slice(ties.height - 1, ties.height)
    if ties.height and there.parents()[up] != here.parents()[up]:
        return f"it used something in {there.parents()[up][0]}, which is not as near from here"
    if new := _unusual(here.root) - _unusual(there.root):
        return f"this path has {min(new)}, and that one has none"
    if telling := _TELLING_NAMES & {*here.root.split("/")} - {*there.root.split("/")}:
        return f"this one lies in a folder named {min(telling)}, which tools treat in their own way"
    if _has_dot_folder(here) and not (_has_dot_folder(there) or ties.allows_dot_folders):
        return "this one lies in a dot folder, which tools often pass over"
    limit = min(_LONG_ROOT, _LONGEST_SOCKET - ties.socket)
    if len(here.root) > max(len(there.root), limit):
        return "this path is long enough to matter"
    return ""


def _unusual(root: str) -> set[str]:
    letters = set(root.replace("/.", "/")) - set("/_-")
    return {
        _SPOKEN.get(it, f"a {it!r}") if it.isascii() else "a letter outside ASCII"
        for it in letters
        if not (it.isascii() and it.isalnum())
    }


def _has_dot_folder(site: Site) -> bool:
    return "/." in site.root
