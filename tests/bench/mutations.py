"""Seeded mutations of a real project: does the sharded verdict always equal the plain run's?

    mutations.py PROJECT SOURCE [--count N] [--seed S] -- COMMAND...

A mutation that passes stays, so that later ones meet a mixture of old and new baselines.
"""

import argparse
import ast
import json
import os
import random
import shutil
import sys
import tempfile
from collections import Counter

from measure import Bench

OPPOSITES = {
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.Lt: ">=",
    ast.Gt: "<=",
    ast.Is: "is not",
    ast.In: "not in",
}
NEW_NAMES = ("helper", "_unused", "len", "sorted", "isinstance", "setup_module", "list")


def mutations_of(text):
    """Each as its kind, the node to replace, and what to put there."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in OPPOSITES:
            sides = (f"({ast.unparse(it)})" for it in (node.left, *node.comparators))
            yield "comparison", node, f" {OPPOSITES[type(node.ops[0])]} ".join(sides)
        elif isinstance(node, ast.Return) and node.value:
            yield "return", node, "return None"
        elif isinstance(node, ast.Constant) and isinstance(node.value, int | str):
            value = node.value + "x" if isinstance(node.value, str) else node.value + 1
            yield type(node.value).__name__, node, repr(value)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield | ast.Call):
            yield "dropped statement", node, "pass"
        elif isinstance(node, ast.FunctionDef) and node.decorator_list:
            yield "decorator", node.decorator_list[0], "(lambda it: it)"
        elif isinstance(node, ast.Raise):
            yield "syntax", node, "await it"


def mutated(text, dice):
    by_kind = {"new function": []}
    for kind, *change in mutations_of(text):
        by_kind.setdefault(kind, []).append(change)
    kind = dice.choice(sorted(by_kind))
    if not by_kind[kind]:
        return kind, f"{text}\n\ndef {dice.choice(NEW_NAMES)}(*_):\n    return 0\n"
    node, new = dice.choice(by_kind[kind])
    lines = text.encode().splitlines(keepends=True)
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(lines[node.end_lineno :])
    return kind, (before + new.encode() + after).decode()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("project")
    parser.add_argument("source")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("command", nargs="+")
    given = parser.parse_args()
    dice, tally = random.Random(given.seed), Counter()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(os.path.realpath(folder), inherit=True)
        shutil.copytree(
            given.project,
            bench.repo,
            dirs_exist_ok=True,
            ignore=shutil.ignore_patterns(".git", "__pycache__"),
        )
        bench.write({".gitignore": "__pycache__/\n"})
        for words in (("init", "--force", "--", *given.command), ("refresh",)):
            bench.commit()
            bench.run("git", "click", "sharding", *words)
        paths = sorted(
            it for it in (bench.repo / given.source).rglob("*.py") if "tests" not in it.parts
        )

        def save(path, text):
            """A second later than before, or Python itself would miss an edit of the same size."""
            later = path.stat().st_mtime + 1
            path.write_text(text)
            os.utime(path, (max(later, path.stat().st_mtime),) * 2)

        for _ in range(given.count):
            (path,) = dice.choices(paths, [it.stat().st_size + 1 for it in paths])
            kind, text = mutated(before := path.read_text(), dice)
            save(path, text)
            ours = bench.timed("git", "click", "verify", "--brief", "--", *given.command, limit=60)
            plain = bench.timed(*given.command, limit=60)
            verdict = {(True, False): "stale passes", (False, True): "wrong failures"}.get(
                (ours["passed"], plain["passed"])
            )
            tally.update(
                [
                    "mutations",
                    "caught" if not plain["passed"] else "survived",
                    *filter(None, [verdict]),
                ]
            )
            tally.update({"sharded seconds": ours["seconds"], "plain seconds": plain["seconds"]})
            if verdict:
                print(
                    f"{verdict}: {kind} in {path.relative_to(bench.repo)}\n{bench.run('git', 'diff')[-2000:]}"
                )
            if plain["passed"] and dice.random() < 0.3:
                bench.commit()
            else:
                save(path, before)
    print(
        json.dumps(
            {"stale passes": 0, "wrong failures": 0}
            | {name: round(it) for name, it in tally.items()}
        )
    )
    return bool(tally["stale passes"] or tally["wrong failures"])


if __name__ == "__main__":
    sys.exit(main())
