"""What set a run's place apart from a fresh clone, where its inputs cannot show that later."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from stat import S_ISDIR
from typing import TYPE_CHECKING

from clickgit.git.repository import Repository, open_checkout
from clickgit.git.submodules import submodules
from clickgit.inputs.installed import is_cache, is_environment, is_litter
from clickgit.inputs.selectors import own_variables
from clickgit.inputs.work_tree import Snapshot
from clickgit.verify.observed import in_work_tree
from clickgit_observers.files import CTIME, MODE, signature
from clickgit_observers.trace.record import EXCLUSIVE, PREPARING, Trace
from clickgit_policy.fit import matcher, safety_test

if TYPE_CHECKING:
    from clickgit.model.passes import Surroundings

_MOST_NAMED = 5
_LINE_ENDS = re.compile(r"i/(\S*) +w/(lf|crlf|mixed) +attr/([^\t]*)\t([^\0]*)")


def survey(
    now: Snapshot,
    used: list[str] | None,
    trace: Trace | None,
    began: int,
    ignored_before: Sequence[str] = (),
) -> Surroundings:
    """`used` are the paths among its inputs; None if it was not observed."""
    repository, rules = now.context.repository, now.check.rules
    declared = (*rules["env"], *rules["bind_env"], *rules["ignore_env"])
    places = filter(os.path.isdir, now.env.values())
    made, written_in = _folder_uses([trace, *trace.parts.values()] if trace else [])
    is_blind, is_safe = used is None, safety_test(rules)
    unlike = _other_line_ends(repository) if is_blind else ()
    return {
        "variables": own_variables(now.env, declared, list(places) if used is None else used),
        "made_folders": in_work_tree(repository, made),
        "written_folders": in_work_tree(repository, written_in),
        "empty_submodules": list(_empty_submodules(repository)),
        "ignored": _ignored(now, began, ignored_before)[:_MOST_NAMED] if is_blind else [],
        "line_ends": [path for path in unlike if not is_safe(path)][:_MOST_NAMED],
    }


def _folder_uses(traces: list[Trace]) -> tuple[set[str], set[str]]:
    """The folders that it would have made had they been missing, and those that it wrote in."""
    made, written_in = set(), set()
    for trace in traces:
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


def _ignored(now: Snapshot, began: int, before: Sequence[str]) -> list[str]:
    """Any of these may have been read. What the run has just written is its own."""
    repository, rules = now.context.repository, now.check.rules
    is_declared = matcher([*rules["inputs"], *rules["dependencies"]])
    programs = {os.path.basename(now.check.argv[0])}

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
                yield from [path] if seen[CTIME] < began else ()
                continue
            names = sorted(os.listdir(full))
            first = next(strangers(f"{path}/{name}" for name in names), None)
            was_written_in = path in before and seen[CTIME] >= began
            if first or (was_written_in and not is_declared(path + "/")):
                yield first or path + "/"

    return list(dict.fromkeys(strangers(repository.ignored_paths())))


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
