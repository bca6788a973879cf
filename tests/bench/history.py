"""Replays a repository's history, and runs one command plain, with `verify --whole` and `verify`.

    history.py REPOSITORY [--commits N] [--output NAME] -- COMMAND...

The plain run of each commit is the audit. Writes NAME.json, which the dashboard opens, and NAME.html.
"""

import argparse
import html
import json
import sys
import tempfile
from collections import deque
from pathlib import Path

from clone import VERIFY, Clone

WAYS = {
    "plain": (),
    "whole": (*VERIFY, "--whole", "--brief", "--"),
    "selected": (*VERIFY, "--brief", "--"),
}
STYLE = """:root { color-scheme: light dark; font: 15px system-ui }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem } table { border-collapse: collapse }
td, th { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid #8884 }
td:first-child, th:first-child { text-align: left }"""


def go_to(clone, commit):
    changed = clone.run("git", "diff", "--name-only", "-z", "--diff-filter=d", "HEAD", commit)
    clone.run("git", "switch", "-q", "--force", "--detach", commit)
    for name in changed.split("\0"):
        if name.endswith(".py"):
            clone.stamp(name)


def replay(source, command, count, folder):
    """For each commit, the outcome of each way."""
    clones = {way: Clone(Path(folder, str(number)), source) for number, way in enumerate(WAYS)}
    listing = ("git", "rev-list", "--first-parent", "--reverse", f"-{count + 1}", "HEAD")
    outcomes, turns = {}, deque(WAYS)
    for commit in clones["plain"].run(*listing).split():
        outcomes[commit] = {}
        for way in turns:
            go_to(clones[way], commit)
            outcomes[commit][way] = clones[way].test(*WAYS[way], *command)
        turns.rotate(-1)  # so that none always runs first
    return outcomes


def summary(outcomes, way):
    pairs = [(it[way], it["plain"]) for it in outcomes.values()]
    return {
        "seconds": sum(own.seconds for own, _ in pairs),
        "slower_steps": sum(own.seconds > plain.seconds for own, plain in pairs),
        "worst_ratio": max(own.seconds / plain.seconds for own, plain in pairs),
        "stale_passes": sum(own.is_stale_pass(plain) for own, plain in pairs),
        "wrong_failures": sum(own.is_wrong_failure(plain) for own, plain in pairs),
    }


def step(commit, by_way):
    runs = {way: {"seconds": by_way[way].seconds, "passed": by_way[way].passed} for way in WAYS}
    return {"commit": commit[:12], **runs}


def table(rows):
    def cell(value):
        return html.escape(f"{value:.2f}" if isinstance(value, float) else str(value))

    head, *body = ([*map(cell, row)] for row in rows)
    lines = ["<th>" + "<th>".join(head), *("<td>" + "<td>".join(row) for row in body)]
    return "<table><tr>" + "<tr>".join(lines) + "</table>"


def page(report):
    columns = [name.replace("_", " ") for name in report["totals"]["plain"]]
    totals = [["run", *columns], *([way, *it.values()] for way, it in report["totals"].items())]
    steps = [["commit", "suite", *WAYS]] + [
        [
            it["commit"],
            "passes" if it["plain"]["passed"] else "fails",
            *(it[way]["seconds"] for way in WAYS),
        ]
        for it in report["steps"]
    ]
    return (
        f'<!doctype html><meta charset="utf-8"><title>History benchmark</title><style>{STYLE}</style>'
        "<h1>History benchmark</h1><p>Measured seconds. The first commit's runs record.</p>"
        f"{table(totals)}<h2>Each commit</h2>{table(steps)}"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("repository")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--output", default="history")
    parser.add_argument("command", nargs="+")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        outcomes = replay(given.repository, given.command, given.commits, folder)
    totals = {way: summary(outcomes, way) for way in WAYS}
    report = {
        "format": "git-click-history",
        "version": 1,
        "totals": totals,
        "setup_seconds": 0,  # version 1 of the format has it, though nothing needs setting up
        "steps": [step(*it) for it in outcomes.items()],
    }
    Path(given.output + ".json").write_text(json.dumps(report, indent=2) + "\n")
    Path(given.output + ".html").write_text(page(report), "utf-8")
    print(json.dumps(totals, indent=2))
    return any(it["stale_passes"] or it["wrong_failures"] for it in totals.values())


if __name__ == "__main__":
    sys.exit(main())
