"""A shard meets its imports, warning filters and process as the plain run would."""

import pytest
from suites import NOTING, PYTEST, UNITTEST, Suite, a_test, use_python
from test_forks import TWO, UNIT, unit_case

pytestmark = pytest.mark.slow

ON_PATH = "import sys; sys.path.insert(0, 'src')\n"
FOLDERS = {
    "src/shop.py": "",
    "tests/api/test_api.py": a_test("pass", head="import shop"),
    "tests/unit/test_unit.py": a_test("pass", head="import shop"),
}
JUDGING = "def pytest_sessionfinish(session):\n    assert session\n"


def agrees(suite, files, exits):
    """The files whose tests ran. The verdict is the plain one, and stays so."""
    ran = suite.after(files, exits=exits)
    first = suite.last
    suite.verify(exits=exits)
    suite.repo.run(*suite.argv, exits=exits)
    suite.last = first
    return ran


@pytest.fixture(params=["", "3.10", "3.14"])
def python(request, repo):
    if request.param:
        use_python(repo, request.param)
    return repo


def test_a_later_folders_conftest_comes_after_an_earlier_test_file(python):
    suite = Suite(python, FOLDERS | {"tests/conftest.py": NOTING + ON_PATH}).settle()
    agrees(suite, {"tests/conftest.py": NOTING, "tests/unit/conftest.py": ON_PATH}, 2)
    assert agrees(suite, {"tests/api/conftest.py": ON_PATH}, 0) == "api unit"
    assert suite.after({"tests/unit/test_unit.py": a_test("assert 1")}) == "unit"
    assert suite.after({"tests/unit/test_new.py": a_test("assert 0")}, exits=1) == "new"


def test_a_later_conftest_still_comes_before_any_test_runs(python):
    files = {"tests/api/test_api.py": a_test("assert app.answer()"), "tests/unit/test_u.py": ""}
    suite = Suite(python, files).settle()
    agrees(suite, {"tests/unit/deep/conftest.py": "", "tests/unit/conftest.py": ""}, 0)
    agrees(suite, {"tests/unit/deep/conftest.py": "import app; app.answer = int\n"}, 1)
    agrees(suite, {"tests/unit/deep/conftest.py": "1 / 0\n"}, 2)


@pytest.mark.parametrize("judging", ["", "tests/conftest.py", "tests/unit/conftest.py"])
def test_each_folder_has_its_own_conftest_and_fixtures(python, judging):
    conftest = "import pytest\nNAME = '{}'\n@pytest.fixture\ndef name():\n    return NAME\n"
    test = a_test(
        "assert request.getfixturevalue('name') == NAME", head="from conftest import NAME"
    )
    files = {f"tests/{it}/test_{it}.py": test for it in ("api", "unit")}
    files |= {f"tests/{it}/conftest.py": conftest.format(it) for it in ("api", "unit")}
    suite = Suite(python, files).settle()
    edit = {judging: python.read(judging) + JUDGING} if judging else {}
    assert agrees(suite, edit | dict.fromkeys(list(files)[:2], test + "\n"), 0) == "api unit"
    assert ("whole" in suite.last.stderr) == bool(judging)


def test_a_later_package_comes_after_an_earlier_test_file(python):
    files = {f"tests/{it}/test_x.py": "import shop\n" + unit_case(it) for it in ("api", "unit")}
    files |= {f"tests/{it}/__init__.py": "" for it in ("api", "unit")}
    files |= {"src/shop.py": "", "tests/__init__.py": ON_PATH}
    suite = Suite(python, files, UNITTEST, runner="unittest").settle()
    agrees(suite, {"tests/__init__.py": "", "tests/unit/__init__.py": ON_PATH}, 1)
    assert agrees(suite, {"tests/api/__init__.py": ON_PATH}, 0) == "api unit"
    assert suite.after({"tests/unit/test_x.py": unit_case("unit", "pass")}) == "unit"
    agrees(suite, {"tests/unit/__init__.py": unit_case("package", "assert 0")}, 1)


LEAK = "cycle = [open('data.txt')]; cycle.append(cycle); del cycle"


@pytest.mark.parametrize("edit", [{"tests/test_a.py": a_test(LEAK)}, {"tests/conftest.py": LEAK}])
def test_a_leak_fails_a_project_that_makes_warnings_errors(repo, edit):
    files = {f"tests/test_{it}.py": a_test("pass") for it in "ab"}
    files |= {"tests/conftest.py": "", "pytest.ini": "[pytest]\nfilterwarnings = error\n"}
    suite = Suite(repo, files).settle()
    agrees(suite, edit, 1)


@pytest.mark.parametrize("action", ["ignore", "error"])
def test_unittests_own_warning_filter_outranks_a_modules(repo, action):
    warns = "with warnings.catch_warnings(record=True) as seen: warnings.warn('old')"
    suite = Suite(repo, UNIT, UNITTEST, runner="unittest").settle()
    head = f"import warnings; warnings.simplefilter('{action}')\n"
    agrees(suite, {"tests/test_a.py": head + unit_case("a", warns, "assert seen")}, 0)


@pytest.mark.parametrize(("version", "exits"), [("3.12", 5), ("3.14", 0)])
def test_a_suite_of_skipped_classes_ends_as_its_python_has_it(repo, version, exits):
    use_python(repo, version)
    suite = Suite(repo, UNIT, UNITTEST, runner="unittest").settle()
    skip = "    @classmethod\n    def setUpClass(cls):\n        raise unittest.SkipTest\n"
    agrees(suite, {f"tests/test_{it}.py": unit_case(it) + skip for it in "ab"}, exits)


def test_a_librarys_own_thread_keeps_the_suite_whole(repo):
    start = (
        "import ctypes as c\nlibc = c.CDLL(None)\n"
        "libc.pthread_create(c.byref(c.c_ulong()), None, libc.pause, None)\n"
    )
    suite = Suite(repo, TWO).settle()
    assert agrees(suite, {"tests/conftest.py": NOTING + start}, 0) == "a b"
    assert "a library's thread" in suite.last.stderr


def test_a_failure_over_a_file_that_the_forks_share_is_decided_whole(repo):
    opens = "import tempfile\nFILE = tempfile.TemporaryFile(buffering=0)\n"
    lines = ("FILE.write(b'x')", "time.sleep(.3)", "assert FILE.tell() == 1", "FILE.seek(0)")
    test = a_test(*lines, head="import time; from conftest import FILE")
    suite = Suite(repo, TWO).settle()
    files = {"tests/conftest.py": NOTING + opens, "tests/test_a.py": test, "tests/test_b.py": test}
    agrees(suite, files, 0)


UNSET = {
    "tests/api/test_api.py": a_test("assert 'MODE' not in os.environ", head="import os"),
    "tests/unit/test_unit.py": a_test("pass"),
}
SETTING = "import os; os.environ['MODE'] = 'gpu'\n"


@pytest.mark.parametrize("folder", ["aaa", "gpu"])
@pytest.mark.parametrize("skip", ["", "import pytest; pytest.importorskip('absent')"])
def test_a_new_folders_conftest_reaches_every_shard(repo, folder, skip):
    suite = Suite(repo, UNSET, [*PYTEST, "-x"]).settle()
    agrees(suite, {f"tests/{folder}/conftest.py": SETTING + skip}, 1)
    agrees(suite, {f"tests/{folder}/conftest.py": skip}, 0)
    assert ("1 skipped" in suite.last.stdout) == bool(skip)


@pytest.mark.parametrize("folder", ["aaa", "zzz"])
def test_a_new_package_reaches_every_shard(repo, folder):
    files = UNIT | {"tests/test_a.py": unit_case("a", "assert 'MODE' not in os.environ")}
    suite = Suite(repo, files, UNITTEST, runner="unittest").settle()
    agrees(suite, {f"tests/{folder}/__init__.py": SETTING}, 1)


def test_a_folder_that_only_an_earlier_test_file_unlocks_is_not_lost(repo):
    suite = Suite(repo, UNSET | {"src/shop.py": ""}).settle()
    files = {
        "tests/api/test_api.py": a_test("pass", head=ON_PATH),
        "tests/unit/conftest.py": "import pytest; pytest.importorskip('shop')",
        "tests/unit/test_unit.py": a_test("assert 0"),
    }
    agrees(suite, files, 1)


STARTING = {
    "thread": "import threading as t; e = t.Event(); t.Thread(target=e.wait).start()\n"
    "def pytest_unconfigure(stop=e.set): stop()",
    "process": "import atexit, subprocess as s; atexit.register(s.Popen(['sleep', '60']).kill)",
    "fork": "import multiprocessing as m, time\n"
    "m.get_context('fork').Process(target=time.sleep, args=[300], daemon=True).start()",
    "lock": "import fcntl, os; f = open(os.environ['OUT'] + '/l', 'a'); fcntl.flock(f, 2)",
}


@pytest.mark.parametrize("kind", STARTING)
def test_a_later_conftest_that_takes_hold_of_something_gets_a_whole_run(repo, kind):
    suite = Suite(repo, UNSET).settle()
    assert agrees(suite, {"tests/unit/conftest.py": STARTING[kind]}, 0) == "api unit"
    assert "runs again, whole" in suite.last.stderr


def test_a_later_conftests_own_folder_type_reports_and_warnings_count_once(repo):
    conftest = """import pytest, warnings
warnings.warn("old")
class Listed(pytest.Directory):
    def collect(self):
        yield pytest.Module.from_parent(self, path=self.path / "one.py")
def pytest_collect_directory(path, parent):
    return Listed.from_parent(parent, path=path) if path.name == "deep" else None
def pytest_runtest_logreport(report):
    print("heard", report.when)
"""
    files = {"tests/unit/deep/one.py": a_test("pass"), "tests/unit/deep/conftest.py": ""}
    suite = Suite(repo, UNSET).settle()
    agrees(suite, files | {"tests/unit/conftest.py": conftest}, 0)
    assert "3 passed, 1 warning" in suite.last.stdout and "heard teardown" in suite.last.stdout
