"""The probes for Python, pytest and unittest, and the caches that those keep."""

import pytest

from room import PYTEST

UNITTEST = ("python", "-m", "unittest", "discover")
CASE = "import unittest, app\nclass T(unittest.TestCase):\n  def test(self): assert app.answer() == {}\n"
FAILING = "def test():\n    assert False\n"


@pytest.mark.parametrize("argv", [PYTEST, (*PYTEST, "tests"), ("pytest", "-q"), UNITTEST])
def test_documents_are_hits_and_modules_are_not(repo, argv):
    repo.commit({"test_case.py": CASE.format(42), "conftest.py": "", "docs/a.md": "a"})
    check = repo.check(*argv).runs()
    repo.write({"README.md": "edited", "NEW.md": "", "docs/a.md": "b", "guide/deep/b.rst": ""})
    repo.sh("rm -rf __pycache__ tests/__pycache__ .pytest_cache")
    check.is_reused()
    repo.write({"helper.py": ""})
    check.runs(saying="helper.py was added")
    repo.write({"app.py": "def answer():\n    return 0\n"})
    check.fails(saying="app.py changed")


@pytest.mark.parametrize("argv", [PYTEST, ("timeout", "60", *PYTEST), ("./suite",)])
def test_the_probe_works_under_notification_and_with_pythonpath(observed, argv):
    verify = ("verify", "--", *argv)
    observed.write({"suite": "#!/usr/bin/env python\nimport pytest\npytest.main()"}).sh(
        "chmod +x suite"
    )
    observed.env["PYTHONPATH"] = "."
    observed.click(*verify)
    observed.write({"README.md": "edited", "NEW.md": ""})
    assert not observed.json(*verify)["ran"]


@pytest.mark.parametrize(
    "added",
    [
        {"tests/test_new.py": FAILING},
        {"more/deep/test_new.py": FAILING},
        {"tests/conftest.py": "raise SystemExit(1)"},
        {"pytest.ini": "[pytest]\naddopts = --nonsense"},
        {"test_doc.txt": ">>> 1\n2\n"},
        {"colorsys.py": "raise ImportError"},
        {"colorsys/__init__.py": "raise ImportError"},
        {"optional/notes.md": "a bare folder is a namespace package"},
        {"x.dist-info/entry_points.txt": "[pytest11]\nx = gone", "x.dist-info/METADATA": "Name: x"},
    ],
    ids=lambda added: next(iter(added)),
)
@pytest.mark.slow
def test_whatever_pytest_or_import_would_find_is_a_change(repo, added):
    test = "import colorsys, pytest\ndef test():\n    pytest.raises(ImportError, __import__, 'optional')\n"
    check = repo.write({"tests/test_more.py": test}).check(*PYTEST).settles()
    repo.write(added)
    check.fails()


def test_a_new_folder_is_looked_into_each_time(repo):
    check = repo.check(*PYTEST).runs()
    repo.write({"guide/a.md": ""})
    check.is_reused().is_reused()
    repo.write({"guide/test_new.py": FAILING})
    check.fails()


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_more.py": "import os\ndef test():\n    assert 'bad.md' not in os.listdir()\n"},
        {
            "conftest.py": "def pytest_collect_file(file_path):\n    assert file_path.name != 'bad.md'"
        },
        {"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md"},
        {
            "conftest.py": "def pytest_ignore_collect(collection_path):\n    assert collection_path.name != 'bad.md'"
        },
    ],
    ids=["listed by a test", "claimed by a plugin", "doctest", "seen by a hook"],
)
@pytest.mark.slow
def test_a_document_that_is_really_wanted_is_a_change(repo, files):
    check = repo.write(files).check(*PYTEST).settles()
    repo.write({"bad.md": ">>> 1\n2\n"})
    check.fails(saying="bad.md was added")


def test_a_stat_by_a_test_counts_although_pytest_asked_only_for_the_type(repo):
    test = "import os\ndef test():\n    assert os.path.getsize('README.md') < 9\n"
    check = repo.write({"tests/test_more.py": test}).check(*PYTEST).settles()
    repo.write({"README.md": "much longer now"})
    check.fails(saying="README.md changed")


def test_source_behind_warm_bytecode_is_an_input(repo):
    repo.run("python", "-c", "import app")
    check = repo.python("import app; assert app.answer() == 42").settles()
    repo.write({"app.py": "def answer():\n    return 43\n"})
    check.fails(saying="app.py changed")


@pytest.mark.parametrize("then", ["rm -r __pycache__", "touch -d '+1 min' app.py"])
def test_a_pass_on_outdated_bytecode_ends_with_that_bytecode(repo, then):
    repo.run("python", "-c", "import app")
    repo.sh("cp -p app.py $OUT/t; sed -i s/42/43/ app.py; touch -r $OUT/t app.py")
    check = repo.python("import app; assert app.answer() == 42").runs()
    repo.sh(then)
    check.fails()


def test_the_record_of_failures_is_an_input_only_when_pytest_uses_it(repo):
    repo.write({"tests/test_mode.py": "import os\ndef test():\n    assert not os.getenv('BAD')\n"})
    plain, last_failed = repo.check(*PYTEST).runs(), repo.check(*PYTEST, "--lf").runs()
    repo.run(*PYTEST, env={"BAD": "1"}, exits=1)
    plain.is_reused()
    last_failed.runs(saying="lastfailed")


def test_a_tests_own_use_of_the_cache_is_an_input(repo):
    test = "def test(cache):\n    assert cache.get('mine/v', 0) == 0\n"
    check = repo.write({"tests/test_more.py": test}).check(*PYTEST).settles()
    repo.write({".pytest_cache/v/mine/v": "1"})
    check.fails()


@pytest.mark.slow
def test_temporary_folders_and_reports_settle_at_once(repo):
    test = (
        "import tempfile\ndef test(tmp_path):\n    (tmp_path / 'a').write_text('x')\n"
        "    tempfile.mkdtemp(); tempfile.mkstemp()\n"
    )
    repo.write({"tests/test_more.py": test})
    check = repo.check(*PYTEST, "--junitxml=build/report.xml").settles()
    for _ in range(4):  # enough for pytest to start clearing old folders away
        repo.write({"build/report.xml": None})
        check.settles(saying="build/report.xml was removed")


def test_a_variable_read_at_start_up_binds(repo):
    repo.write({"tests/test_more.py": "import warnings\ndef test():\n    warnings.warn('x')\n"})
    repo.check(*PYTEST).settles().fails(env={"PYTEST_ADDOPTS": "-W error"})


SHOW = (
    "import os, sys, subprocess as s; print(sorted(os.environ.items()), sys.path, sys.meta_path[1:],"
    "getattr(sys.modules.get('sitecustomize'), '__file__', 0), s.getoutput('env | sort'))"
)


@pytest.mark.parametrize("pythonpath", [None, "", "lib", ":lib"])
@pytest.mark.parametrize("flags", [(), ("-I",), ("-Bs",), ("-W", "ignore", "-S")])
def test_the_probe_leaves_no_trace(observed, pythonpath, flags):
    observed.write({"lib/sitecustomize.py": "THEIR_OWN = True"})
    argv, env = ("python", *flags, "-c", SHOW), {"PYTHONPATH": pythonpath}
    assert (
        observed.click("verify", "--", *argv, env=env).stdout == observed.run(*argv, env=env).stdout
    )


def test_a_folder_that_the_run_made_after_collecting_is_still_looked_into(repo):
    test = "import os\ndef test():\n    os.makedirs('tests/data', exist_ok=True)\n"
    check = repo.write({"tests/test_more.py": test}).check(*PYTEST).settles()
    repo.write({"tests/data/test_new.py": FAILING})
    check.fails()


def test_a_marker_in_a_tests_own_cache_folder_is_an_input(repo):
    test = "def test(cache):\n    p = cache.mkdir('m') / 'x'\n    assert not p.exists()\n    p.touch()\n"
    repo.write({"tests/test_more.py": test}).check(*PYTEST).runs().fails()
