"""What set a run's place apart from a fresh clone, where its inputs cannot show that later."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from stat import S_ISDIR

from clickgit.git.repository import Repository, open_checkout
from clickgit.git.submodules import submodules
from clickgit.inputs.checkouts import linked_checkout, paths_named_in
from clickgit.inputs.clone_only import all_refs, private_refs, was_asked_for
from clickgit.inputs.footprint import parents
from clickgit.inputs.installed import is_cache, is_environment, is_litter
from clickgit.inputs.selectors import own_variables, selectors
from clickgit.inputs.setting import Setting
from clickgit.model.inputs import Input, Placed
from clickgit.model.passes import Surroundings
from clickgit.verify.git_inputs import inside_git
from clickgit.verify.observed import in_work_tree
from clickgit_observers.events import EXCLUSIVE, PREPARING
from clickgit_observers.files import CTIME, MODE, is_under, signature
from clickgit_observers.trace.record import Trace
from clickgit_policy.fit import matcher, safety_test

_MOST_NAMED = 5
_SEARCH_PATHS = {
    "PYTHONPATH": (".py",),
    "NODE_PATH": (".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".json", ".node"),
    "PERL5LIB": (".pm", ".pl"),
    "RUBYLIB": (".rb",),
    "CLASSPATH": (".class", ".jar"),
}
_BARE_IMPORTS = re.compile(
    r"""(?:\b(?:require|resolve|import|from)[ (]*["'`]|(?:-r|--require)[ =])([\w@][\w@./-]*)"""
).findall
_STARTS_IN_ITS_FOLDER = re.compile(r"\bpython[\d.]* -[mc] ").search
_LINE_ENDS = re.compile(r"i/(\S*) +w/(lf|crlf|mixed) +attr/([^\t]*)\t([^\0]*)")


def survey(
    setting: Setting,
    used: Iterable[Input] | None,
    trace: Trace | None,
    began: int,
    ignored_before: Sequence[str] = (),
) -> Surroundings:
    """`used` is None if the run was not observed."""
    repository, check, env, rules = (
        setting.repository,
        setting.check,
        setting.env,
        setting.check.rules,
    )
    declared = (*rules["env"], *rules["bind_env"], *rules["ignore_env"])
    places = [it.place for it in used or () if isinstance(it, Placed)]
    paths = [path for place in places for path in setting.site.paths(place)]
    made, written_in = _folder_uses(trace or Trace())
    searched = [
        it for it in _SEARCH_PATHS if it not in declared and _imports_by(it, setting, paths)
    ]
    found = Surroundings(
        selectors(env, rules["env"]) + searched,
        own_variables(env, declared, paths or list(filter(os.path.isdir, env.values()))),
        in_work_tree(repository, made),
        in_work_tree(repository, written_in),
        list(_empty_submodules(repository)),
        _private_refs(repository, trace),
    )
    if used is not None:
        return found
    is_safe = safety_test(rules)
    return found._replace(
        ignored=_ignored(setting, began, ignored_before)[:_MOST_NAMED],
        line_ends=[it for it in _other_line_ends(repository) if not is_safe(it)][:_MOST_NAMED],
        linked_checkout=linked_checkout(repository.root, check.folder, check.argv, env),
    )


def _imports_by(variable: str, setting: Setting, used: list[str]) -> bool:
    """Whether the run may have found the project's modules only thanks to this search path."""
    repository, check, is_pythons = setting.repository, setting.check, variable == "PYTHONPATH"
    if not (value := setting.env.get(variable)):
        return False
    entries = (it.removesuffix("*") for it in value.split(os.pathsep) if it or is_pythons)
    folders = {os.path.realpath(os.path.join(check.folder, it)) for it in entries}
    folders = {it for it in folders if is_under(it, repository.root)}
    if is_pythons:
        folders -= {it for path in used if path.endswith(".pth") for it in paths_named_in(path)}
        folders -= {check.folder} if _STARTS_IN_ITS_FOLDER(" ".join(check.argv)) else set()
    if not folders:
        return False
    modules = [
        path
        for path in used or map(repository.absolute, repository.tracked_files())
        if path.endswith(_SEARCH_PATHS[variable]) and is_under(path, repository.root)
        if not is_environment(repository.root, repository.relative(path)) and os.path.isfile(path)
    ]
    names = {os.path.relpath(it, at) for it in modules for at in folders if is_under(it, at)}
    if names and variable == "NODE_PATH":  # most of Node's imports are relative, and need none
        texts = (" ".join(check.argv), *(os.fsdecode(Path(it).read_bytes()) for it in modules))
        packages = {_package(it) for text in texts for it in _BARE_IMPORTS(text)}
        return not packages.isdisjoint(map(_package, names))
    return bool(names)


def _package(module: str) -> str:
    return os.path.splitext(module.partition("/")[0])[0]


def traced(repository: Repository, trace: Trace) -> Surroundings:
    """What only a trace tells of them."""
    made, written_in = (in_work_tree(repository, it) for it in _folder_uses(trace))
    refs = _private_refs(repository, trace)
    return Surroundings(made_folders=made, written_folders=written_in, private_refs=refs)


def with_traced(own: Surroundings, earlier: Surroundings) -> Surroundings:
    refs = own.private_refs
    return own._replace(
        made_folders=sorted({*own.made_folders, *earlier.made_folders}),
        written_folders=sorted({*own.written_folders, *earlier.written_folders}),
        private_refs=None if refs is None else sorted({*refs, *(earlier.private_refs or ())}),
    )


def _private_refs(repository: Repository, trace: Trace | None) -> list[str] | None:
    if not trace or os.path.isdir(os.path.join(repository.common_dir, "reftable")):
        return None
    tried = {inside_git(path, repository) for path in trace.touches}
    if not any(name.startswith("refs/") for name in tried):
        return []
    # Its views of Git's folders are stripped by now, but not its count of opening them.
    listed = {inside_git(path, repository) for path in trace.unexplained}
    asked = (ref for ref in all_refs(repository) if was_asked_for(ref, tried, listed))
    return private_refs(repository, asked)[:_MOST_NAMED]


def _folder_uses(trace: Trace) -> tuple[set[str], set[str]]:
    """The folders that it would have made had they been missing, and those that it wrote in."""
    made, written_in = set(), set()
    for path, (before, looks, writes) in trace.touches.items():
        if writes:
            written_in.add(os.path.dirname(path))
        tried = PREPARING in looks or any(bits & EXCLUSIVE for bits in looks.values())
        if tried and S_ISDIR(before[MODE]):
            made.add(path)
    return made, written_in


def _empty_submodules(repository: Repository) -> Iterator[str]:
    if not os.path.exists(listed := repository.absolute(".gitmodules")):
        return
    for module in submodules(repository, "--file", listed):
        folder = repository.absolute(module.path)
        if os.path.lexists(os.path.join(folder, ".git")):
            yield from (f"{module.path}/{it}" for it in _empty_submodules(open_checkout(folder)))
        elif module.is_cloned:
            yield module.path


def _ignored(setting: Setting, began: int, before: Sequence[str]) -> list[str]:
    """Any of these may have been read. What the run wrote is its own, but not the folder for it."""
    repository, rules = setting.repository, setting.check.rules
    is_declared = matcher([*rules["inputs"], *rules["dependencies"]])
    programs = {os.path.basename(setting.check.argv[0])}

    def strangers(paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            full = repository.absolute(path)
            if (
                is_declared(path)
                or is_litter(path)
                or is_environment(repository.root, path)
                or is_cache(repository.root, path, programs)
                or os.path.lexists(os.path.join(full, ".git"))
            ):
                continue
            seen = signature(full)
            if not S_ISDIR(seen[MODE]):
                folder = next((it + "/" for it in parents(path) if it in before), "")
                if seen[CTIME] < began:
                    yield path
                elif folder and not is_declared(folder):
                    yield folder
                continue
            names = sorted(os.listdir(full))
            first = next(strangers(f"{path}/{name}" for name in names), None)
            was_written_in = path in before and seen[CTIME] >= began
            if first or (was_written_in and not is_declared(path + "/")):
                yield first or path + "/"

    return list(dict.fromkeys(strangers(_not_cloned(repository))))


def _not_cloned(repository: Repository) -> Iterator[str]:
    """What is ignored, in submodules too, and what lies in a repository that is no submodule."""
    yield from repository.ignored_paths()
    listed = {
        it.path for it in submodules(repository, "--file", repository.absolute(".gitmodules"))
    }
    entries = repository.git_text("ls-files", "--stage", "-z")
    for path in re.findall(r"(?:^|\0)160000 \S+ \d\t([^\0]*)", entries):
        if os.path.lexists(repository.absolute(f"{path}/.git")):
            inner = open_checkout(repository.absolute(path))
            names = _not_cloned(inner) if path in listed else inner.tracked_files()[:1]
            yield from (f"{path}/{name}" for name in names)


def _other_line_ends(repository: Repository) -> Iterator[str]:
    """The files to which a checkout would give other line ends than they have."""
    converts_all = repository.config("core.autocrlf") not in ("", "false")
    if not (converts_all or repository.git("ls-files", "--", ":(glob)**/.gitattributes")):
        return
    natively_crlf = os.name == "nt" or repository.usual_config("core.autocrlf") == "true"
    rows = repository.git_text("ls-files", "--eol", "-z", "-co", "--exclude-standard")
    for committed, present, attributes, path in _LINE_ENDS.findall(rows):
        is_converted = "-text" not in attributes and (converts_all or "text" in attributes)
        wants_crlf = "eol=crlf" in attributes or (natively_crlf and "eol=lf" not in attributes)
        if is_converted and committed in ("", "lf") and present != ("crlf" if wants_crlf else "lf"):
            yield path
