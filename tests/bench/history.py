"""Replays a repository's history, and compares plain, unsharded and sharded runs of one command.

    history.py REPOSITORY [--commits N] [--output NAME] -- COMMAND...

The plain run of each commit is the audit. Writes NAME.json, which the dashboard opens, and NAME.html.
"""

import argparse
import html
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Bench

WAYS = ("plain", "unsharded", "sharded")
STYLE = """:root { color-scheme: light dark; font: 15px system-ui }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem } table { border-collapse: collapse }
td, th { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid #8884 }
td:first-child, th:first-child { text-align: left }"""


def go_to(bench, commit):
    """The commit's files on a branch of our own, which keeps the shard map."""
    bench.run(
        "git", "restore", f"--source={commit}", "--staged", "--worktree", "--", ".", ":!.click"
    )
    bench.run("git", "commit", "-q", "--allow-empty", "-m", "step")


def replay(source, command, count, folder):
    listing = (
        "git",
        "-C",
        source,
        "rev-list",
        "--first-parent",
        "--reverse",
        f"-{count + 1}",
        "HEAD",
    )
    commits = subprocess.check_output(listing, text=True).split()
    benches = {way: Bench(Path(folder, way), inherit=True) for way in WAYS}
    for bench in benches.values():
        bench.run("git", "clone", "-q", source, ".")
        bench.run("git", "switch", "-qc", "replay", commits[0])
    sharded, setup = benches["sharded"], 0
    for words in (("init", "--", *command), ("refresh",)):
        setup += sharded.timed("git", "click", "sharding", *words)["seconds"]
        if (sharded.repo / ".click").exists():
            sharded.run("git", "add", ".click")
            sharded.run("git", "commit", "-q", "--allow-empty", "-m", "shards")
    steps = []
    for number, commit in enumerate(commits):
        step = {"commit": commit[:12]}
        for way in WAYS[number % 3 :] + WAYS[: number % 3]:  # so that none always runs first
            go_to(benches[way], commit)
            prefix = ("git", "click", "verify", *["--fresh"] * (number == 0), "--brief", "--")
            step[way] = benches[way].timed(*prefix * (way != "plain"), *command)
        steps.append(step)
    is_split = (sharded.repo / ".click/evidence-shards.json").exists()
    return {"setup_seconds": setup, "is_split": is_split, "steps": steps}


def summary(steps, way):
    pairs = [(step[way], step["plain"]) for step in steps]
    return {
        "seconds": sum(own["seconds"] for own, _ in pairs),
        "slower_steps": sum(own["seconds"] > plain["seconds"] for own, plain in pairs),
        "worst_ratio": max(own["seconds"] / plain["seconds"] for own, plain in pairs),
        "stale_passes": sum(own["passed"] > plain["passed"] for own, plain in pairs),
        "wrong_failures": sum(own["passed"] < plain["passed"] for own, plain in pairs),
    }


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
    split = "" if report["is_split"] else " The suite was not split."
    return (
        f'<!doctype html><meta charset="utf-8"><title>History benchmark</title><style>{STYLE}</style>'
        f"<h1>History benchmark</h1><p>Measured seconds. Setting up shards took "
        f"{report['setup_seconds']:.1f} s more.{split}</p>{table(totals)}<h2>Each commit</h2>{table(steps)}"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("repository", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--output", default="history")
    parser.add_argument("command", nargs="+")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = replay(given.repository, given.command, given.commits, folder)
    totals = {way: summary(report["steps"], way) for way in WAYS}
    report = {"format": "git-click-history", "version": 1, "totals": totals, **report}
    Path(given.output + ".json").write_text(json.dumps(report, indent=2) + "\n")
    Path(given.output + ".html").write_text(page(report), "utf-8")
    print(json.dumps(totals, indent=2))
    return any(it["stale_passes"] or it["wrong_failures"] for it in totals.values())


if __name__ == "__main__":
    sys.exit(main())
