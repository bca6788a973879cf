"""What selection costs on a large suite, after an edit that only one file's tests reach.

    many_tests.py [--tests N]

The `python` on PATH needs pytest, and must be 3.12 or later. The plain run and the first run both
start with no bytecode. Times after an edit are medians of five edits.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from clone import VERIFY, Clone
from measure import Bench, report

COMMAND = ("python", "-m", "pytest", "-q")
TESTS_PER_FILE = 100
EDITS = 5
MOST_OWN_SECONDS = 1


def source(spare):
    """Every value of `spare` gives another body, and the same results."""
    return f"def double(number):\n    return number * 2 + {spare} - {spare}\n"


def project(file_count):
    files = {".gitignore": "__pycache__/\n", "app/__init__.py": ""}
    for part in range(file_count):
        files[f"app/part_{part}.py"] = source(0)
        files[f"tests/test_{part}.py"] = f"from app.part_{part} import double\n" + "".join(
            f"\n\ndef test_{it}():\n    assert double({it}) == {it * 2}\n"
            for it in range(TESTS_PER_FILE)
        )
    return files


def seconds_to_pass(clone, count, *argv):
    outcome = clone.test(*argv, limit=1800)
    if not outcome.passed or outcome.count("passed") != count:
        raise SystemExit(f"{' '.join(argv)} did not pass {count} tests:\n{outcome.output[-2000:]}")
    return outcome.seconds


def git_bytes(clone):
    return sum(it.stat().st_size for it in (clone.repo / ".git").rglob("*") if it.is_file())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--tests", type=int, default=50_000, metavar="N")
    file_count = max(1, parser.parse_args().tests // TESTS_PER_FILE)
    count, verify = file_count * TESTS_PER_FILE, (*VERIFY, "--", *COMMAND)
    with tempfile.TemporaryDirectory() as folder:
        origin = Bench(Path(folder, "origin"))
        origin.write(project(file_count))
        origin.commit()
        plain, ours = (Clone(Path(folder, it), origin.repo) for it in ("plain", "click"))
        whole = seconds_to_pass(plain, count, *COMMAND)
        print(f"the plain run of {count:,} tests in {file_count} files: {whole:.2f} s", flush=True)
        bare = git_bytes(ours)
        first = seconds_to_pass(ours, count, *verify)
        is_first_quick = report("the first run over the plain run", first, whole, 1.25)
        recorded, selected, one_file = git_bytes(ours), [], []
        for number in range(1, EDITS + 1):
            part = file_count * number // (EDITS + 1)
            for clone in (plain, ours):
                clone.save(f"app/part_{part}.py", source(number).encode())
            selected.append(seconds_to_pass(ours, count, *verify))
            one_file.append(
                seconds_to_pass(plain, TESTS_PER_FILE, *COMMAND, f"tests/test_{part}.py")
            )
        growth = git_bytes(ours) - recorded
    after, floor = statistics.median(selected), statistics.median(one_file)
    is_edit_quick = after - floor < MOST_OWN_SECONDS
    each = ", ".join(f"{it:.2f}" for it in selected)
    print(f"the run after an edit: {after:.2f} s = {after / whole:.3f}x the plain run ({each})")
    print(f"plain pytest on that one file: {floor:.2f} s, so ours is {after / floor:.2f}x")
    verdict = "ok" if is_edit_quick else "OVER"
    print(f"our own time: {after - floor:.2f} s (limit {MOST_OWN_SECONDS} s) {verdict}")
    print(f".git grew by {recorded - bare:,} bytes in the first run")
    print(f".git grew by {growth:,} bytes in {EDITS} edits = {growth / (recorded - bare):.3f}x")
    return not (is_first_quick and is_edit_quick)


if __name__ == "__main__":
    sys.exit(main())
