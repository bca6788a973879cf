"""Does the project's code speak of something in which two work trees' places differ?"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from clickgit.inputs.installed import CODE, is_environment
from clickgit.inputs.setting import Setting
from clickgit.model.inputs import FILE, File, Input, Listing, Placed, State
from clickgit.model.passes import Pass
from clickgit.model.places import ABOVE, ABSOLUTE, DOT_GIT, GIT, HOME, ROOT, TREE, Place, Site
from clickgit_observers import aspects
from clickgit_observers.files import is_under, read_small

_STARTS, _ENDS = r"""(?:["'`/\\]|(?:=|-eq|==) )""", r"""(?:["'`/\\]|[ \]]*$| [\]&|;])"""
_ASKS_FOR_A_PLACE = re.compile(
    r"(?i)cwd|\bpwd\b|getwd|current_dir|curdir|__file__|__dirname|__filename|import\.meta"
    r"|basename|abspath|realpath|absolute\(|resolve\(|rootdir|rootpath|MANIFEST_DIR|file!|\$0"
).search
_NEARBY = 160  # characters
_OWN_FOLDER = (
    r"(?:\bpwd\b|PWD|cwd\(|Getwd|current_dir|CURDIR|__dirname|dirname\W[^\n,]*(?:__file__|\$0)"
    r"|ROOT|BASE_DIR|rootdir|rootpath|toplevel)"
)
_ASKS_FOR_ITS_NAME = (
    rf"(?:basename|notdir|filepath\.Base)\b[^\n,;]{{0,24}}{_OWN_FOLDER}|PWD##\*/"
    rf"|(?:__file__[^\n,]*\.parent(?:s\[\d\])?|{_OWN_FOLDER}\w*\)?)\.(?:name|stem|parts)\b"
)
_MINDS_DOT_FOLDERS = (
    r"""startswith\(["']\.["'][^\n]*(?:\.parts|split\()|["'][/\\]+\.["'] (?:not )?in """
    r"""|(?:\.parts\b|split\()[^\n]*\n?[^\n]*startswith\(["']\.["']"""
)
_NAMES_DOT_GIT = r"(?<![\w.)}-])\.git(?![\w-])"
_ASKS_FOR_GITS_FOLDER = r"--(?:absolute-)?git-(?:common-dir|dir|path)\b|worktree\W{1,4}list"
_GIT_SETTINGS = ("config", ".inc")
_RUN_AS_CODE = (*CODE, ".mk", "package.json")


class Text(NamedTuple):
    name: str
    text: str
    is_code: bool = True


class Sign(NamedTuple):
    what: str  # as it follows the name of a file that has it
    is_in: Callable[[Text], object]


def spelled_place(baseline: Pass, setting: Setting) -> str:
    there, here = baseline.details.site, setting.site
    own = baseline.parts.states(baseline.input_parts[0])
    is_renamed = os.path.basename(there.root) != os.path.basename(here.root)
    if is_renamed and File(Place(TREE, "__init__.py"), aspects.READ) in own:
        return "the work tree's folder is a Python package, and has another name"
    if there.common_dir != here.common_dir and _asks_where_git_is(baseline, here):
        return "Git's settings depend on where the repository is"
    signs = [*_folder_signs(there, here, own), *_route_signs(there, here, baseline)]
    signs += _git_signs(there, here, own)
    if is_renamed:
        signs.append(_in_code("asks for a folder's name", _ASKS_FOR_ITS_NAME))
    if "/." in here.root and "/." not in there.root:
        signs.append(_in_code("looks for dot folders in a path", _MINDS_DOT_FOLDERS))
    texts = _texts(own, setting)
    return next((f"{it.name} {sign.what}" for it in texts for sign in signs if sign.is_in(it)), "")


def _in_code(what: str, pattern: str) -> Sign:
    return Sign(what, lambda it: it.is_code and re.search(pattern, it.text))


def _folder_signs(there: Site, here: Site, own: Mapping[Input, State]) -> Iterator[Sign]:
    # A folder is usually named for its project, and then the name stands all over its files.
    old_name = os.path.basename(there.root)
    paths = (it.place.path for it in own if isinstance(it, Placed) and it.place.anchor == TREE)
    usual = {*map(_stem, {name for path in paths for name in path.split("/")})}
    is_telling = _stem(old_name) not in usual | _project_names(here.root)
    for part in sorted(set(there.root.split(os.sep)) ^ set(here.root.split(os.sep))):
        anywhere = is_telling and part == old_name
        yield Sign(f"spells {part}, in which the two places differ", _spelling(part, anywhere))


def _route_signs(there: Site, here: Site, baseline: Pass) -> Iterator[Sign]:
    """Of ways to the old tree, or to something beside it, that do not move with the tree."""
    parent, name = map(re.escape, (os.path.basename(there.parents()[0]), there.root.split("/")[-1]))
    from_home = "|~|HOME" if there.parents()[0] == there.home else ""
    back = re.compile(rf"""(?:((?:\.\./)+)|(?:\b{parent}{from_home})["}}]*/){name}(?![\w.-])""")

    def leads_back(it: Text) -> bool:
        start = os.path.dirname(os.path.join(here.root, it.name))
        ways = (
            os.path.normpath(f"{start}/{way[0]}") if way[1] else ""
            for way in back.finditer(it.text)
        )
        return not all(is_under(way, here.root) and os.path.exists(way) for way in ways)

    yield Sign("names that tree from outside", leads_back)
    places = {item.place for item in baseline.states() if isinstance(item, Placed)}
    outside = [there.path(it) for it in places if it.anchor in (HOME, ABSOLUTE)]
    searched = {"", *here.root.split("/"), *(it.path for it in places if it.anchor == ABOVE)}
    for height, folder in enumerate(there.parents()[:-1]):
        if here.parents()[height : height + 1] != [folder]:
            below = (it[len(folder) + 1 :] for it in outside if it.startswith(folder + os.sep))
            for branch in {path.partition(os.sep)[0] for path in below} - searched:
                yield Sign(f"spells {branch}, which it sought beside that tree", _spelling(branch))


def _asks_where_git_is(baseline: Pass, here: Site) -> bool:
    read = (it.place for it in baseline.states() if isinstance(it, File) and it[1] == aspects.READ)
    settings = (it for it in read if it.anchor != ABOVE and it.name.endswith(_GIT_SETTINGS))
    return any(b"gitdir" in read_small(here.path(it)) for it in settings)


def _git_signs(there: Site, here: Site, own: Mapping[Input, State]) -> Iterator[Sign]:
    """`.git` is a file in a linked work tree, and its folder is elsewhere."""
    is_linked = {it.git_dir != os.path.join(it.root, ".git") for it in (there, here)}
    if len(is_linked) > 1 and any(_may_show_dot_git(*it) for it in own.items()):
        yield _in_code("spells .git, which is a file in one of the two", _NAMES_DOT_GIT)
        yield _in_code("asks for Git's folder, which differs", _ASKS_FOR_GITS_FOLDER)
        yield _in_code("walks the tree, where .git is a file in one", r"\bos\.walk\b|\bfind \.")


def _may_show_dot_git(item: Input, state: State) -> bool:
    if isinstance(item, Listing) and item.place == ROOT:
        return not item.patterns
    if not (isinstance(item, Placed) and (item.place.anchor == GIT or item.place == DOT_GIT)):
        return False
    # pytest asks of every folder whether it holds an environment.
    is_in_passing = item.place.name in (".git", "pyvenv.cfg", "conda-meta", "history")
    return not (is_in_passing and item[1] == aspects.TYPE and state.kind != FILE)


def _stem(name: str) -> str:
    return re.sub(r"[-_]", "", name.lower().removeprefix("python-").partition(".")[0])


def _project_names(root: str) -> set[str]:
    manifests = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml", "go.mod")
    text = os.fsdecode(b"\n".join(read_small(os.path.join(root, name)) for name in manifests))
    names = re.findall(r"""(?m)^\s*(?:"?name"?\s*[=:]|module)\s*["']?([^\s"']+)""", text)
    return {_stem(name.rpartition("/")[2]) for name in names}


def _texts(own: Mapping[Input, State], setting: Setting) -> Iterator[Text]:
    yield Text("its command", " ".join(setting.check.argv))
    yield from (Text(f"${name}", it, False) for name, it in setting.env.items() if it[:1] in "~.")
    for item, state in own.items():
        if not (isinstance(item, File) and item.place.anchor == TREE and state.kind == FILE):
            continue
        path, root = item.place.path, setting.site.root
        is_code = path.endswith(_RUN_AS_CODE)
        was_read = item.aspect == aspects.READ or (item.aspect == aspects.REMEMBERED and is_code)
        if was_read and not is_environment(root, path):
            data = read_small(f"{root}/{path}")
            if 0 not in data[:512]:
                is_code = is_code or data[:2] == b"#!" or "." not in item.place.name
                yield Text(path, os.fsdecode(data), is_code)


def _spelling(part: str, anywhere: bool = False) -> Callable[[Text], bool]:
    """As a whole string or a step of a path: near a question about the place, or in a pattern."""
    name = re.escape(part)
    in_pattern = rf"""(?:\*|["'])/{name}/(?:\*|["'])|/\((?:[\w?:.-]+\|)*{name}(?:\|[\w.-]+)*\)"""
    in_shell = rf"\.\./{name}(?![\w.-])|\b(?:pwd|PWD)\b[^\n]*\b{name}\b"

    def is_in(it: Text) -> bool:
        if part not in it.text:
            return False
        return bool(re.search(f"{in_pattern}|{in_shell}", it.text)) or any(
            (anywhere and it.is_code)
            or _ASKS_FOR_A_PLACE(it.text, max(0, found.start() - _NEARBY), found.end() + _NEARBY)
            for found in re.finditer(f"(?m){_STARTS}{name}{_ENDS}", it.text)
        )

    return is_in
