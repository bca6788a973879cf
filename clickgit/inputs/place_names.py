"""Does the project's code name a folder in which two work trees' paths differ?"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from clickgit.git.repository import read_small
from clickgit.inputs.installed import CODE, is_environment
from clickgit.inputs.setting import Setting
from clickgit.model.inputs import FILE, File, Placed
from clickgit.model.passes import Pass
from clickgit.model.places import DOT_GIT, GIT, TREE, Place
from clickgit_observers import aspects

_STARTS, _ENDS = rb"""(?:["'`/\\]|(?:=|-eq|==) )""", rb"""(?:["'`/\\]|[ \]]*$| [\]&|;])"""
_ASKS_FOR_A_PLACE = re.compile(
    rb"(?i)cwd|\bpwd\b|getwd|current_dir|curdir|__file__|__dirname|__filename|import\.meta"
    rb"|basename|abspath|realpath|absolute\(|resolve\(|rootdir|rootpath|MANIFEST_DIR|file!|\$0"
).search
_NEARBY = 160  # bytes


def spelled_place(baseline: Pass, setting: Setting) -> str:
    there, here = baseline.details.site, setting.site
    states = baseline.parts.states(baseline.input_parts[0])  # the project's own
    own = [it.place for it in states if isinstance(it, Placed) and it.place.anchor == TREE]
    differing = set(there.root.split(os.sep)) ^ set(here.root.split(os.sep))
    # A folder is usually named for its project, and then the name stands all over its files.
    old_name = os.path.basename(there.root)
    in_tree = {*map(_stem, {name for place in own for name in place.path.split("/")})}
    is_telling = old_name in differing and _stem(old_name) not in in_tree | _project_names(
        here.root
    )
    anywhere = {old_name} if is_telling else set()
    if _dot_git_differs(baseline, setting):
        anywhere.add(".git")
    if File(Place(TREE, "__init__.py"), aspects.READ) in states and old_name in differing:
        return "the work tree's folder is a Python package, and has another name"
    read = (
        item.place.path
        for item, state in states.items()
        if isinstance(item, File) and item.place.anchor == TREE and state.kind == FILE
        if item.aspect == aspects.READ
        or (item.aspect == aspects.REMEMBERED and item.place.path.endswith(CODE))
    )
    for name, text in _texts(read, setting):
        is_code = name.endswith(CODE) or text[:2] == b"#!" or "." not in name.rpartition("/")[2]
        for part in sorted(differing | anywhere):
            if _is_spelled(os.fsencode(part), text, is_code and part in anywhere):
                return f"{name} spells {part}, in which the two places differ"
    return ""


def _stem(name: str) -> str:
    return re.sub(r"[-_]", "", name.lower().removeprefix("python-").partition(".")[0])


def _project_names(root: str) -> set[str]:
    manifests = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml", "go.mod")
    text = os.fsdecode(b"\n".join(read_small(os.path.join(root, name)) for name in manifests))
    names = re.findall(r"""(?m)^\s*(?:"?name"?\s*[=:]|module)\s*["']?([^\s"']+)""", text)
    return {_stem(name.rpartition("/")[2]) for name in names}


def _dot_git_differs(baseline: Pass, setting: Setting) -> bool:
    """Whether it is a folder in one and a file in the other, and the run may have cared."""
    is_linked = {
        it.git_dir != os.path.join(it.root, ".git") for it in (baseline.details.site, setting.site)
    }
    return len(is_linked) > 1 and any(
        isinstance(item, Placed)
        and (item.place.anchor == GIT or item.place == DOT_GIT)
        and not (isinstance(item, File) and item.aspect == aspects.TYPE and state.kind != FILE)
        and item != File(DOT_GIT, aspects.TYPE)
        and not (item.place.anchor == GIT and item.place.name in ("pyvenv.cfg", "history"))
        for item, state in baseline.states().items()
    )


def _texts(paths: Iterator[str], setting: Setting) -> Iterator[tuple[str, bytes]]:
    yield "its command", os.fsencode(" ".join(setting.check.argv))
    root = setting.site.root
    for path in paths:
        if not is_environment(root, path) and 0 not in (text := read_small(f"{root}/{path}"))[:512]:
            yield path, text


def _is_spelled(part: bytes, text: bytes, anywhere: bool) -> bool:
    """As a whole string or a step of a path: near a question about the place, or in a pattern."""
    if part not in text:
        return False
    name = re.escape(part)
    if part != b".git" and re.search(rb"""(?:\*|["'])/%s/(?:\*|["'])""" % name, text):
        return True
    for found in re.finditer(rb"(?m)%s%s%s" % (_STARTS, name, _ENDS), text):
        if anywhere or _ASKS_FOR_A_PLACE(
            text, max(0, found.start() - _NEARBY), found.end() + _NEARBY
        ):
            return True
    word = rb"\b(?:pwd|PWD)\b[^\n]*\b%s\b" % name
    return bool(re.search(word, text))
