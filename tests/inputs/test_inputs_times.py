"""Modification times and tool caches, which are inputs only to a check that asks after them."""

import pytest


def test_a_build_tool_that_trusted_a_lying_mtime_earns_no_pass(repo):
    repo.commit({"Makefile": "out.local: data.txt\n\tgrep ok data.txt > t && mv t $@\n"})
    repo.sh("touch -d '-1 min' data.txt")
    check = repo.check("make").settles()
    repo.sh("cp -p data.txt $OUT/t; echo no > data.txt; touch -r $OUT/t data.txt")
    check.runs(saying="modification time did not advance").runs(saying="touch the file")
    repo.write({"data.txt": "no\n"})
    check.fails()


def test_make_decides_by_mtime_so_a_warm_pass_binds_it(repo):
    repo.commit({"Makefile": "out.local: app.py\n\tgrep ok data.txt && touch $@\n"})
    repo.sh("touch -d '-1 min' app.py; make; echo no > data.txt")
    check = repo.check("make").settles()
    repo.sh("touch -d '+1 min' app.py")
    check.fails(saying="app.py has a new modification time")


@pytest.mark.parametrize(
    "line",
    [
        "[ app.py -nt data.txt ]",
        "sh newer.sh",
        "[ app.py\t-nt data.txt ]",
        "env test data.txt -ot app.py",
        'test -z "$(find data.txt -newer app.py)"',
        "test $(stat -c %Y app.py) -gt $(stat -c %Y data.txt)",
        "python -c 'import newer'",
    ],
)
def test_a_comparison_of_modification_times_binds_them(repo, line):
    newer = "import os\nassert os.stat('app.py').st_mtime > os.stat('data.txt').st_mtime\n"
    repo.commit({"newer.sh": "[ app.py -nt data.txt ]\n", "newer.py": newer})
    repo.sh("touch -d '-2 min' data.txt newer.py; python -c 'import newer'")
    check = repo.script(line).settles()
    repo.sh("touch -d '+1 min' data.txt")
    check.fails(saying="data.txt has a new modification time")


@pytest.mark.parametrize(("older", "change"), [("tests", "tests/new"), ("../out/o", "../out/o")])
def test_a_folder_or_an_outside_file_can_be_the_one_compared(repo, older, change):
    repo.sh("touch ../out/o; sleep 0.05; touch app.py")
    check = repo.script(f"[ app.py -nt {older} ]").settles()
    repo.sh(f"sleep 0.05; touch {change}")
    check.fails()


@pytest.mark.parametrize(
    "line",
    [
        "find tests -name '*.py' -not -path '*/__pycache__/*'",
        "find tests -name __pycache__ -prune -o -print",
        "bash -c 'shopt -s globstar; wc -l tests/**/*.py'",
    ],
)
def test_a_check_that_only_passes_bytecode_by_outlives_more_of_it(repo, line):
    check = repo.write({"tests/__pycache__/a.cpython-311.pyc": ""}).script(line).settles()
    repo.write({"tests/__pycache__/b.cpython-311.pyc": ""})
    check.is_reused()


def test_only_its_own_tool_may_make_a_progress_file_that_it_looked_for(repo):
    repo.script("test ! -e .eslintcache; echo > .eslintcache").runs().fails()


def test_a_stat_with_no_word_of_times_does_not_bind_them(repo):
    check = repo.script("[ -s data.txt ]").settles()
    repo.sh("touch -d '+1 min' data.txt")
    check.is_reused()


@pytest.mark.parametrize(
    "line",
    [
        "test -z \"$(find . -name '*.pyc')\"",
        'test -z "$(find . -name __pycache__)"',
        "test ! -d __pycache__",
    ],
)
def test_a_check_that_asks_after_bytecode_notices_it(repo, line):
    check = repo.script(line).settles()
    repo.sh("python -c 'import app'")
    check.fails()


@pytest.mark.parametrize("first", ["-name '*.pyc' -delete", "-name __pycache__ -prune"])
def test_a_check_that_clears_or_skips_bytecode_and_then_makes_some_settles(repo, first):
    repo.sh("python -c 'import app'")
    repo.script(f"find tests . -maxdepth 2 {first}; python -c 'import app'").settles()
