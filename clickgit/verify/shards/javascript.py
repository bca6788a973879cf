"""vitest: asking for its test files, and running some of them. jest is only recognised."""

from __future__ import annotations

import json
import os
import shlex
from glob import escape, glob
from pathlib import Path
from typing import TYPE_CHECKING

from clickgit.decide.verdicts import Reuse
from clickgit.runners.vocabulary import after_run, unwrapped
from clickgit.store import output
from clickgit.verify.assessment import Assessment
from clickgit.verify.attempt import Attempt
from clickgit.verify.options import Options
from clickgit.verify.shards.remainder import paths_read
from clickgit.verify.shards.suite import Unsplittable
from clickgit_observers.files import read_small

if TYPE_CHECKING:
    from clickgit.git.private_folder import Lock
    from clickgit.model.check import Check
    from clickgit.verify.shards.suite import Suite

RUNNERS = ("vitest", "jest")
_WHOLE_RUN = (
    *("--coverage", "--json", "--outputFile", "--reporter", "--shard", "--changed", "--typecheck"),
)
_OTHER_COMMANDS = ("related", "bench", "list", "init", "watch", "dev")
_JEST = "jest's shards cannot share its cache, and caches of their own would outlive --clearCache"


def direct_command(argv: list[str], folder: str) -> list[str]:
    """The runner's own command line, if `argv` is one or names a script that is no more."""
    program, *rest = unwrapped(argv) or [""]
    if program in RUNNERS:
        return argv
    script = after_run(rest)
    if program not in ("npm", "pnpm", "yarn") or len(script) != 1:
        return []
    try:
        scripts = json.loads(read_small(os.path.join(folder, "package.json")))["scripts"]
        line = str(scripts[script[0]])
        is_plain = not set(line) & set("&|;<>$`*") and not scripts.keys() & {
            f"pre{script[0]}",
            f"post{script[0]}",
        }
        words = shlex.split(line)
    except (LookupError, TypeError, ValueError, AttributeError):
        return []
    return ["npx", "--no", "--", *words] if is_plain and "".join(words[:1]) in RUNNERS else []


def obstacle(suite: Suite) -> str:
    runner = suite.plan["runner"]
    words = unwrapped(direct_command(suite.parent.argv, suite.parent.folder))
    if words[:1] != [runner]:
        return f"its map is for {runner}, and the command is not plainly that"
    if runner == "jest":
        return _JEST
    if asked := [word for word in words if word.startswith(_WHOLE_RUN)]:
        return f"{asked[0]} speaks of the whole run"
    command = next((word for word in words if word in ("run", *_OTHER_COMMANDS)), "run")
    return "" if command == "run" else f"only `vitest run` is split, not `vitest {command}`"


def has_coverage(used: set[str]) -> bool:
    return any("/@vitest/coverage-" in path for path in used)


def _require_no_threshold(suite: Suite, listing: Check) -> None:
    """Each shard would be held to it alone. To list its files, vitest has read its settings."""
    paths = set(glob(os.path.join(escape(listing.folder), "vite*.config.*")))
    assessment = Assessment(suite.context, listing)
    for verdict in assessment.applying():
        paths |= paths_read(set(verdict.baseline.states()), suite.context.site)
    for path in sorted(paths):
        name = suite.context.repository.relative(path)
        is_own = name != path and "node_modules" not in name.split("/")
        if is_own and b"thresholds" in Path(path).read_bytes():
            raise Unsplittable(f"the coverage threshold in {name} speaks of the whole run")


def _runner_words(suite: Suite) -> tuple[list[str], list[str]]:
    """The command as far as the runner's name, and its options."""
    argv = direct_command(suite.parent.argv, suite.parent.folder)
    inner = unwrapped(argv)
    options = [word for word in inner[1:] if word not in ("run", "--run")]
    return argv[: len(argv) - len(inner) + 1], options


def command_for(suite: Suite, files: list[str]) -> list[str]:
    start, options = _runner_words(suite)
    paths = [suite.context.repository.absolute(path) for path in files]
    # A word that is no option chooses files, and would add them to every shard.
    kept = [
        word
        for before, word in zip(["", *options], options, strict=False)
        if word.startswith("-") or (before.startswith("-") and "=" not in before)
    ]
    return [*start, "run", *paths, *kept]


def test_files(suite: Suite, turn: Lock) -> list[str]:
    """The runner's own answer. That is a check too, and is reused as one."""
    context, (start, given) = suite.context, _runner_words(suite)
    listing = suite.child("its files", "listing", [*start, "list", *given, "--filesOnly", "--json"])
    assessment = Assessment(context, listing)
    run_id = assessment.verdict.baseline.id if isinstance(assessment.verdict, Reuse) else ""
    if not (run_id and context.private.find(f"output/{run_id}")):
        with open(os.devnull, "wb") as nowhere:
            options = Options(as_json=True, sink=nowhere.fileno())
            attempt = Attempt(context, assessment.now, options, turn)
            attempt.run(assessment, "the test files may have changed")
        if attempt.execution.status:
            raise Unsplittable("the runner could not list its test files")
        run_id = attempt.id
    _require_no_threshold(suite, listing)
    try:
        frames = output.frames(context.private.find(f"output/{run_id}")[0])
        listed = json.loads(b"".join(data for stream, data in frames if stream == 1))
        paths = {it["file"] for it in listed}
    except (LookupError, TypeError, ValueError):
        raise Unsplittable("the runner's list of test files could not be read") from None
    if not paths:
        raise Unsplittable("the runner lists no test file")
    return sorted(context.repository.relative(os.path.realpath(path)) for path in paths)
